"""A site from before the guards warns, until its operator switches over."""

import uuid

import pytest
from django.core.management import call_command
from django.urls import reverse

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Forbidden
from core.kube import kinds, metadata
from core.sync import enforcement, namespaces
from core.sync.models import IssuedSpec, ManagedNamespace
from core.sync.namespaces import is_enforcing
from portal.install import doctor
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tests.factories import actor_of, make_person, make_tenant, make_workspace, quota, unique
from tests.portal.install.student import GPU, STATEFUL_SET, claim, limited, named, pod, service, tolerating, workload
from tests.servers.waiting import wait_until
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace

TRAINER = named("trainer", pod(limited(GPU, "8")))


@pytest.fixture
def student(lab, enrol):
    """With rows as the migration leaves them."""
    make_workspace(unique("old"))
    ManagedNamespace.objects.update(enforced=False)
    return enrol()


def complains():
    return any(result.name == "Admission" and "enforce" in result.fix for result in doctor.examine())


def test_an_upgraded_site_warns_until_it_is_switched_over(lab, student, capsys):
    for item, words in ((TRAINER, "has no nvidia.com/gpu"), (named("spot", tolerating("spot")), "Tolerating spot")):
        assert words in student.makes(item).headers["Warning"]
    assert complains()
    assert not any("egress" in item["spec"] for item in lab.get(kinds.NETWORK_POLICY, "", student.home)["items"])

    call_command("enforce")
    lab.settle()
    wait_until(lambda: "has no nvidia.com/gpu" in student.tries(named("second", TRAINER)))
    assert student.kubectl("get", "pods", "-o=name").split() == ["pod/spot", "pod/trainer"]
    assert not complains() and make_tenant(unique("new")).personal.enforced

    call_command("enforce", "--warn")
    lab.settle()
    wait_until(lambda: student.tries(named("second", TRAINER)) == "")
    assert list(AuditEntry.objects.filter(kind="site").values_list("action", flat=True)) == ["only warn", "enforce"]


def test_plan_lists_what_would_be_refused_and_writes_nothing(lab, student, capsys):
    data = {"metadata": {"name": "data"}, "spec": claim(storageClassName=unique("class"))["spec"]}
    for item in (
        TRAINER,
        named("idle", workload(kinds.DEPLOYMENT, tolerating("spot"), replicas=0)),
        named("picked", claim(volumeName="released")),
        named("pinned", pod(nodeName="node-1")),
        named("alias", service(type="ExternalName", externalName="example.org")),
        service(),
        workload(STATEFUL_SET, pod(), volumeClaimTemplates=[data]),
    ):
        student.makes(item)
    # What the binder and the scheduler add is not held against anyone.
    volume = {**data["spec"], "capacity": {"storage": "1Gi"}, "nfs": {"server": "nas", "path": "/a"}}
    lab.cluster.post(kinds.VOLUME.path(), kinds.VOLUME.new(unique("volume"), spec=volume))
    wait_until(lambda: lab.get(kinds.CLAIM, "data-trial-0", student.home)["status"]["phase"] == "Bound")
    binding = {"metadata": {"name": "trial-0"}, "target": {"name": "node-1"}}
    wait_until(lambda: lab.cluster.post(kinds.POD.path("trial-0", student.home) + "/binding", binding))
    # Before its first reconcile, a namespace has none of the new metadata.
    old = {"labels": {metadata.ADMISSION: None}, "annotations": {metadata.STORAGE_CLASSES: None}}
    lab.patch(kinds.NAMESPACE, student.home, {"metadata": old})

    writes = wait_until(lambda: (seen := lab.cluster.portal_writes()) == lab.cluster.portal_writes() and seen)
    call_command("plan")
    printed = capsys.readouterr().out.replace(f"{student.home}/", "")
    listed = [line.partition("would refuse ")[2] for line in printed.splitlines() if "would refuse" in line]
    assert listed == ["Deployment idle", "Pod pinned", "Pod trainer", "PersistentVolumeClaim picked", "Service alias"]
    assert "  The quota of this namespace has no nvidia.com/gpu." in printed and "5 to refuse once enforced" in printed
    assert lab.cluster.portal_writes() == writes and not ManagedNamespace.objects.filter(enforced=True).exists()


def test_plan_judges_a_pool_that_runs_no_server(lab, student, capsys):
    pool = kinds.Kind("GameServerBuild", "mps.playfab.com/v1alpha1", "gameserverbuilds")
    spec = {"titleID": "lab", "buildID": str(uuid.uuid4()), "standingBy": 0, "max": 1, "portsToExpose": []}
    home, template = student.course.namespace.name, {"spec": tolerating("spot")["spec"]}
    lab.cluster.post(pool.path(namespace=home), pool.new("lab", spec={**spec, "template": template}))
    call_command("plan")
    lab.cluster.delete(pool.path("lab", home))
    assert f"would refuse GameServerBuild {home}/lab\n  Tolerating spot is not granted" in capsys.readouterr().out


def test_a_site_that_loses_its_database_goes_on_warning(lab, student):
    for model in (Membership, Tenant, Workspace, ManagedNamespace, IssuedSpec):
        model.objects.all().delete()
    lab.sync()
    assert Tenant.objects.filter(name=student.name).exists() and not is_enforcing()
    assert kinds.labels_of(lab.namespace(student.home))[metadata.ADMISSION] == "warn"


def test_a_file_from_a_site_that_warned_opens_nothing_on_one_that_enforces(lab, enrol):
    enrol()
    copied = WORKSPACE.new(unique("copied"), spec={"prettyName": "Last term", "quota": quota(1)})
    copied["metadata"] |= {"labels": metadata.selector(), "annotations": {metadata.ADMISSION: "warn"}}
    lab.cluster.post(WORKSPACE.path(), copied)
    lab.sync()
    assert Workspace.objects.get(name=kinds.name_of(copied)).namespace.enforced and is_enforcing()


def test_one_namespace_that_is_taken_over_late_opens_no_other(lab, enrol):
    enrol()
    late = make_tenant(unique("late"))
    namespaces.claim(late.personal, {"metadata": {"name": late.personal.name, "uid": "made-by-crownlabs"}})
    make_tenant(unique("new"))
    assert ManagedNamespace.objects.get(enforced=False) == late.personal


def test_the_overview_complains_and_only_an_admin_can_switch(db, client):
    ada, admin = make_person("ada"), make_person("root", is_admin=True)
    ManagedNamespace.objects.update(enforced=False, state=ManagedNamespace.State.READY)
    client.force_login(admin)
    assert "tenant-portal enforce" in client.get(reverse("admin:index")).text
    with pytest.raises(Forbidden):
        enforcement.switch(actor=actor_of(ada), enforced=True)
    assert enforcement.switch(actor=SHELL, enforced=True) == 4
    assert "tenant-portal enforce" not in client.get(reverse("admin:index")).text
