"""Who may do what with classifiers, which only admins see, and with a workspace's requirements."""

from addons.classifiers.models import Classifier, Requirement
from addons.classifiers.services import classifiers, requirements
from core.actor import SHELL
from tests.portal.permissions import rules as r
from tests.portal.permissions.admin import form, read_only
from tests.portal.permissions.rules import Row, rule
from workspaces.models import Workspace

SPEC = {"classifierLabels": [{"key": "a", "value": "b"}]}
YAML = {"name": "new", "spec": "classifierLabels: [{key: a, value: b}]"}
SCREEN, NEEDS = "/admin/classifiers/classifier/", "/admin/classifiers/requirement/"
READS, WRITES = r.ADMIN_READS, r.ADMIN_WRITES_UNSEEN


def one_of_each():
    """Both under the id 1."""
    classifiers.create(actor=SHELL, name="one", spec={"classifierLabels": []})
    requirements.require(actor=SHELL, workspace=Workspace.objects.get(name="physics"), wanted=[("c", "d")])
    return Classifier.objects.update(id=1) and Requirement.objects.update(id=1)


_ROWS = [
    Row("GET /api/v1/classifiers/", READS),
    Row("POST /api/v1/classifiers/", WRITES, SPEC | {"name": "new"}),
    Row("GET /api/v1/classifiers/one/", READS),
    Row("PUT /api/v1/classifiers/one/", WRITES, SPEC),
    Row("PATCH /api/v1/classifiers/one/", WRITES, SPEC),
    Row("DELETE /api/v1/classifiers/one/", WRITES),
    Row("POST /api/v1/classifiers/one/recheck/", WRITES),
    Row("POST /api/v1/classifier-preview/", READS, SPEC),
    Row("GET /api/v1/classifier-catalogue/", READS),
    Row("POST /api/v1/classifier-catalogue/arm64/add/", WRITES),
    Row("GET /api/v1/cluster-labels/", rule(404, manager="yes", rival="yes", admin="yes")),
    Row("GET /api/v1/workspaces/physics/requirements/", r.MANAGER_READS),
    Row("PUT /api/v1/workspaces/physics/requirements/", r.MANAGER_WRITES_UNSEEN, {"labels": []}),
    Row("GET /classifiers/", READS),
    Row("GET /classifiers/-/new/", READS),
    Row("POST /classifiers/-/new/", WRITES, YAML),
    Row("POST /classifiers/-/new/", READS, YAML | {"try": ""}),
    Row("POST /classifiers/-/ready-made/", WRITES, {"name": "arm64"}),
    Row("GET /classifiers/one/", READS),
    Row("GET /classifiers/one/edit/", READS),
    Row("POST /classifiers/one/edit/", WRITES, YAML),
    Row("POST /classifiers/one/recheck/", WRITES),
    Row("GET /classifiers/one/delete/", READS),
    Row("POST /classifiers/one/delete/", WRITES, {"confirm": "yes"}),
    Row("GET /workspaces/physics/requirements/", r.MANAGER_READS),
    Row("POST /workspaces/physics/requirements/", r.MANAGER_WRITES_UNSEEN, {"required": "a=b"}),
    Row(f"GET {SCREEN}", READS),
    *form(f"{SCREEN}add/", **YAML),
    *form(f"{SCREEN}1/change/", **YAML),
    *form(f"{SCREEN}do/recheck/?id=1"),
    *form(f"{SCREEN}do/delete/?id=1"),
    Row(f"GET {NEEDS}", READS),
    *(Row(row.request.replace("{one}", "1"), row.answers) for row in read_only(NEEDS, "one")),
]
ROWS = [Row(row.request, row.answers, row.body, one_of_each) for row in _ROWS]
