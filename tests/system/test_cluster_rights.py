"""What the API server lets a student do with their own Keycloak token."""

import pytest

from core.kube import kinds
from tenants.manifests import TENANT
from tests.servers.lab import pod
from tests.servers.waiting import wait_until
from tests.system.people import add_student


class Student:
    def __init__(self, portal):
        self.name, self.cluster = add_student(portal), portal.cluster
        self.token = portal.realm.k8s_token(self.name)
        for namespace in (f"tenant-{self.name}", f"sandbox-{self.name}"):
            # Kubernetes needs a moment to give a new namespace its service account and count its quota.
            wait_until(lambda namespace=namespace: self.create(kinds.POD, namespace, pod("first")).ok)

    def create(self, kind, namespace, item):
        return self.cluster.request("POST", kind.path(namespace=namespace), item, token=self.token)


@pytest.fixture(scope="module")
def student(portal):
    return Student(portal)


@pytest.mark.parametrize("prefix", ["tenant", "sandbox"])
def test_a_plain_kubectl_run_is_admitted(student, prefix):
    namespace = ["--namespace", f"{prefix}-{student.name}"]
    student.cluster.kubectl("run", "plain", "--image=busybox", *namespace, token=student.token)
    assert "pod/plain" in student.cluster.kubectl("get", "all", *namespace, token=student.token).stdout


@pytest.mark.parametrize("prefix", ["tenant", "sandbox"])
@pytest.mark.parametrize(
    ("container", "reason"),
    [
        ({"resources": {"limits": {"cpu": "5"}}}, "exceeded quota"),
        ({"resources": {"limits": {"cpu": "0", "memory": "0"}}}, "minimum cpu usage"),
        ({"securityContext": {"privileged": True}}, "PodSecurity"),
    ],
)
def test_a_pod_past_the_rules_is_refused(student, prefix, container, reason):
    answer = student.create(kinds.POD, f"{prefix}-{student.name}", pod("refused", **container))
    assert answer.status_code == 403 and reason in answer.text


def test_another_tenants_namespace_and_tenant_are_closed(portal, student):
    other = add_student(portal)
    assert student.create(kinds.POD, f"tenant-{other}", pod("visitor")).status_code == 403
    assert portal.cluster.request("GET", TENANT.path(other), token=student.token).status_code == 403


def test_ones_own_tenant_can_be_read_but_no_tenant_written(student):
    def answer(method, path, **options):
        return student.cluster.request(method, path, token=student.token, **options).status_code

    own, patch = TENANT.path(student.name), {"body": {}, "content_type": "application/merge-patch+json"}
    assert answer("GET", own) == 200
    writes = [("PATCH", own), ("PATCH", f"{own}/status"), ("PUT", own), ("DELETE", own), ("POST", TENANT.path())]
    assert {answer(method, path, **patch) for method, path in writes} == {403}


def test_the_guards_cannot_be_changed_or_bypassed(student):
    namespace = f"sandbox-{student.name}"
    for kind in (kinds.ROLE, kinds.ROLE_BINDING, kinds.NETWORK_POLICY, kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE):
        assert student.create(kind, namespace, kind.new("mine")).status_code == 403
    service = {"metadata": {"name": "open"}, "spec": {"type": "NodePort", "ports": [{"port": 80}]}}
    assert "NodePort is not offered" in student.create(kinds.SERVICE, namespace, service).text


def test_the_local_cluster_raises_a_default_limit_to_the_request(student):
    asking = pod("asking", resources={"requests": {"cpu": "1200m"}})
    made = student.create(kinds.POD, f"sandbox-{student.name}", asking).json()
    assert made["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "1200m"
