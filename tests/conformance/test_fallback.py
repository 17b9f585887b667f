"""CrownLabs' baseline CRDs lack `disk`, `otherResources` and `permissions`, so an annotation carries them."""

import json

import pytest

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, metadata
from core.kube.kinds import annotations_of
from core.quota import GPU
from core.sync import queue
from tenants import services as tenants
from tenants.models import Tenant
from tests.conformance.test_crds import OURS, theirs
from tests.factories import fresh, make_person, make_workspace, quota, unique
from tests.servers.lab import Lab
from tests.servers.waiting import wait_until
from tests.tenants.test_recovery import forgotten
from workspaces import services as workspaces
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace

EXTRAS = {"disk": "50Gi", "otherResources": {GPU: "1"}}
PERMISSIONS = {"ingress": True, "tolerations": ["example.org/exam"]}


def install(cluster, definition, *, holds_disk):
    for plural in OURS:
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=json.dumps(definition(plural)))
    probe = WORKSPACE.new("probe", spec={"prettyName": "Probe", "quota": quota() | EXTRAS})
    wait_until(lambda: ("disk" in cluster.post(f"{WORKSPACE.path()}?dryRun=All", probe)["spec"]["quota"]) == holds_disk)


@pytest.fixture
def baseline(db, start_cluster, settings):
    with start_cluster() as cluster:
        install(cluster, theirs, holds_disk=False)
        yield Lab(cluster, settings)


def carried(cr):
    return json.loads(annotations_of(cr).get(metadata.SPEC, "null"))


def annotate(lab, name, text):
    lab.patch(WORKSPACE, name, {"metadata": {"annotations": {metadata.SPEC: text}}})
    lab.sync()
    return Workspace.objects.get(name=name)


def test_the_annotation_carries_what_the_crds_lack(baseline):
    lab, name, person = baseline, unique("course"), unique("ada")
    whole = {"quota": EXTRAS, "permissions": PERMISSIONS, "gpuHoursPerWeek": 10}
    with forgotten():
        make_workspace(name, quota=quota() | EXTRAS, permissions=PERMISSIONS, gpuHoursPerWeek=10)
        ada = make_person(person, {name: "user"}).tenant
        tenants.update(actor=SHELL, tenant=ada, changes={"quota": quota() | {"otherResources": {GPU: "2"}}})
        lab.settle()
        assert (carried(lab.get(WORKSPACE, name)), lab.plan()) == (whole, [])

        written = len(lab.cluster.portal_writes())
        for model in (Workspace, Tenant):
            queue.mark_due(model.objects.all())
        lab.sync()
        assert lab.cluster.portal_writes()[written:] == []

    wait_until(lambda: lab.sync() or lab.plan() == [])
    course, ada = Workspace.objects.get(name=name), Tenant.objects.get(name=person)
    assert (course.quota, course.permissions) == (quota() | EXTRAS, PERMISSIONS)
    hard = lab.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", ada.personal.name)["spec"]["hard"]
    assert (hard[f"requests.{GPU}"], hard["requests.storage"]) == ("2", "50Gi")

    # A file that cannot hold them removes none, and an unreadable annotation is reported and mended.
    for text in (None, "{", '{"quota": {"cpu": 99}}'):
        course = annotate(lab, name, text)
        assert (course.quota, course.permissions) == (quota() | EXTRAS, PERMISSIONS)
        assert carried(lab.get(WORKSPACE, name)) == whole
    assert any("This must be JSON" in event for event in lab.events(name))

    text = '{"quota":{"otherResources":{"nvidia.com/gpu":3}}}'
    course = annotate(lab, name, text)
    assert (course.quota, course.permissions) == (quota() | {"otherResources": {GPU: "3"}}, None)
    assert annotations_of(lab.get(WORKSPACE, name))[metadata.SPEC] == text

    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota() | {"otherResources": None}})
    tenants.update(actor=SHELL, tenant=ada, changes={"quota": quota() | {"otherResources": {}}})
    lab.sync()
    assert (carried(lab.get(WORKSPACE, name)), carried(lab.tenant(person)), fresh(ada).quota) == (None, None, quota())

    # With our CRDs they move into the spec at their next change.
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota() | EXTRAS})
    lab.settle()
    install(lab.cluster, lambda plural: OURS[plural](), holds_disk=True)
    assert lab.plan() == []
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota("3")})
    lab.settle()
    cr = lab.get(WORKSPACE, name)
    assert (cr["spec"]["quota"], carried(cr), lab.plan()) == (quota(3) | EXTRAS, None, [])
    assert not AuditEntry.objects.filter(action="conflict").exists()
