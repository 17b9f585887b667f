"""Who may do what with assignments. In physics, `member` is in the team `red` of `project`, which is open.

`homework` is closed, and has the team `late`. Students form the teams of `choice`, which has yet to open.
"""

from functools import partial

from core.actor import SHELL
from core.sync.models import ManagedNamespace
from teaching.assignments.models import Assignment
from teaching.assignments.services import assignments, budgets, teams
from teaching.assignments.starter import receipts
from tests.factories import make_person, quota
from tests.portal.permissions import admin
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row, rule
from workspaces.models import Workspace

API, PAGES, ADMIN = "/api/v1/workspaces/physics/assignments/", "/workspaces/physics/assignments/", "/admin/assignments/"
ONE, PAGE, YES = API + "project/", PAGES + "project/", {"confirm": "yes"}
BUDGET = "/api/v1/workspaces/physics/assignment-budget/"
STARTER = "{apiVersion: v1, kind: ConfigMap, metadata: {name: task}}"
MEMBERS_READ = rule(404, member="yes", manager="yes", admin="yes")
MANAGER_WRITES_MEMBER_SEES = rule(404, member=403, manager="done", admin="done")
STAFF_WRITE = rule(404, assistant="done", manager="done", admin="done")
FORM_OPENS = r.MANAGER_READS | {"assistant": 403}
FORM_SAVES = r.MANAGER_WRITES_STAFF_SEE
STUDENT_CHOOSES = rule(404, member="done", assistant=403, manager=403, admin=403)


def with_assignment(request=""):
    """Beside `project`, only what the request names or needs: the matrix builds this anew for each row."""
    physics = Workspace.objects.get(name="physics")

    def make(name, team, **fields):
        fields = {"title": name.title(), "description": "Build it.", "quota": quota(), **fields}
        made = assignments.create(actor=SHELL, workspace=physics, name=name, fields=fields)
        teams.create(actor=SHELL, assignment=made, name=team, fields={"members": ["member"]})
        return made

    if "/homework/" in request:
        return make("homework", "late", closesAt="2020-01-01T00:00:00Z")
    if "/choice/" in request:
        return make("choice", "blue", opensAt="2100-01-01T00:00:00Z", teamSize=2, selfService=True)
    if "/old/" in request or "/do/restore/" in request:
        assignments.delete(actor=SHELL, assignment=(old := make("old", "grey")))
        return old
    project = make("project", "red")
    if "/gone/" in request:
        teams.delete(actor=SHELL, team=teams.create(actor=SHELL, assignment=project, name="gone", fields={}))
    if request.endswith(("rest/", "board/")):
        make_person("classmate", {"physics": "user"})
    if "assignmentbudget/" in request:
        budgets.change(actor=SHELL, workspace=physics, changes={"quota": quota("64", "128Gi", 100)})
    return project


def with_starter():
    project = with_assignment()
    ManagedNamespace.objects.filter(prefix="team").update(state="ready", uid="1")
    return Assignment.objects.filter(pk=project.pk).update(starter=STARTER)


def filled(**typed):
    return lambda campus, address: campus.form(address) | typed


def form(address, body, opens=FORM_OPENS, saves=FORM_SAVES):
    return [(f"GET {address}", opens), (f"POST {address}", saves, body)]


