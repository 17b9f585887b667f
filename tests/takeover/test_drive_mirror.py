"""Drives under the latest CrownLabs. The expected objects are those that its operator makes."""

import copy
from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.kube import crownlabs, kinds, metadata
from core.kube.client import Client
from core.kube.kinds import annotations_of, labels_of, uid_of
from core.kube.rest import KubeError
from core.sync import lifecycle
from core.sync.models import ManagedNamespace
from core.text import timestamp
from portal.install import drive_checks, probe
from tenants import drive_mirror, manifests, tasks
from tenants.models import Tenant
from tenants.views import usage_bars
from tests.factories import fresh, make_tenant, unique
from tests.servers.waiting import wait_until
from tests.takeover.layout import DRIVES, P, claim_spec, rook

pytestmark = pytest.mark.xdist_group("takeover")  # one control plane for all these files
PORTAL = "system:serviceaccount:portal-system:tenant-portal"
PROVISIONING = f"{P}volume-provisioning"


def mirror_spec(drive):
    source = {"apiGroup": None, "kind": "PersistentVolumeClaim", "name": drive, "namespace": DRIVES}
    size = {"requests": {"storage": "1"}}
    return claim_spec() | {"storageClassName": "pvc-mirror", "resources": size, "dataSourceRef": source}


def refusal(item):
    kind = kinds.JOB if item["kind"] == "Job" else kinds.CLAIM
    try:
        Client().request("POST", kind.path(namespace=kinds.namespace_of(item)), item, {"dryRun": "All"})
    except KubeError as error:
        return str(error)
    return ""


def end_pod(site, job, phase):
    """Be the kubelet. The real Job controller does the rest."""
    path = f"{kinds.POD.path(namespace=DRIVES)}?labelSelector=job-name={job}"
    [pod] = wait_until(lambda: site.cluster.get(path)["items"])
    site.cluster.patch(f"{kinds.POD.path(kinds.name_of(pod), DRIVES)}/status", {"status": {"phase": phase}})


@pytest.fixture
def site(site):
    site.configure(crownlabs=True, mirrors=True)
    trial = kinds.CLAIM.new("trial", spec=mirror_spec("trial"))
    wait_until(
        lambda: probe.refusal(Client(), trial, writer="portal") == ""
    )  # a changed policy takes a second to count
    return site


def with_drive(site, name):
    tenant = make_tenant(name)
    site.converge()
    drive = f"{name.replace('.', '-')}-drive"
    site.provision(drive, rook(f"/{name}"))
    site.converge()
    return fresh(tenant), drive


def test_a_newcomer_gets_a_mirror_and_a_drive_that_instances_can_write(site, settings):
    settings.PORTAL_NAMESPACE_LIMITS = {"requests.storage": "0"}  # as for one whose courses grant no disk
    ada, drive = with_drive(site, unique("ada.l"))
    home, job = ada.personal.name, f"{drive}-provision"
    mirror, claim = site.get(kinds.CLAIM, f"{drive}-mirror", home), site.get(kinds.CLAIM, drive, DRIVES)
    assert mirror["spec"].items() >= mirror_spec(drive).items()
    assert labels_of(mirror).items() >= {**site.labels, f"{P}managed-by": "tenant", f"{P}volume-type": "mirror"}.items()
    demanded = annotations_of(claim)[f"pmp.{P}required-target-ns-labels"]
    assert demanded == f"{P}type=tenant,{P}name={ada.name}"
    matching = site.cluster.get(f"{kinds.NAMESPACE.path()}?labelSelector={demanded}")["items"]
    assert list(map(kinds.name_of, matching)) == [home]
    assert labels_of(claim)[PROVISIONING] == "pending"

    pod = site.get(kinds.JOB, job, DRIVES)["spec"]["template"]["spec"]
    assert pod["containers"][0]["command"] == ["chown", "-R", "1010:1010", "/media/mydrive"]
    assert pod["volumes"][0]["persistentVolumeClaim"] == {"claimName": drive}
    end_pod(site, job, "Succeeded")
    wait_until(lambda: site.get(kinds.JOB, job, DRIVES)["status"].get("succeeded"))
    site.converge()
    site.cluster.delete(kinds.JOB.path(job, DRIVES) + "?propagationPolicy=Background")
    site.cluster.delete(kinds.CLAIM.path(f"{drive}-mirror", home))
    wait_until(lambda: not site.get(kinds.CLAIM, f"{drive}-mirror", home))
    site.converge()
    assert labels_of(site.get(kinds.CLAIM, drive, DRIVES))[PROVISIONING] == "completed"
    assert site.get(kinds.CLAIM, f"{drive}-mirror", home) and not site.get(kinds.JOB, job, DRIVES)


