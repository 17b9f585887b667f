"""Who may do what with pools. `shell` is one of physics, and `member` holds claim 1 in it."""

import uuid

from addons.pools import spec_formats
from addons.pools.models import Pool
from addons.pools.services import pools
from core.actor import SHELL
from tenants.models import Account
from tests.addons.pools.factories import make_claim, make_pool, make_server, template
from tests.factories import quota
from tests.portal.permissions import admin
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row, rule
from workspaces.models import Workspace

BUILD_ID = str(uuid.uuid4())
WARM_UP = {"startsAt": "2100-01-01T09:00:00Z", "endsAt": "2100-01-01T11:00:00Z", "servers": 3}
API, PAGES, ADMIN = "/api/v1/workspaces/physics/", "/workspaces/physics/pools/", "/admin/pools/"
POOL, PAGE, YES = API + "pools/shell/", PAGES + "shell/", {"confirm": "yes"}
MEMBERS_READ = rule(404, member="yes", manager="yes", admin="yes")
MANAGER_WRITES_MEMBER_SEES = rule(404, member=403, manager="done", admin="done")
HOLDER_OR_MANAGER = rule(404, member="done", manager="done", admin="done")
BUDGET = rule(404, manager=403, admin="done")
ALLOCATE = rule(404, member=403, manager=503, admin=503)  # the member's one instance is in use


def with_pool():
    physics = Workspace.objects.get(name="physics")
    pool = make_pool(physics, buildID=BUILD_ID)
    pools.add_warm_up(actor=SHELL, pool=pool, warm_up=WARM_UP)
    physics.pool_budget.quota = quota(instances=9)
    physics.pool_budget.save()
    make_claim(pool, Account.objects.get(username="member"))
    return make_server(pool)


def filled(**typed):
    return lambda campus, address: campus.form(address) | typed


def changed_yaml(campus, address):
    return {"yaml": spec_formats.to_yaml(Pool.objects.get()).replace("max: 4", "max: 5")}


def form(address, body):
    return [(f"GET {address}", r.MANAGER_READS), (f"POST {address}", r.MANAGER_WRITES_UNSEEN, body)]


_CELLS = [
    ("GET /api/v1/pools/", r.ANYONE_READS),
    (f"GET {API}pools/", r.ANYONE_READS),
    (f"POST {API}pools/", r.MANAGER_WRITES, {"name": "new", "standingBy": 1, "max": 1, "template": template()}),
    (f"GET {POOL}", MEMBERS_READ),
    (f"PATCH {POOL}", MANAGER_WRITES_MEMBER_SEES, {"max": 9}),
    (f"DELETE {POOL}", MANAGER_WRITES_MEMBER_SEES),
    (f"POST {POOL}reset/", MANAGER_WRITES_MEMBER_SEES),
    (f"GET {POOL}servers/", r.MANAGER_READS),
    (f"POST {POOL}claims/", rule(404, member="yes", assistant=503, manager=503, admin=503), {}),
    (f"POST {POOL}claims/", rule(404, member=403, manager=403, admin="yes"), {"tenant": "member"}),
    (f"GET {API}pool-budget/", r.MANAGER_READS),
    (f"PUT {API}pool-budget/", BUDGET, quota()),
    (f"DELETE {API}pool-budget/", BUDGET),
    ("GET /api/v1/claims/", r.ANYONE_READS),
    ("GET /api/v1/claims/1/", MEMBERS_READ),
    ("DELETE /api/v1/claims/1/", HOLDER_OR_MANAGER),
    *(
        (f"{method} /api/v1/allocate{slash}", ALLOCATE, {"buildID": BUILD_ID, "sessionID": str(uuid.uuid4())})
        for method in ("POST", "PATCH")
        for slash in ("", "/")
    ),
    ("GET /servers/", r.ANYONE_READS),
    ("POST /servers/start/physics/shell/", rule(404, member="yes", assistant="done", manager="done")),
    ("GET /servers/1/release/", MEMBERS_READ),
    ("POST /servers/1/release/", HOLDER_OR_MANAGER, YES),
    (f"GET {PAGES}", r.MANAGER_READS),
    (f"GET {PAGE}", r.MANAGER_READS),
    *form(f"{PAGES}new/form/", filled(titleID="New", image="new")),
    *form(f"{PAGES}new/yaml/", filled()),
    *form(f"{PAGE}edit/", filled(max=9)),
    *form(f"{PAGE}edit/yaml/", changed_yaml),
    *form(f"{PAGE}warm-up/", WARM_UP | {"servers": 2}),
    *form(f"{PAGE}delete/", YES),
    (
        f"POST {PAGE}warm-up/cancel/",
        r.MANAGER_WRITES_UNSEEN,
        {"starts": WARM_UP["startsAt"], "ends": WARM_UP["endsAt"]},
    ),
    (f"POST {PAGE}reset/", r.MANAGER_WRITES_UNSEEN),
    *((f"GET {ADMIN}{screen}/", r.ADMIN_READS) for screen in ("pool", "claim", "budget")),
    *((f"GET {ADMIN}{screen}/add/", admin.NOT_EVEN_AN_ADMIN) for screen in ("pool", "claim")),
    *((f"GET {ADMIN}{screen}/1/change/", r.ADMIN_READS) for screen in ("pool", "claim")),
    *((f"POST {ADMIN}{screen}/1/change/", admin.NOT_EVEN_AN_ADMIN) for screen in ("pool", "claim")),
    *(
        (row.request, row.answers, row.body)
        for row in (
            *admin.form(f"{ADMIN}pool/do/reset/?id=1"),
            *admin.form(f"{ADMIN}pool/do/delete/?id=1"),
            *admin.form(f"{ADMIN}claim/do/release/?id=1"),
            *admin.form(f"{ADMIN}budget/add/", workspace=4, **quota()),
            *admin.form(f"{ADMIN}budget/1/change/", cpu="9"),
        )
    ),
]
ROWS = [Row(*cells, given=with_pool) for cells in _CELLS]
