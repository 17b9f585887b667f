from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from core.actor import Door
from core.audit.models import AuditEntry
from core.errors import Forbidden
from portal.signin import emergency
from portal.signin.models import EmergencyLink
from portal.tokens import services as tokens
from tenants.models import Account


@pytest.fixture
def link(issuer):
    issuer.down = True
    printed = StringIO()
    call_command("emergency_sign_in", reason="Keycloak is down", stdout=printed, stderr=StringIO())
    return printed.getvalue().strip()


def test_the_link_gives_one_short_audited_admin_session(client, link):
    assert client.get(link).status_code == 200  # looking does not spend it
    page = client.post(link, follow=True).text
    assert "System state" in page and "Read-only" not in page
    assert client.session.get_expiry_age() <= emergency.SESSION_MINUTES * 60
    noted = AuditEntry.objects.filter(note="Keycloak is down")
    assert [entry.action for entry in noted] == ["emergency sign-in", "issue emergency link"]
    assert "no longer works" in type(client)().post(link).text


def test_an_old_or_mistyped_link_does_nothing(client, link):
    assert client.post(link[:-1]).status_code == 400
    EmergencyLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.post(link).status_code == 400 and not Account.objects.exists()


def test_the_session_cannot_make_a_token_that_outlasts_it(client, link):
    client.post(link)
    account = Account.objects.get()
    with pytest.raises(Forbidden):
        tokens.issue(actor=account.actor(Door.PAGE), account=account, name="forever", days=300)
