"""Which language a page is in."""

import re

import pytest
from django.core import checks
from django.test import Client
from django.utils import translation

from core.actor import SHELL
from portal.privacy import exporter
from portal.tokens import services as tokens
from tenants.models import Account
from tests.factories import make_person
from tests.languages.conftest import MARK
from tests.portal.signin.conftest import issuer  # noqa: F401
from tests.portal.signin.test_oidc import begin, finish

pytestmark = pytest.mark.django_db


def browser(wishes=""):
    return Client(headers={"Accept-Language": wishes})


def language_of(response):
    [language] = re.findall(r'<html lang="(.*?)"', response.text)
    assert response["Content-Language"] == language and "Accept-Language" in response["Vary"]
    return language


@pytest.mark.parametrize(
    ("wishes", "language"),
    [("it-IT,it;q=0.9", "it"), ("fr, de-CH;q=0.8, en;q=0.5", "de"), ("de;q=0", "en"), ("fr", "en"), ("?;;", "en")],
)
def test_a_stranger_gets_the_first_language_of_the_browser_that_the_site_has(wishes, language):
    assert language_of(browser(wishes).get("/sign-in/")) == language
    assert translation.get_language() == "en"


def test_a_site_chooses_its_languages_and_its_default(settings):
    settings.LANGUAGES = [("it", "italiano"), ("en", "English")]
    shown = [language_of(browser(wishes).get("/sign-in/")) for wishes in ("de", "", "en-GB")]
    assert shown == ["it", "it", "en"]
    assert "Deutsch" not in browser().get("/sign-in/").text
    assert browser().get("/api/v1/me/")["Content-Language"] == "en"
    settings.LANGUAGES = [("en", "English")]
    assert "/language/" not in browser().get("/sign-in/").text


def test_a_site_adds_a_language_from_its_own_folder(marked, settings):
    response = browser(marked).get("/sign-in/")
    assert MARK in response.text and "Svenska" in response.text
    settings.PORTAL_LANGUAGES, settings.PORTAL_LOCALE_DIR = ["sv", "pt-br"], "/no/such/folder"
    assert [error.hint for error in checks.run_checks(tags=["portal"])] == [
        "`/no/such/folder` is not a folder.",
        "`pt-br` has no catalogue. Leave it out, or put pt_BR/LC_MESSAGES/django.mo into PORTAL_LOCALE_DIR.",
    ]


@pytest.mark.parametrize(
    ("locale", "language"), [("it-IT", "it"), ("it_CH", "it"), ("EN", "en"), ("fr", "de"), (None, "de"), ([1], "de")]
)
def test_keycloaks_locale_comes_before_the_browsers(issuer, locale, language):  # noqa: F811
    client = browser("de")
    finish(client, issuer, begin(client), locale=locale)
    assert language_of(client.get("/")) == language


def test_a_choice_comes_first_follows_the_person_and_can_be_taken_back(issuer):  # noqa: F811
    laptop, phone = browser("en"), browser("en")
    finish(laptop, issuer, begin(laptop), locale="it")
    back = laptop.post(
        "/language/", {"language": "de", "stay": "yes"}, headers={"Referer": "http://testserver/keys/?a"}
    )
    assert back.url == "/keys/?a"
    finish(phone, issuer, begin(phone), locale="it")
    assert [language_of(phone.get(path)) for path in ("/", "/nowhere/")] == ["de", "de"]
    assert re.findall(r'value="(\w*)"[^>]*aria-pressed="true"', phone.get("/keys/").text) == ["de"]
    [record] = exporter.of_tenant(SHELL, Account.objects.get().tenant)["records"]["accounts"]
    assert (record["language"], record["keycloakLocale"], record["browserLanguage"]) == ("de", "it", "en")

    back = phone.post("/language/", {"language": "", "stay": "yes"}, headers={"Referer": "http://other.invalid/x"})
    assert back.url == "/" and language_of(laptop.get("/")) == "it"


def test_a_choice_before_signing_in_goes_to_that_person_and_not_to_the_next(issuer):  # noqa: F811
    client = browser("en")
    assert client.post("/language/", {"language": "it"}).cookies["django_language"]["max-age"] == 15 * 60
    assert language_of(client.get("/sign-in/")) == "it"
    sent = begin(client)
    assert sent["ui_locales"] == "it"
    finish(client, issuer, sent, locale="de")
    assert Account.objects.get().language == "it" and client.cookies["django_language"].value == ""


def test_an_open_overview_is_drawn_again_in_a_new_language(client):
    client.force_login(make_person("ada"))
    seen = re.search(r"seen\W+(\w{16})", client.get("/").text)[1]
    polls = [client.get("/", {"seen": seen}, headers={"HX-Request": "true"}).status_code for _ in range(2)]
    client.post("/language/", {"language": "de"})
    assert [*polls, client.get("/", {"seen": seen}, headers={"HX-Request": "true"}).status_code] == [204, 204, 200]


def test_the_api_translates_only_its_sentences_and_only_if_asked(client):
    account = make_person("ada")
    Account.objects.update(language="de")
    token = {"Authorization": f"Bearer {tokens.issue(actor=SHELL, account=account, name='x')[1]}"}

    def ask(wishes):
        headers = token | {"Accept-Language": wishes}
        refusal = client.post("/api/v1/tenants/ada/keys/", {"key": "x"}, "application/json", headers=headers)
        return refusal, *(client.get(path, headers=headers).content for path in ("/api/v1/tenants/ada/", SCHEMA))

    (english, *same), (italian, *rest) = ask(""), ask("it")
    assert same == rest and english.status_code == italian.status_code == 400
    assert (english["Content-Language"], italian["Content-Language"]) == ("en", "it") and english.text != italian.text
    assert sentences_removed(english.json()) == sentences_removed(italian.json())


SCHEMA = "/api/v1/schema/"


def sentences_removed(value):
    if isinstance(value, dict):
        return {key: sentences_removed(part) for key, part in value.items() if key != "reference"}
    return [sentences_removed(part) for part in value] if isinstance(value, list) else " " in str(value) or value