_CELLS = [
    (f"GET {API}", r.ANYONE_READS),
    (f"POST {API}", r.MANAGER_WRITES, {"name": "new", "title": "New", "quota": quota()}),
    (f"GET {ONE}", MEMBERS_READ),
    (f"PUT {ONE}", MANAGER_WRITES_MEMBER_SEES, {"title": "Other", "quota": quota()}),
    (f"PATCH {ONE}", MANAGER_WRITES_MEMBER_SEES, {"title": "Other"}),
    (f"DELETE {ONE}", MANAGER_WRITES_MEMBER_SEES),
    (f"POST {API}old/restore/", FORM_SAVES),
    (f"POST {ONE}groups/", MANAGER_WRITES_MEMBER_SEES, {"groups": {"Green": ["member"]}}),
    (f"POST {ONE}place-rest/", MANAGER_WRITES_MEMBER_SEES, {"teamSize": 2}),
    (f"GET {API}choice/choice/", STUDENT_CHOOSES | {"member": "yes"}),
    (f"POST {API}choice/choice/", STUDENT_CHOOSES, {"title": "Ours"}),
    (f"DELETE {API}choice/choice/", STUDENT_CHOOSES),
    (f"GET {ONE}teams/", MEMBERS_READ),
    (f"POST {ONE}teams/", MANAGER_WRITES_MEMBER_SEES, {"name": "new", "members": []}),
    (f"GET {ONE}teams/red/", MEMBERS_READ),
    (f"GET {ONE}teams/gone/?deleted=true", r.STAFF_READ),
    (f"PUT {ONE}teams/red/", MANAGER_WRITES_MEMBER_SEES, {"members": []}),
    (f"PATCH {ONE}teams/red/", MANAGER_WRITES_MEMBER_SEES, {"closesAt": "2100-01-01T00:00:00Z"}),
    (f"DELETE {ONE}teams/red/", MANAGER_WRITES_MEMBER_SEES),
    (f"POST {ONE}teams/gone/restore/", FORM_SAVES),
    (f"PUT {API}homework/teams/late/running/", STAFF_WRITE | {"member": 403}, {"running": True}),
    (f"GET {BUDGET}", r.STAFF_READ),
    (f"PUT {BUDGET}", rule(404, assistant=403, manager=403, admin="done"), {"examiners": ["manager"]}),
    ("GET /assignments/", r.ANYONE_READS),
    (f"GET {PAGES}", r.STAFF_READ),
    (f"GET {PAGES}_fit/?cpu=1&memory=1Gi", r.MANAGER_READS),
    *form(f"{PAGES}_new/", filled(title="New", formation="individual"), r.MANAGER_READS, r.MANAGER_WRITES_UNSEEN),
    *form(
        f"{PAGES}_budget/", filled(cpu="99"), rule(404, manager=403, admin="yes"), rule(404, manager=403, admin="done")
    ),
    (f"GET {PAGE}", MEMBERS_READ),
    (f"GET {PAGES}choice/", MEMBERS_READ),
    (
        f"POST {PAGES}choice/choose/",
        rule(404, member="done", assistant="told", manager="told", admin="told"),
        {"title": "A"},
    ),
    (f"GET {PAGE}board/", r.STAFF_READ),
    *form(f"{PAGE}edit/", filled(title="Other")),
    *form(f"{PAGE}delete/", YES),
    (f"POST {PAGES}old/restore/", FORM_SAVES),
    *form(f"{PAGE}people/", {"members": "member", "action": "remove"}),
    (f"POST {PAGE}people/rest/", FORM_SAVES, {"size": "2"}),
    (f"POST {PAGE}people/roster/", FORM_OPENS, {"text": "Username,Team\nmember,Green\nnobody,Green"}),
    *form(f"{PAGE}teams/red/", {"title": "Crimson"}, r.STAFF_READ),
    (f"GET {PAGES}homework/teams/late/", r.STAFF_READ),
    (f"POST {PAGES}homework/teams/late/run/", STAFF_WRITE),
    *form(f"{PAGE}teams/red/delete/", YES),
    (f"POST {PAGE}teams/gone/restore/", FORM_SAVES),
    *form(
        "/requests/budget/physics/",
        quota("99") | {"reason": "A project"},
        r.MANAGER_READS,
        rule(404, manager="done", admin="told"),
    ),
    *((f"GET {ADMIN}{screen}/", r.ADMIN_READS) for screen in ("assignment", "assignmentbudget")),
    (f"GET {ADMIN}assignment/add/", admin.NOT_EVEN_AN_ADMIN),
    (f"GET {ADMIN}assignment/1/change/", r.ADMIN_READS),
    (f"POST {ADMIN}assignment/1/change/", admin.NOT_EVEN_AN_ADMIN),
    *(
        (row.request, row.answers, row.body)
        for row in (
            *admin.form(f"{ADMIN}assignment/do/delete/?id=1"),
            *admin.form(f"{ADMIN}assignment/do/restore/?id=1"),
            *admin.form(f"{ADMIN}assignmentbudget/add/", workspace=4, **quota()),
            *admin.form(f"{ADMIN}assignmentbudget/1/change/", cpu="99", allowed="manager"),
        )
    ),
]
_STARTER_CELLS = [
    *form(f"{PAGE}teams/red/reset/", YES, MEMBERS_READ, STAFF_WRITE | {"member": "done"}),
    *form(f"{PAGE}push/", {"version": receipts.digest(STARTER)}),
    (f"GET {PAGE}push/?preview", FORM_OPENS),
    (f"GET {PAGE}collect/", r.STAFF_READ),
    (f"GET {PAGE}collect/download/", r.STAFF_READ | {"admin": "told"}),
]
ROWS = [
    *(Row(*cells, given=partial(with_assignment, cells[0])) for cells in _CELLS),
    *(Row(*cells, given=with_starter) for cells in _STARTER_CELLS),
]