def test_a_mirror_is_taken_over_keeps_no_idle_namespace_and_comes_back_with_it(site):
    ada = site.old_tenant(unique("ada"))
    home, drive, name = f"tenant-{ada}", f"{ada}-drive", f"{ada}-drive-mirror"
    site.patch(kinds.CLAIM, drive, {"metadata": {"labels": {PROVISIONING: "completed"}}}, DRIVES)
    site.child(site.tenant(ada), kinds.CLAIM, name, home, {f"{P}volume-type": "mirror"}, spec=mirror_spec(drive))
    assert f"adopt PersistentVolumeClaim {home}/{name}" in site.plan()
    site.converge()
    assert (site.lost(), site.still_held()) == (set(), set())
    assert site.get(kinds.JOB, f"{drive}-provision", DRIVES) is None

    site.settings.PORTAL_NAMESPACE_LIMITS = {"requests.storage": "1Gi", "persistentvolumeclaims": "5"}
    site.converge()
    quota = kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", home)
    wait_until(lambda: site.cluster.get(quota)["status"]["used"].get("requests.storage") == "1")
    long_ago = timezone.now() - timedelta(days=8)
    site.edit(ada, lastLogin=timestamp(long_ago))
    site.sync()
    Tenant.objects.update(active_at=long_ago)
    tasks.mark_idle()
    wait_until(lambda: site.look() or site.attempt() or not site.is_alive(home))
    site.converge()
    site.edit(ada, lastLogin=timestamp(timezone.now()))
    site.converge()
    assert site.get(kinds.CLAIM, name, home)["spec"].items() >= mirror_spec(drive).items()
    assert uid_of(site.get(kinds.CLAIM, drive, DRIVES)) == site.made[kinds.CLAIM, drive, DRIVES]


def test_a_failed_job_and_a_mirror_of_another_volume_are_reported(site):
    ada, drive = with_drive(site, unique("ada"))
    job = f"{drive}-provision"
    site.patch(kinds.JOB, job, {"spec": {"activeDeadlineSeconds": 1}}, DRIVES)
    wait_until(lambda: site.look() or site.attempt() or "could not give the drive" in fresh(ada).last_error)
    site.cluster.delete(kinds.JOB.path(job, DRIVES) + "?propagationPolicy=Background")
    site.converge()
    assert not site.get(kinds.JOB, job, DRIVES)["status"].get("conditions")

    mirror = site.get(kinds.CLAIM, f"{drive}-mirror", ada.personal.name)
    reference = {"namespace": ada.personal.name, "name": kinds.name_of(mirror), "uid": uid_of(mirror)}
    spec = {"capacity": {"storage": "1"}, "accessModes": ["ReadWriteMany"], "storageClassName": "pvc-mirror"}
    spec |= {**rook("/gone"), "claimRef": reference}
    site.make(kinds.VOLUME, kinds.VOLUME.new(unique("volume"), labels={f"{P}mirrored-pv": "an-earlier-one"}, spec=spec))
    wait_until(lambda: site.look() or site.attempt() or "does not lead to the drive" in fresh(ada).last_error)
    assert uid_of(site.get(kinds.CLAIM, kinds.name_of(mirror), ada.personal.name)) == uid_of(mirror)

    lifecycle.delete(actor=SHELL, row=ada)
    site.converge()
    assert not kinds.is_terminating(site.get(kinds.CLAIM, drive, DRIVES))


def test_a_claim_that_a_tenant_labels_as_a_drive_brings_no_tenant_back(site):
    ada = make_tenant(unique("ada"), createSandbox=True)
    site.converge()
    owner = metadata.Owner("tenant", "ghost")
    labels = {**site.labels, **owner.labels, f"{P}volume-type": "mirror"}
    notes = {**owner.annotations, metadata.DELETED_AT: timestamp(timezone.now())}
    site.make(kinds.CLAIM, kinds.CLAIM.new("a", ada.sandbox.name, labels=labels, annotations=notes, spec=claim_spec()))
    site.converge()
    assert not Tenant.objects.filter(name="ghost").exists()


