"""GPUs, storage and permissions between the database and our own CRDs."""

from importlib import import_module

from django.apps import apps

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, metadata
from core.kube.kinds import annotations_of
from core.quota import GPU, STORAGE
from core.sync.models import IssuedSpec
from tenants import services as tenants
from tests.factories import make_person, make_workspace, quota, unique
from workspaces import services as workspaces
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace

KEY = f"requests.{GPU}"
EXTRAS = {"disk": "50Gi", "otherResources": {GPU: "1"}}


def limits(lab, tenant):
    hard = lab.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", tenant.personal.name)["spec"]["hard"]
    return hard[KEY], hard[STORAGE]


def test_grants_come_and_go_from_either_side(lab):
    course = make_workspace(unique("course"), quota=quota() | EXTRAS, permissions={"tolerations": ["a.org/exam"]})
    ada = make_person(unique("ada"), {course.name: "user"}).tenant
    lab.settle()
    cr = lab.get(WORKSPACE, course.name)
    assert (cr["spec"]["quota"], cr["spec"]["permissions"]) == (quota(2) | EXTRAS, course.permissions)
    assert metadata.SPEC not in annotations_of(cr)
    assert (limits(lab, ada), lab.tenant(ada.name)["status"]["quota"]) == (("1", "50Gi"), quota(2) | EXTRAS)
    assert annotations_of(lab.namespace(ada.personal.name))[metadata.TOLERATIONS] == "a.org/exam"

    edit = {"quota": {"disk": None, "otherResources": {GPU: None, KEY: 2}}, "permissions": None}
    lab.patch(WORKSPACE, course.name, {"spec": edit})
    lab.sync()
    course.refresh_from_db()
    assert (course.quota, course.permissions) == (quota() | {"otherResources": {KEY: "2"}}, None)
    assert limits(lab, ada) == ("2", "20Gi")
    assert metadata.TOLERATIONS not in annotations_of(lab.namespace(ada.personal.name))

    changes = {"quota": quota() | {"disk": "1Gi", "otherResources": None}, "permissions": {"ingress": True}}
    workspaces.update(actor=SHELL, workspace=course, changes=changes)
    lab.settle()
    spec = lab.get(WORKSPACE, course.name)["spec"]
    assert (spec["quota"], spec["permissions"]) == (quota(2) | {"disk": "1Gi"}, {"ingress": True})
    assert (limits(lab, ada), lab.plan()) == (("0", "1Gi"), [])
    assert lab.tenant(ada.name)["status"]["quota"] == quota(2) | {"disk": "1Gi"}


def test_a_personal_quota_keeps_a_courses_gpu_unless_it_names_one(lab):
    course = make_workspace(unique("course"), quota=quota() | EXTRAS)
    ada = make_person(unique("ada"), {course.name: "user"}).tenant
    for own, expected in (({}, "1"), ({"otherResources": {KEY: "0"}}, "0"), ({"otherResources": None}, "1")):
        tenants.update(actor=SHELL, tenant=ada, changes={"quota": quota("9") | own})
        lab.settle()
        assert (lab.granted(ada)[0], limits(lab, ada), lab.plan()) == ("9", (expected, "50Gi"), [])


def test_an_upgrade_keeps_the_grants_and_sees_no_conflict_in_an_edit_made_meanwhile(lab):
    course = make_workspace(unique("course"))
    ada = make_person(unique("ada"), {course.name: "user"}).tenant
    lab.settle()
    extras = {"disk": "10Gi", "otherResources": {KEY: 1}}
    Workspace.objects.update(extra_quota=extras)  # as release 0.1 left it
    for issued in IssuedSpec.objects.all():
        issued.spec.pop("permissions", None)
        issued.save()
    lab.patch(WORKSPACE, course.name, {"spec": {"quota": extras | {"disk": "30Gi"}}})

    import_module("workspaces.migrations.0006_fold_extra_quota").fold(apps, None)
    lab.sync()
    assert (limits(lab, ada), lab.plan()) == (("1", "30Gi"), [])
    assert not AuditEntry.objects.filter(action="conflict").exists()
