import pytest

from core.actor import SHELL
from core.sync import lifecycle
from tenants import services
from tenants.accounts.sign_in import SignInRefused
from tenants.models import Account, Tenant
from tests.factories import fresh, make_person, make_tenant

pytestmark = pytest.mark.django_db


def refusal(username, **claims):
    with pytest.raises(SignInRefused) as caught:
        make_person(username, **claims)
    return caught.value.code


def test_an_account_is_its_sub_whatever_its_e_mail():
    first = make_person("ada", email="old@example.org").tenant
    assert make_person("ada", email="New@Example.org").tenant == first
    assert fresh(first).email == "new@example.org"
    assert make_person("eve", email="new@example.org").tenant != first


def test_a_tenant_made_ahead_binds_once_by_its_whole_username():
    waiting = make_tenant("s1234")
    assert make_person("s12345", email=waiting.email).tenant != waiting
    assert make_person("S1234").tenant == waiting
    assert refusal("s1234", sub="a-new-account") == "username-taken"


def test_signing_in_revives_nobody():
    services.suspend(actor=SHELL, tenant=make_person("ada").tenant)
    lifecycle.delete(actor=SHELL, row=make_tenant("bob"))
    assert (refusal("ada"), refusal("bob")) == ("suspended", "deleted")


def test_closed_sign_up_still_lets_in_known_people_and_admins(settings):
    settings.PORTAL_OPEN_SIGN_UP = False
    make_tenant("ada")
    assert make_person("ada").tenant and make_person("root", is_admin=True).tenant
    assert refusal("eve") == "closed"


@pytest.mark.parametrize("username", ["system:admin", "System:serviceaccount:a:b", "two\nlines", ""])
def test_a_username_that_kubernetes_would_misread_is_refused(username):
    assert refusal(username) == "bad-username"
    assert not Tenant.objects.exists()


def test_sessions_from_before_a_suspension_stay_dead_after_it():
    account = make_person("ada")
    before = account.get_session_auth_hash()
    services.suspend(actor=SHELL, tenant=account.tenant)
    assert not Account.objects.get().is_active
    services.resume(actor=SHELL, tenant=account.tenant)
    assert Account.objects.get().is_active and Account.objects.get().get_session_auth_hash() != before
