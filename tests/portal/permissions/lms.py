"""Who may do what with learning platforms. This one has asked for a pause, so nothing is ever called."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from addons.lms import keys
from addons.lms.models import CourseLink, Platform, ToolKey
from addons.lms.services import links, platforms, registration
from addons.lms.views.previews import HEADERS
from core.actor import SHELL
from tenants.enrolment.models import RosterDraft
from tenants.models import Account
from tests.addons.lms.platform import key_pair
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row, public, rule
from workspaces.models import Workspace

SITE, YES = "https://lms.invalid", {"confirm": "yes"}
API, PAGE, PLATFORM = "/api/v1/workspaces/physics/lms/", "/workspaces/physics/lms/", "/lms/platforms/one/"
FIELDS = {"name": "one", "issuer": SITE, "clientId": "1", "authUrl": SITE, "tokenUrl": SITE, "keySetUrl": SITE}
TYPED = {"name": "two", "issuer": SITE, "client_id": "2", "username_claim": "automatic"}
TYPED |= dict.fromkeys(("auth_url", "token_url", "key_set_url", "hosts"), SITE)
DRAFT = UUID(int=1)
READS, WRITES = r.ADMIN_READS, r.ADMIN_WRITES_UNSEEN


def with_platform():
    private, public_pem = key_pair("tool")
    ToolKey.objects.create(public_pem=public_pem, secret=keys._cipher().encrypt(private.encode()).decode())
    platforms.create(actor=SHELL, fields=FIELDS)
    physics = Workspace.objects.get(name="physics")
    link = links.link_by_address(actor=SHELL, workspace=physics, fields={"platform": "one", "membershipsUrl": SITE})
    registration.issue_link(actor=SHELL, fields={"name": "waiting", "hosts": [SITE]})
    Platform.objects.update(paused_until=timezone.now() + timedelta(hours=1))
    CourseLink.objects.update(last_sync_at=timezone.now(), held_removals=12, gaps={"unknown": 1, "nameless": 2})
    return link


def with_list():
    link = with_platform()
    table = {"headers": HEADERS, "notes": [SITE], "lines": [[1, ["1", "outsider", "", "", "", "user"], None, None]]}
    return RosterDraft.objects.create(
        pk=DRAFT, workspace=link.workspace, owner=Account.objects.get(username="manager"), table=table
    )


_ROWS = [
    Row("GET /api/v1/lms/platforms/", READS),
    Row("POST /api/v1/lms/platforms/", WRITES, FIELDS | {"name": "two", "clientId": "2"}),
    Row(f"GET /api/v1{PLATFORM}", READS),
    Row(f"PATCH /api/v1{PLATFORM}", WRITES, {"clientId": "2"}),
    Row(f"DELETE /api/v1{PLATFORM}", WRITES),
    Row("POST /api/v1/lms/rotate-key/", WRITES),
    Row(f"GET {API}", r.MANAGER_READS),
    Row(f"PUT {API}", rule(404, manager=403, admin="done"), {"platform": "one", "membershipsUrl": f"{SITE}/2"}),
    Row(f"DELETE {API}", r.MANAGER_WRITES_UNSEEN),
    Row(f"POST {API}sync/", r.MANAGER_WRITES_UNSEEN),
    Row("GET /lti/jwks/", public("yes")),
    Row(f"GET /lti/login/?iss={SITE}&login_hint=1", public("yes")),
    Row("POST /lti/login/", public("yes"), {"iss": SITE, "login_hint": "1"}),
    Row("POST /lti/launch/", public(400), {"state": "0" * 32, "id_token": "wrong"}),
    Row("GET /lti/register/?key=wrong", public(400)),
    Row("POST /lti/register/?key=wrong", public(400)),
    Row("GET /lti/course/", r.ANYONE_READS),  # without a launch it only explains
    Row("POST /lti/course/", r.ANYONE_READS, {"workspace": "physics"}),
    Row(f"GET {PAGE}", r.MANAGER_READS),
    Row("GET /workspaces/ended/lms/", r.MANAGER_READS),
    Row(f"POST {PAGE}", r.MANAGER_WRITES_UNSEEN, {"instructors_manage": "on"}),
    Row(f"POST {PAGE}sync/", r.MANAGER_WRITES_UNSEEN),
    Row(f"GET {PAGE}unlink/", r.MANAGER_READS),
    Row(f"POST {PAGE}unlink/", r.MANAGER_WRITES_UNSEEN, YES),
    Row(f"POST {PAGE}review/", rule(404, manager="told", admin="told")),
    Row("GET /lms/", READS),
    Row("POST /lms/", WRITES, {"name": "two", "hosts": SITE, "username_claim": "automatic"}),
    Row("GET /lms/new/", READS),
    Row("POST /lms/new/", WRITES, TYPED),
    Row(f"GET {PLATFORM}", READS),
    Row(f"POST {PLATFORM}", WRITES, TYPED),
    Row(f"GET {PLATFORM}delete/", READS),
    Row(f"POST {PLATFORM}delete/", WRITES, YES),
    Row("POST /lms/revoke-link/", WRITES, {"name": "waiting"}),
    Row("POST /lms/rotate-key/", WRITES),
]
ROWS = [
    *(Row(row.request, row.answers, row.body, with_platform) for row in _ROWS),
    Row(f"GET {PAGE}review/{DRAFT}/", r.MANAGER_READS, given=with_list),
    Row(
        f"POST {PAGE}review/{DRAFT}/",
        r.MANAGER_WRITES_UNSEEN | {"admin": "yes"},  # anyone but its reader is led back to the tab
        lambda campus, address: campus.form(address, "manager"),
        with_list,
    ),
]