def test_the_portal_can_make_mirrors_and_that_one_job_and_only_with_the_setting(site):
    ada, drive = with_drive(site, unique("ada"))
    home, other = ada.personal.name, kinds.CLAIM.new("other-drive", DRIVES) | {"spec": {}}
    other["metadata"]["uid"] = "1"

    def claim(name="a-mirror", namespace=home, **spec):
        return refusal(kinds.CLAIM.new(name, namespace, spec=mirror_spec(drive) | spec))

    assert claim() == ""
    assert "The portal may" in claim(namespace="kube-system")
    for refused in (claim("work"), claim(storageClassName="rook-nfs")):
        assert "no claim here but a drive's mirror" in refused
    disguised = kinds.CLAIM.new("a-mirror", home, spec=mirror_spec(drive))
    disguised["metadata"]["annotations"] = {"volume.beta.kubernetes.io/storage-class": "rook-nfs"}
    assert "no claim here but a drive's mirror" in refusal(disguised)
    assert "denied request" in claim(volumeName="someones")
    assert crownlabs.MIRROR_GATE in claim(dataSourceRef=None)
    assert not site.may(PORTAL, "delete", "persistentvolumeclaims", home)

    def job(container=None, annotations=None, **pod):
        item = copy.deepcopy(drive_mirror.job(ada, other))
        item["spec"]["template"]["metadata"] = {"annotations": annotations}
        item["spec"]["template"]["spec"]["containers"][0].update(container or {})
        item["spec"]["template"]["spec"].update(pod)
        return refusal(item)

    assert job() == ""
    for refused in (
        job({"command": ["rm", "-r", "/media/mydrive"]}),
        job({"args": ["/"]}),
        job({"image": "another"}),
        job({"env": [{"name": "PATH", "value": "/media/mydrive"}]}),
        job({"volumeMounts": [{"name": "drive", "mountPath": "/bin"}]}),
        job({"securityContext": {"privileged": True}}),
        job(initContainers=[{"name": "first", "image": "busybox"}]),
        job(volumes=[{"name": "drive", "hostPath": {"path": "/"}}]),
        job(automountServiceAccountToken=True),
        job(hostPID=True),
        job(annotations={"sidecar.istio.io/proxyImage": "another"}),
    ):
        assert "tenant-portal-drive-jobs" in refused
    assert not site.may(PORTAL, "create", "jobs", home, group="batch")

    site.configure(crownlabs=True)
    wait_until(lambda: not site.may(PORTAL, "create", "jobs", DRIVES, group="batch"))
    wait_until(lambda: not site.may(PORTAL, "create", "persistentvolumeclaims", home))


def test_doctor_names_what_would_keep_a_drive_from_being_mounted(site, settings):
    def concerns():
        return " ".join(text for concern in drive_checks.concerns(Client()) for text in concern)

    def make_class(name, provisioner, **parameters):
        item = drive_checks.STORAGE_CLASS.new(name, provisioner=provisioner, parameters=parameters)
        site.cluster.post(drive_checks.STORAGE_CLASS.path(), item)
        return name

    assert "no StorageClass rook-nfs" in concerns() and "no StorageClass pvc-mirror" in concerns()
    settings.PORTAL_DRIVE_CLASS = make_class(unique("rook"), "example.org/nfs", server="nfs", clusterID="default")
    make_class("pvc-mirror", "pmp.crownlabs.polito.it")
    wait_until(lambda: concerns() == "")
    settings.PORTAL_DRIVE_MIRROR_CLASS = ""
    assert "Set PORTAL_DRIVE_MIRROR_CLASS=pvc-mirror" in concerns()
    settings.PORTAL_CROWNLABS = False
    assert "nfs.default looks like the name of a Service" in concerns()
    settings.PORTAL_DRIVE_SERVER = "10.96.0.7"
    assert concerns() == ""
    settings.PORTAL_DRIVE_SERVER = ""
    for server, warned in (("nfs.storage.svc.cluster.local", True), ("nas.example", False), ("192.0.2.1", False)):
        settings.PORTAL_DRIVE_CLASS = make_class(unique("nfs"), "example.org/nfs", server=server)
        assert bool(concerns()) == warned


def test_doctor_finds_the_feature_gate_missing(lab, settings):
    settings.PORTAL_CROWNLABS, settings.PORTAL_DRIVE_CLASS, settings.PORTAL_DRIVE_MIRROR_CLASS = True, "nfs", "mirror"
    assert any(crownlabs.MIRROR_GATE in fix for _, fix in drive_checks.concerns(Client()))


@pytest.mark.parametrize(
    ("tenant", "name"),
    [
        ("a.b", "a-b-drive-mirror"),
        ("x" + "a" * 49, "a" * 49 + "-drive-mirror"),
        ("x." + "a" * 48, "a" * 48 + "-drive-mirror"),
    ],
)
def test_a_mirror_has_the_name_that_instances_ask_for(tenant, name):
    assert crownlabs.mirror_name(tenant) == name


def test_the_mirrors_byte_is_granted_only_where_there_is_no_storage_and_gets_no_bar(db, settings):
    settings.PORTAL_CROWNLABS, settings.PORTAL_DRIVE_CLASS, settings.PORTAL_DRIVE_MIRROR_CLASS = True, "nfs", "mirror"
    ada = fresh(make_tenant("ada"))
    for limits, expected in (({}, "1"), ({"requests.storage": "1Gi"}, "1Gi")):
        settings.PORTAL_NAMESPACE_LIMITS = limits
        hard = manifests.personal_plan(ada, storage_by_grant=True).guards[0]["spec"]["hard"]
        assert hard["requests.storage"] == expected
    assert usage_bars.bars(ManagedNamespace(hard={"requests.storage": "1"}, used={"requests.storage": "1"})) == []
