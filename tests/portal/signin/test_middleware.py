from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from core.actor import SHELL
from portal.local import demo
from portal.signin import tasks
from tenants import services as tenants
from tenants.accounts import services as accounts
from tenants.models import Tenant
from tests.factories import fresh, make_person

pytestmark = pytest.mark.django_db

PAGE = "/admin/tenants/tenant/"
HTMX = {"HX-Request": "true", "HX-Current-URL": "http://testserver/keys/?a=1"}


@pytest.fixture
def ada(client):
    account = make_person("ada", is_admin=True)
    client.force_login(account)
    assert client.get(PAGE).status_code == 200
    return account


def test_htmx_is_told_to_leave_the_page_that_it_is_on(client):
    assert client.get(PAGE, headers=HTMX).headers["HX-Redirect"] == "/sign-in/?next=/keys/%3Fa%3D1"


def test_a_form_sent_too_late_leads_back_to_its_page(client):
    assert client.post(PAGE, headers={"Referer": "http://testserver/keys/"}).url == "/sign-in/?next=/keys/"
    assert client.post(PAGE, headers={"Referer": "http://["}).url == "/sign-in/"


def test_a_session_ends_with_the_account(client, ada):
    accounts.end_access(ada)
    assert "Your session has ended" in client.get(PAGE, follow=True).text


def test_a_session_from_before_a_suspension_stays_dead(client, ada):
    tenants.suspend(actor=SHELL, tenant=ada.tenant)
    tenants.resume(actor=SHELL, tenant=ada.tenant)
    assert client.get(PAGE).url.startswith("/sign-in/")


def test_a_session_ends_eight_hours_after_sign_in_however_it_is_used(client, monkeypatch):
    demo.load()
    client.post("/sign-in/", {"username": "admin", "password": "admin"})
    start = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=7, minutes=55))
    assert client.get(PAGE).status_code == 200
    client.session.save()
    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(hours=8))
    assert client.get(PAGE).status_code == 302
    tasks.forget_expired()
    assert not Session.objects.exists()


def test_a_visit_wakes_an_idle_tenant_and_polling_does_not(client, ada):
    Tenant.objects.update(idle=True)
    client.get(PAGE, headers=HTMX)
    assert fresh(ada.tenant).idle
    client.get(PAGE)
    assert not fresh(ada.tenant).idle
