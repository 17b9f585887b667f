"""Mail is in its reader's language, whoever causes it."""

from datetime import UTC, datetime
from fractions import Fraction

import pytest
from django.utils import translation

from core.mail import outbox
from core.mail.models import Mail
from core.sync.over_quota import Overrun
from teaching.notices import over_quota
from tenants.models import Account, Tenant
from tests.factories import make_person, make_workspace
from tests.languages.conftest import MARK

pytestmark = pytest.mark.django_db


def reader(name, **wishes):
    account = make_person(name)
    Account.objects.filter(pk=account.pk).update(**wishes)
    return account.tenant


def test_each_reader_gets_their_own_language_for_one_query(settings, django_assert_num_queries):
    settings.LANGUAGES = [("it", "italiano"), ("de", "Deutsch"), ("en", "English")]
    reader("chose", language="en", keycloak_locale="de", browser_language="it")
    reader("keycloak", keycloak_locale="de-CH", browser_language="en")
    reader("browser", keycloak_locale="fr", browser_language="de")
    context = {"workspace": make_workspace("physics")}
    context["workspace"].ends_at = datetime(2030, 3, 5, 12, tzinfo=UTC)
    dates = {"chose": "5 March 2030", "keycloak": "5. März 2030", "Browser": "5. März 2030", "unknown": "5 marzo 2030"}
    with translation.override("de"), django_assert_num_queries(3):  # the known keys, the languages, the insert
        outbox.post_many(outbox.Letter(name, f"{name}@example.org", "restored", context) for name in dates)
    mails = {mail.to.partition("@")[0]: mail for mail in Mail.objects.all()}
    assert [name for name, date in dates.items() if date not in mails[name].body] == []
    assert len({mail.subject for mail in mails.values()}) == 3


def test_someone_who_only_claims_an_address_does_not_choose_its_owners_language():
    reader("owner", language="en")
    reader("zed", language="de")
    Tenant.objects.filter(name="owner").update(verified_email="owner@example.org")
    Tenant.objects.filter(name="zed").update(email="owner@example.org", verified_email="")
    outbox.post(key="x", to="owner@example.org", template="restored", context={"workspace": make_workspace("art")})
    assert Mail.objects.get().subject.endswith("is open again")


def test_words_that_are_put_together_before_the_mail_is_queued_are_the_readers_too(marked):
    overruns = [Overrun("limits.cpu", Fraction(5, 2), Fraction(1))]
    with translation.override("it"):
        for tenant in (reader("ada", language=marked), reader("bob")):
            over_quota.post_warning(tenant.personal, overruns)
    ada, bob = Mail.objects.order_by("to")
    assert "⟦⟦CPU⟧: ⟦2,5 cores⟧ in use" in ada.body and ada.subject.startswith(MARK)
    assert "CPU: 2.5 cores in use" in bob.body
