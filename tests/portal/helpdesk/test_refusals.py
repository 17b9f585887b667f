import json
import re
from datetime import timedelta

from django.utils import timezone

from core.actor import SHELL
from portal.privacy import services as privacy
from portal.signin import refusals, tasks
from portal.signin.models import RefusedSignIn
from tenants import services as tenants
from tests.factories import identity
from tests.pages import text_of
from tests.portal.privacy.test_privacy import tables_with
from tests.portal.signin.conftest import issuer
from tests.portal.signin.test_oidc import begin, finish

__all__ = ["issuer"]


def follow(desk, page):
    return text_of(desk.get("/help-desk/", {"q": re.search("<code>(S-.*?)</code>", page.text)[1]}, follow=True))


def test_a_refused_newcomer_gets_a_reference_that_leads_to_the_cause(client, issuer, desk, settings):
    settings.PORTAL_OPEN_SIGN_UP = False
    claims = {"given_name": "Zoë<b>", "family_name": "Quill" + "l" * 5000, "email": "zq@example.org"}
    pages = [finish(client, issuer, begin(client), **claims) for _ in range(2)]
    told = follow(desk, pages[0])
    assert "Zoë<b> Quill" in told and "Sign-up is closed" in told and "2 times" in told
    assert len(RefusedSignIn.objects.get().last_name) == refusals.MAX_TEXT
    for words in ("zoe quill", "ADA", "zq@example.org"):
        assert "No lab account" in text_of(desk.get("/help-desk/", {"q": words}))


def test_a_second_account_with_the_username_shows_on_both_pages(client, issuer, desk, ada):
    told = follow(desk, finish(client, issuer, begin(client), sub="another"))
    assert "An admin can rebind" in told and "See the lab account that has this username" in told
    assert "not tied to this person" in text_of(desk.get(f"/help-desk/people/{ada.tenant.reference}/"))
    assert "refused sign-ins" not in json.loads(privacy.export(actor=SHELL, who="ada"))["records"]


def test_a_failure_without_a_person_stores_only_its_code(client, issuer, desk):
    for error in ("made_up", "another"):
        page = client.get("/oidc/callback/", {"state": begin(client)["state"], "error": error})
    assert "Keycloak answered with an error" in follow(desk, page)
    assert "could not accept" in follow(desk, finish(client, issuer, begin(client), nonce="other"))
    assert RefusedSignIn.objects.count() == 2 and tables_with("made_up") == {}


def test_only_the_newest_are_kept_and_not_for_long(db, monkeypatch):
    monkeypatch.setattr(refusals, "MAX_ROWS", 2)
    for name in ("a", "b", "a", "c"):
        refusals.record("closed", identity(name))
    assert [one.username for one in RefusedSignIn.objects.all()] == ["c", "a"]
    RefusedSignIn.objects.filter(username="a").update(last_at=timezone.now() - timedelta(days=31))
    tasks.forget_expired()
    assert RefusedSignIn.objects.get().username == "c"


def test_they_are_exported_and_erased_with_the_person(client, issuer, desk, ada):
    tenants.suspend(actor=SHELL, tenant=ada.tenant)
    assert "Their account was suspended" in follow(desk, finish(client, issuer, begin(client)))
    stranger = refusals.record("closed", identity("zquill", email="zq-own@example.org"))
    desk.get(f"/help-desk/people/{stranger}/")
    for who, cause in (("ada", "suspended"), ("zquill", "closed"), ("zq-own@example.org", "closed")):
        assert [
            one["cause"] for one in json.loads(privacy.export(actor=SHELL, who=who))["records"]["refused sign-ins"]
        ] == [cause]
    privacy.erase(actor=SHELL, who="zq-own@example.org")
    assert tables_with("zquill", "zq-own") == {} and RefusedSignIn.objects.count() == 1
