from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from core.actor import SHELL, Door
from core.errors import Fault
from portal.api.authentication import authenticate_access_token
from portal.signin import provider
from portal.signin.provider import InvalidToken
from tenants import services as tenants
from tenants.accounts import services as accounts
from tenants.models import Account, Tenant
from tests.factories import make_person


def test_a_token_makes_an_account_and_no_tenant(issuer):
    account = authenticate_access_token(issuer.token(admin=True))
    assert account.username == "ada" and account.actor(Door.API).is_admin and not Tenant.objects.exists()


def test_the_admin_role_of_another_client_counts_for_nothing(issuer):
    assert not authenticate_access_token(issuer.token()).is_admin


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"iss": "https://elsewhere.example.org"}, "issuer"),
        ({"aud": "account"}, "`aud` must include"),
        ({"aud": None}, "`aud` must include"),
        ({"azp": "wiki"}, "PORTAL_API_CLIENTS"),
        ({"azp": None}, "PORTAL_API_CLIENTS"),
        ({"age": 400}, "expired"),
        ({"age": -200}, "clocks"),
        ({"exp": None}, "no `exp`"),
        ({"sub": None}, "no `sub`"),
        ({"sub": "local:operator"}, "cannot name an account"),
        ({"sub": "a\0b"}, "cannot name an account"),
        ({"typ": "ID"}, "wrong kind"),
        ({"key": ec.generate_private_key(ec.SECP256R1())}, "not a valid token"),
        ({"key": "s" * 32, "algorithm": "HS256"}, "not a valid token"),
        ({"key": "", "algorithm": "none"}, "not a valid token"),
    ],
)
def test_a_flawed_token_is_refused_with_its_cause(issuer, flaw, cause):
    with pytest.raises(InvalidToken, match=cause):
        authenticate_access_token(issuer.token(**flaw))
    assert not Account.objects.exists()


@pytest.mark.parametrize("text", ["", "a.b.c", "\ud800", "e30.e30.", "a" * 100_000], ids=range(5))
def test_what_is_no_token_is_refused(issuer, text):
    with pytest.raises(InvalidToken):
        authenticate_access_token(text)


def test_a_clock_that_is_a_little_ahead_does_no_harm(issuer):
    assert authenticate_access_token(issuer.token(age=-5)).confirmed_at <= timezone.now()


def test_only_a_token_newer_than_the_check_gives_the_admin_role_back(issuer):
    authenticate_access_token(issuer.token(admin=True, age=60))
    Account.objects.update(is_admin=False, confirmed_at=timezone.now() - timedelta(seconds=30))
    assert not authenticate_access_token(issuer.token(admin=True, age=60)).is_admin
    assert authenticate_access_token(issuer.token(admin=True)).is_admin


def test_a_token_without_the_role_has_no_admin_rights_and_takes_none_away(issuer):
    make_person("ada", is_admin=True)
    assert not authenticate_access_token(issuer.token()).is_admin and Account.objects.get().is_admin


def test_no_token_revives_a_disabled_account(issuer):
    accounts.end_access(authenticate_access_token(issuer.token(age=60)))
    with pytest.raises(InvalidToken, match="disabled"):
        authenticate_access_token(issuer.token(age=-2, admin=True))


def test_a_token_from_before_a_suspension_stays_dead(issuer):
    tenant = make_person("ada").tenant
    tenants.suspend(actor=SHELL, tenant=tenant)
    tenants.resume(actor=SHELL, tenant=tenant)
    with pytest.raises(InvalidToken, match="has ended"):
        authenticate_access_token(issuer.token(age=5))
    assert authenticate_access_token(issuer.token(age=-2)).tenant == tenant


def test_keys_are_cached_and_outlast_an_outage(issuer, monkeypatch):
    for _ in range(3):
        authenticate_access_token(issuer.token())
    assert issuer.key_fetches == 1
    issuer.down = True
    monkeypatch.setattr(provider, "KEYS_FRESH_SECONDS", 0)
    monkeypatch.setattr(provider, "KEYS_PAUSE_SECONDS", 0)
    assert authenticate_access_token(issuer.token())
    issuer.rotate("second")
    with pytest.raises(Fault):
        authenticate_access_token(issuer.token())


def test_a_new_key_is_fetched_but_not_for_every_unknown_id(issuer, monkeypatch):
    monkeypatch.setattr(provider, "KEYS_PAUSE_SECONDS", 3600)
    authenticate_access_token(old := issuer.token())
    issuer.rotate("second")
    with pytest.raises(InvalidToken):
        authenticate_access_token(issuer.token())
    assert issuer.key_fetches == 1
    monkeypatch.setattr(provider, "KEYS_PAUSE_SECONDS", 0)
    assert authenticate_access_token(issuer.token())
    with pytest.raises(InvalidToken, match="not signed by"):
        authenticate_access_token(old)


def test_a_token_from_before_a_rebind_makes_no_new_account(issuer):
    accounts.rebind(actor=SHELL, tenant=make_person("ada").tenant)
    with pytest.raises(InvalidToken, match="has ended"):
        authenticate_access_token(issuer.token(age=5, admin=True))
    assert not Account.objects.exists()
    assert authenticate_access_token(issuer.token(age=-2)).tenant is None


def test_a_lapsed_tenants_access_token_is_refused(issuer):
    Tenant.objects.filter(pk=make_person("ada").tenant.pk).update(lapsed_at=timezone.now())
    with pytest.raises(InvalidToken, match="lapsed"):
        authenticate_access_token(issuer.token())
