"""The guards beside CrownLabs' other components, and the personal drive."""

import pytest
from django.core.management import call_command

from core.actor import SHELL
from core.kube import kinds, manifests, metadata
from core.sync import enforcement
from teaching.usage import gpu_hours
from tests.factories import quota, unique
from tests.portal.install.student import Student, claim, ingress, let_in, limited, mounting, pod, refusal, service
from tests.servers.waiting import wait_until
from tests.takeover.layout import rook
from workspaces import services as workspaces

pytestmark = pytest.mark.xdist_group("takeover")  # one control plane for all these files
OPERATOR = "system:serviceaccount:crownlabs-production:instance-operator"
SIZED = {"resources": {"limits": {"cpu": "100m", "memory": "64Mi"}}}


def test_only_ones_own_drive_can_be_mounted(site):
    site.configure(crownlabs=False)
    student = Student(site)
    site.provision(f"{student.name}-drive", rook("/drives/1"))
    site.converge()
    own = mounting(nfs={"server": "nfs.rook-ceph", "path": "/drives/1"})
    wait_until(lambda: student.tries(own) == student.tries(own, student.sandbox) == "")
    others = [("nfs.rook-ceph", path) for path in ("/", "/drives", "/drives/10", "/drives/1/../2", "/drives/1/link")]
    for server, path in (*others, ("nas", "/drives/1")):
        assert "is not your drive" in student.tries(mounting(nfs={"server": server, "path": path}))


@pytest.fixture
def student(site, settings):
    settings.PORTAL_BLOCKED_NETWORKS = ["192.0.2.0/24"]
    site.configure(crownlabs=True)
    return Student(site, ready=False)


def test_the_instance_operators_objects_pass_and_the_sandbox_stays_closed(site, student):
    launcher = pod({"resources": {"limits": SIZED["resources"]["limits"] | {"devices.kubevirt.io/kvm": "1"}}})
    theirs = [
        launcher,
        pod(SIZED, volumes=[{"name": "shared", "nfs": {"server": "nas", "path": "/shared"}}]),
        claim({"cdi.kubevirt.io/storage.import.endpoint": "docker://image"}),
        service({"metallb.universe.tf/allow-shared-ip": "a"}, type="LoadBalancer"),
        ingress("crownlabs.example.org", {"nginx.ingress.kubernetes.io/auth-url": "https://auth.example.org"}),
    ]
    for name, namespace in ((OPERATOR, student.home), (OPERATOR, student.sandbox), (student.name, student.sandbox)):
        let_in(student, name, namespace)
    for item in theirs:
        wait_until(lambda item=item: student.tries(item, user=OPERATOR) == "")
        for user in (student.name, OPERATOR):  # the second stands for the controller that makes a Deployment's pods
            wait_until(lambda item=item, user=user: "(rule: " in student.tries(item, student.sandbox, user))
    assert "has no amd.com/gpu" in student.tries(pod(limited("amd.com/gpu")), user=OPERATOR)
    assert "PodSecurity" in student.tries(pod(hostNetwork=True), student.sandbox)


def test_the_instance_operator_gets_no_gpu_once_the_hours_are_used_up(site, student):
    granted = {"quota": quota() | {"otherResources": {"amd.com/gpu": "1"}}, "gpuHoursPerWeek": 0}
    workspaces.update(actor=SHELL, workspace=student.course, changes=granted)
    gpu_hours.review()
    site.settle()
    let_in(student, OPERATOR)
    wait_until(lambda: "(rule: gpu-hours)" in student.tries(pod(limited("amd.com/gpu")), user=OPERATOR))


def test_namespaces_that_are_taken_over_only_warn_and_plan_says_of_what(site, capsys):
    site.configure(crownlabs=True)
    ada = site.old_tenant(unique("ada"), createSandbox=True)
    for namespace in (f"tenant-{ada}", f"sandbox-{ada}"):
        exposed = service(type="NodePort")
        site.make(kinds.SERVICE, {**exposed, "metadata": {"name": "shop", "namespace": namespace}})
    call_command("plan")
    listed = [line.partition("would refuse ")[2] for line in capsys.readouterr().out.splitlines()]
    assert list(filter(None, listed)) == [f"Service sandbox-{ada}/shop"]
    site.converge()
    assert kinds.labels_of(site.namespace(f"tenant-{ada}"))[metadata.ADMISSION] == "warn"


def test_the_sandbox_gets_egress_rules_that_its_owner_cannot_open(site, student):
    [policy] = site.get(kinds.NETWORK_POLICY, "", student.sandbox)["items"]
    assert policy["spec"] == {"podSelector": {}, "policyTypes": ["Egress"], "egress": manifests.egress()}
    role = kinds.CLUSTER_ROLE.new(
        unique("policies"), rules=[manifests.rule("networking.k8s.io", "networkpolicies", "*")]
    )
    site.cluster.post(kinds.CLUSTER_ROLE.path(), role)  # as in CrownLabs' own sandbox role
    let_in(student, student.name, student.sandbox, kinds.name_of(role))

    def own(**spec):
        return student.tries(kinds.NETWORK_POLICY.new("mine", spec={"podSelector": {}, **spec}), student.sandbox)

    wait_until(lambda: own(ingress=[{}]) == "" and "Remove `egress`" in own(egress=[{}]))
    path = kinds.NETWORK_POLICY.path(kinds.name_of(policy), student.sandbox)
    assert "is the portal's" in refusal(student.send("DELETE", path))

    enforcement.switch(actor=SHELL, enforced=False)
    site.converge()
    assert site.get(kinds.NETWORK_POLICY, "", student.sandbox)["items"] == []
    assert not any(key.startswith(metadata.POD_SECURITY) for key in kinds.labels_of(site.namespace(student.sandbox)))
