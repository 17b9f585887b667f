"""Password sign-in for the demo accounts of a local stack that has no Keycloak."""

from django.conf import settings

from core.audit.models import AuditEntry
from portal.local import demo
from portal.local.people import DEMO_PEOPLE, DemoPerson
from portal.signin import refusals
from tenants.accounts import sign_in
from tenants.models import Account


def people() -> tuple[DemoPerson, ...]:
    """Those who may sign in with a password: as a rule, nobody."""
    allowed = settings.PASSWORD_SIGN_IN and AuditEntry.objects.filter(kind="demo").exists()
    return DEMO_PEOPLE if allowed else ()


def authenticate(username: str, password: str) -> Account | None:
    for person in people():
        if (person.username, person.password) == (username.lower(), password):
            with refusals.recording(identity := demo.identity_of(person)):
                return sign_in.sign_in(identity)
    return None
