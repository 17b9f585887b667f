"""One page's form, sent twice."""

import copy
import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from core.submissions import middleware
from core.submissions.models import Submission
from portal.signin import emergency
from portal.tokens import services as tokens
from tenants.models import Tenant
from tests.factories import make_person
from tests.pages import text_of
from tests.portal.admin.conftest import Fields


def browser_of(account=None):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    if account:
        client.force_login(account)
    return client


def filled(client, address, **typed):
    return Fields(client.get(address).text).values | typed


def send_and_lose(client, address, form):
    """The browser drops the answer, with its cookies."""
    cookies = copy.deepcopy(client.cookies)
    response = client.post(address, form)
    client.cookies = cookies
    return response


def secret_in(response):
    return re.search(r"Bearer ([\w-]+)", response.text)[1]


@pytest.fixture
def ada(db):
    return make_person("ada")


@pytest.fixture
def client(ada):
    return browser_of(ada)


@pytest.fixture
def form(client):
    return filled(client, "/tokens/", name="script", access="read")


def test_a_repeat_gets_the_first_answer_which_the_database_cannot_read(client, ada, form):
    secret = secret_in(send_and_lose(client, "/tokens/", form))
    again = client.post("/tokens/", form)
    assert secret_in(again) == secret and ada.tokens.count() == 1 and "no-store" in again["Cache-Control"]
    assert secret not in str(list(Submission.objects.values()))


def test_other_fields_and_a_new_page_are_no_repeats(client, ada, form):
    client.post("/tokens/", form)
    client.post("/tokens/", form | {"name": "other"})
    anew = client.post("/tokens/", filled(client, "/tokens/", name="other", access="read"))
    assert ada.tokens.count() == 2 and "You already have a token called other" in text_of(anew)


def test_a_form_runs_again_after_another_form_or_after_a_while(client, ada, form):
    client.post("/tokens/", form)
    client.post(f"/tokens/{ada.tokens.get().pk}/revoke/", form | {"confirm": "yes"})
    client.post("/tokens/", form)
    assert (ada.tokens.count(), len(tokens.live(ada))) == (2, 1)
    Submission.objects.update(expires_at=timezone.now() - timedelta(seconds=10))
    assert "You already have a token" in text_of(client.post("/tokens/", form)) and Submission.objects.count() == 1


def test_another_session_is_not_given_the_answer(client, form, settings):
    client.post("/tokens/", form)
    del client.cookies[settings.SESSION_COOKIE_NAME]
    assert client.post("/tokens/", form)["Location"].startswith("/sign-in/")


def test_a_session_that_was_ended_elsewhere_is_not_given_the_answer(client, form):
    client.post("/tokens/", form)
    Session.objects.all().delete()
    assert client.post("/tokens/", form).get("Location", "").startswith("/sign-in/")


def test_on_off_on_ends_on_even_if_off_was_pressed_before_on_was_answered(client, ada, form, monkeypatch, settings):
    settings.PORTAL_SANDBOX_FOR = "anyone"
    form, late = form | {"confirm": "yes"}, []
    with monkeypatch.context() as patch:
        patch.setattr(middleware, "_keep", lambda *arguments: late.append(arguments))
        client.post("/sandbox/on/", form)
        client.post("/sandbox/off/", form)
    for arguments in late:
        middleware._keep(*arguments)
    assert not Tenant.objects.get().create_sandbox
    client.post("/sandbox/on/", form)
    assert Tenant.objects.get().create_sandbox


def test_a_repeat_that_is_waiting_gets_its_answer_although_another_tab_sends_a_form(client, ada, form, monkeypatch):
    secret = secret_in(client.post("/tokens/", form))
    answer = Submission.objects.get().answer
    Submission.objects.update(answer="")

    def meanwhile(_seconds):
        Submission.objects.update(answer=answer)
        client.post("/tokens/", form | {"name": "other"})

    monkeypatch.setattr(middleware.time, "sleep", meanwhile)
    assert secret in client.post("/tokens/", form).text


def test_only_one_repeat_waits_for_long(client, form, monkeypatch):
    secret = secret_in(client.post("/tokens/", form))
    answer, third = Submission.objects.get().answer, []
    Submission.objects.update(answer="")

    def meanwhile(_seconds):
        monkeypatch.setattr(middleware.time, "sleep", lambda _: pytest.fail("A second thread waits."))
        third.append(client.post("/tokens/", form))
        Submission.objects.update(answer=answer)

    monkeypatch.setattr(middleware, "BRIEF_SECONDS", 0)
    monkeypatch.setattr(middleware.time, "sleep", meanwhile)
    assert secret_in(client.post("/tokens/", form)) == secret and "still working" in text_of(third[0])


@pytest.mark.parametrize("stays_down", [False, True])
def test_a_form_that_failed_runs_when_it_is_sent_again(client, ada, form, monkeypatch, stays_down):
    def unreachable(*_arguments, **_options):
        raise OperationalError("database is locked")

    with monkeypatch.context() as patch:
        patch.setattr(tokens, "issue", unreachable)
        if stays_down:
            patch.setattr(middleware, "_keep", unreachable)
        busy = client.post("/tokens/", form)
    assert busy.status_code == 503
    again = Fields(busy.text).values  # "Send again", with a double click
    assert secret_in(send_and_lose(client, "/tokens/", again)) == secret_in(client.post("/tokens/", again))
    assert ada.tokens.count() == 1


def test_a_repeat_waits_for_the_first_sending_but_not_for_ever(client, ada, form, monkeypatch):
    secret = secret_in(client.post("/tokens/", form))
    answer = Submission.objects.get().answer
    Submission.objects.update(answer="")
    with monkeypatch.context() as patch:
        patch.setattr(middleware, "WAIT_SECONDS", 0)
        assert "still working" in text_of(client.post("/tokens/", form))
    monkeypatch.setattr(middleware.time, "sleep", lambda _: Submission.objects.update(answer=answer))
    assert secret_in(client.post("/tokens/", form)) == secret and ada.tokens.count() == 1


def test_uploads_are_told_apart_by_their_content(course):
    client, address = browser_of(course.teacher), "/workspaces/physics/import/"
    form = filled(client, address)
    contents = (b"ada@example.org", b"ada@example.org", b"bob@example.org")
    first, repeat, other = (
        client.post(address, form | {"file": SimpleUploadedFile("class.csv", content)})["Location"]
        for content in contents
    )
    assert first == repeat != other and "bob@example.org" in client.get(other).text


@pytest.mark.parametrize("first_arrives", [False, True])
def test_a_link_that_works_once_survives_a_double_click(db, first_arrives):
    client, link = browser_of(), emergency.issue("test")
    address = link[link.index("/", len("https://")) :]
    form = filled(client, address)
    client.post(address, form) if first_arrives else send_and_lose(client, address, form)
    assert "System state" in text_of(client.post(address, form, follow=True))
