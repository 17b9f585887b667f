"""Who may use the help desk, and what a share with it opens."""

from datetime import timedelta

from core.actor import Door
from tenants.models import HELP_DESK, Account
from tenants.workloads import sharing
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row, rule
from tests.portal.permissions.workloads import HOME, POD, unshared

PERSON = "/help-desk/people/T-{member}/"
AUDITED = rule(404, support="done", admin="done")
LIVE = rule(404, support=503, admin=503)


def shared(files=False):
    unshared()
    member = Account.objects.get(username="member")
    terms = {"workspace_name": HELP_DESK, "length": timedelta(hours=1), "may_write": False, "files": files}
    sharing.start(actor=member.actor(Door.PAGE), tenant=member.tenant, **terms)
    return True


ROWS = [
    Row("GET /help-desk/?q=member", AUDITED),
    *(
        Row(f"{method} {page}", AUDITED)
        for method in ("GET", "POST")
        for page in (PERSON, "/help-desk/workspaces/physics/")
    ),
    Row("GET /api/v1/help-desk/people/?search=member", AUDITED),
    Row(f"GET /api/v1{PERSON}", AUDITED),
    Row(f"GET /api/v1{PERSON}keycloak/", LIVE),
    Row(f"GET /api/v1{PERSON}stuck-pods/", LIVE, given=unshared),
    Row("POST /workloads/sharing/help-desk/", r.ANYONE_WRITES),
    Row(f"GET {HOME}", rule(404, member="yes", support="yes"), given=shared),
    Row(f"GET {HOME}pods/web/log/follow/", rule(404, member="yes", support="yes"), given=shared),
    Row(f"GET {HOME}volumes/home/download/", rule(404, member="yes", support=403), given=shared),
    Row(f"GET {HOME}volumes/home/download/", rule(404, member="yes", support="yes"), given=lambda: shared(True)),
    Row(f"GET {HOME}pods/web/terminal/", rule(404, member="yes", support=403), given=lambda: shared(True)),
    Row(f"POST {HOME}apply/", rule(404, member=503, support=403), {"yaml": POD, "do": "apply"}, lambda: shared(True)),
]
