"""Who may do what with apps. `notebook` is one of physics, and `member` runs it as instance 1."""

from django.utils import timezone

from addons.apps.models import StartStep
from core.sync.models import ManagedNamespace
from tenants.models import Account
from tests.addons.apps.factories import make_app, make_running
from tests.portal.permissions import rules as r
from tests.portal.permissions.pools import filled, form
from tests.portal.permissions.rules import Row, rule
from workspaces.models import Workspace

API, PAGES, YES = "/api/v1/workspaces/physics/apps/", "/workspaces/physics/apps/", {"confirm": "yes"}
APP, FOR_MEMBER = API + "notebook/", {"tenant": "member"}
MEMBERS_READ = rule(404, member="yes", manager="yes", admin="yes")
MANAGER_WRITES_MEMBER_SEES = rule(404, member=403, manager="done", admin="done")
ONLY_ITS_USER = rule(404, member="yes", assistant=404)


def with_app():
    """It is not ready, since the page of one that is leads a browser away."""
    app = make_app(Workspace.objects.get(name="physics"))
    stuck = {"step": StartStep.FETCHING, "reason": f"The image `{app.image}` cannot be downloaded."}
    make_running(Account.objects.get(username="member"), app, **stuck, idle_stop_at=timezone.now())
    room = {"limits.cpu": "2", "limits.memory": "4Gi"}
    return ManagedNamespace.objects.update(state="ready", uid="1", hard=room)


_CELLS = [
    (f"GET {API}", r.ANYONE_READS),
    (f"POST {API}", r.MANAGER_WRITES, {"name": "new", "preset": "kubectl"}),
    (f"GET {APP}", MEMBERS_READ),
    (f"PATCH {APP}", MANAGER_WRITES_MEMBER_SEES, {"cpu": "2"}),
    (f"DELETE {APP}", MANAGER_WRITES_MEMBER_SEES),
    (f"GET {APP}instances/", MEMBERS_READ),
    (f"POST {APP}start/", rule(404, member="yes", assistant="done", manager="done", admin=403), {}),
    (f"POST {APP}start/", rule(404, member=403, manager=403, admin="yes"), FOR_MEMBER),
    (f"POST {APP}start/", rule(404, member="yes", assistant=404, admin=403), {"namespace": "tenant-member"}),
    (f"POST {APP}stop/", rule(404, member="done", assistant="yes", manager="yes", admin="yes"), {}),
    (f"POST {APP}stop/", rule(404, member=403, assistant="done", manager="done", admin="done"), FOR_MEMBER),
    ("GET /apps/", r.ANYONE_READS),
    ("GET /apps/in/tenant-member/", ONLY_ITS_USER),
    ("POST /apps/start/physics/notebook/", rule(404, member="yes", assistant="done", manager="done", admin="told")),
    ("GET /apps/1/", ONLY_ITS_USER),
    ("GET /apps/1/open/", ONLY_ITS_USER),
    ("POST /apps/1/keep/", rule(404, member="done", assistant=404)),
    ("GET /apps/1/stop/", MEMBERS_READ | {"assistant": "yes"}),
    ("POST /apps/1/stop/", rule(404, member="done", assistant="done", manager="done", admin="done"), YES),
    (f"GET {PAGES}", r.STAFF_READ),
    *form(f"{PAGES}new/", filled(title="New", image="new:1")),
    *form(f"{PAGES}notebook/edit/", filled(cpu="2")),
    *form(f"{PAGES}notebook/delete/", YES),
]
ROWS = [Row(*cells, given=with_app) for cells in _CELLS]
