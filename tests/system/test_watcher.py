"""The drift check is ten minutes away, so all of this is the watcher's doing."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from core.kube import kinds
from portal.local.state import free_port
from tenants.manifests import TENANT
from tests.factories import make_key, quota, unique
from tests.servers.lab import deployment, granted, may, pod
from tests.servers.waiting import wait_until
from tests.system.people import accepted, add_student, query, synced
from workspaces.manifests import WORKSPACE


@pytest.fixture(scope="module")
def student(portal):
    return add_student(portal)


def test_apply_edit_and_delete_with_kubectl_reach_the_portal(portal):
    name, course, key = unique("applied"), unique("applied-course"), make_key()
    profile = {"firstName": "Test", "lastName": "Person", "email": f"{name}@example.org"}
    items = [
        TENANT.new(name, spec={**profile, "workspaces": [{"name": course, "role": "user"}]}),
        WORKSPACE.new(course, spec={"prettyName": "Applied", "quota": quota("3")}),
    ]
    portal.cluster.kubectl("apply", "-f", "-", input="\n".join(map(json.dumps, items)))
    wait_until(lambda: granted(portal.cluster, f"tenant-{name}")[0] == "3")

    portal.cluster.patch(TENANT.path(name), {"spec": {"publicKeys": [key]}})
    wait_until(lambda: portal.api.get(f"tenants/{name}/").json()["publicKeys"] == [key])

    portal.cluster.kubectl("delete", "tenant", name)
    wait_until(lambda: portal.api.get(f"tenants/{name}/").status_code == 404)
    wait_until(lambda: not may(portal.cluster, name, "get", "pods", f"tenant-{name}"))
    assert not kinds.is_terminating(portal.cluster.get(kinds.NAMESPACE.path(f"tenant-{name}")))


def test_drift_is_put_back(portal, student):
    cluster, namespace = portal.cluster, f"tenant-{student}"
    policy = kinds.NETWORK_POLICY.path("crownlabs-deny-ingress-traffic", namespace)
    sandbox = kinds.NAMESPACE.path(f"sandbox-{student}")
    uid = kinds.uid_of(cluster.get(sandbox))
    cluster.delete(policy)
    cluster.delete(sandbox)
    cluster.patch(
        kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", namespace), {"spec": {"hard": {"limits.cpu": "99"}}}
    )
    wait_until(lambda: cluster.get(policy) and granted(cluster, namespace)[0] == "2")
    wait_until(lambda: kinds.uid_of(cluster.get(sandbox)) != uid)
    assert synced(portal, f"tenants/{student}/")["status"]["ready"]


def test_usage_and_refusals_reach_the_database(portal, student):
    namespace = f"tenant-{student}"
    pods, deployments = kinds.POD.path(namespace=namespace), f"/apis/apps/v1/namespaces/{namespace}/deployments"
    wait_until(lambda: portal.cluster.post(pods, pod("small", resources={"limits": {"cpu": "500m"}})))

    def stored(expression):
        return query(portal, f"ManagedNamespace.objects.get(name={namespace!r}).{expression}")

    portal.cluster.post(deployments, deployment("large", resources={"limits": {"cpu": "8"}}))
    wait_until(lambda: "exceeded quota" in stored("refusal"))
    assert stored("used['limits.cpu']") == "500m"
    portal.cluster.delete(f"{deployments}/large")
    portal.cluster.post(deployments, deployment("root", securityContext={"privileged": True}))
    wait_until(lambda: "violates PodSecurity" in stored("refusal"))
    portal.cluster.patch(f"{deployments}/root", deployment("root"))
    wait_until(lambda: "violates PodSecurity" not in stored("refusal"))


def test_with_the_worker_stopped_a_change_shows_as_pending_and_the_queue_ages(portal, student):
    def queue_age():
        families = text_string_to_metric_families(portal.api.get("/metrics").text)
        return max(
            sample.value for item in families for sample in item.samples if item.name == "portal_queue_age_seconds"
        )

    portal.processes["worker-1"].stop()
    try:
        sync = accepted(portal.api.patch(f"tenants/{student}/", json={"quota": quota("7")}))["sync"]
        assert sync["pending"] and sync["since"]
        first = queue_age()
        wait_until(lambda: queue_age() > first > 0)
    finally:
        portal.processes["worker-1"].start()
    synced(portal, f"tenants/{student}/")
    assert granted(portal.cluster, f"tenant-{student}")[0] == "7"


def test_doctor_passes_and_names_a_redis_that_is_not_there(portal):
    assert "FAILED" not in portal.manage("doctor").stdout
    broken = portal.manage("doctor", env={"PORTAL_REDIS_URL": f"redis://127.0.0.1:{free_port()}"}, check=False)
    assert broken.returncode == 1 and "PORTAL_REDIS_URL" in broken.stdout
