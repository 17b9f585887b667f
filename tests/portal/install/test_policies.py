"""What the API server refuses the portal's own account, and its tenants, although RBAC would allow it."""

import json

import pytest

from core.kube import kinds, metadata
from core.kube.manifests import role_ref, user
from tests.factories import unique
from tests.servers.waiting import wait_until

OURS = {metadata.MANAGED_BY: metadata.MANAGER, metadata.POD_SECURITY + "enforce": "baseline"}
WORKLOADS = "tenant-portal-workloads"
NOT_OURS = "only in its own namespaces"


class Account:
    """The portal's token. Each request is a dry run, and gives "" or the refusal."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.token = json.loads(cluster.portal_kubeconfig.read_text())["users"][0]["user"]["token"]

    def create(self, item):
        return self._try("POST", kinds.BY_NAME[item["kind"]].path(namespace=kinds.namespace_of(item)), item)

    def label(self, kind, name, labels):
        return self._try("PATCH", kind.path(name), {"metadata": {"labels": labels}}, "application/merge-patch+json")

    def delete(self, kind, name, namespace=""):
        return self._try("DELETE", kind.path(name, namespace), None)

    def _try(self, method, path, body, content_type="application/json"):
        answer = self.cluster.request(method, f"{path}?dryRun=All", body, token=self.token, content_type=content_type)
        return "" if answer.ok else answer.json()["message"]


def binding(namespace, role=WORKLOADS):
    return kinds.ROLE_BINDING.new("trial", namespace, roleRef=role_ref(role), subjects=[user("someone")])


def make_namespace(cluster, labels):
    return kinds.name_of(cluster.post(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(unique("tenant-p"), labels=labels)))


@pytest.fixture(scope="module")
def account(cluster):
    account = Account(cluster)
    wait_until(lambda: account.create(binding("kube-system")))  # a new policy takes a second to count
    return account


@pytest.fixture(scope="module")
def namespace(cluster, account):
    name = make_namespace(cluster, OURS)
    wait_until(lambda: account.create(binding(name)) == "")
    return name


@pytest.mark.parametrize("name", ["kube-system", "default", "portal-system", "portal-tokens"])
def test_a_binding_outside_our_namespaces_is_refused(account, name):
    assert NOT_OURS in account.create(binding(name))


def test_nothing_of_the_clusters_own_can_be_claimed_or_deleted(account):
    assert "only its own namespaces" in account.label(kinds.NAMESPACE, "kube-system", OURS)
    assert "only its own namespaces" in account.delete(kinds.NAMESPACE, "portal-system")
    assert "only its own namespaces" in account.create(kinds.NAMESPACE.new("elsewhere", labels=OURS))
    assert NOT_OURS in account.create(kinds.RESOURCE_QUOTA.new("none", "kube-system", spec={"hard": {"pods": "0"}}))
    assert NOT_OURS in account.delete(kinds.ROLE_BINDING, "system:controller:token-cleaner", "kube-system")
    assert "under its own names" in account.delete(kinds.CLUSTER_ROLE, "view")
    assert "under its own names" in account.delete(kinds.CLUSTER_ROLE_BINDING, "cluster-admin")


def test_a_name_like_ours_is_not_enough_but_crownlabs_marks_are(cluster, account):
    foreign, inherited = make_namespace(cluster, {}), make_namespace(cluster, {metadata.CROWNLABS_MANAGED_BY: "tenant"})
    wait_until(lambda: NOT_OURS in account.create(binding(foreign)))
    assert "only its own namespaces" in account.label(kinds.NAMESPACE, foreign, OURS)
    assert "only its own namespaces" in account.delete(kinds.NAMESPACE, foreign)
    assert account.label(kinds.NAMESPACE, inherited, OURS) == ""


def test_our_label_is_not_enough_either(cluster, account):
    name = kinds.name_of(cluster.post(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(unique("other"), labels=OURS)))
    wait_until(lambda: NOT_OURS in account.create(binding(name)))


def test_a_namespace_of_crownlabs_is_held_to_the_same_roles(cluster, account):
    inherited = make_namespace(cluster, {metadata.CROWNLABS_MANAGED_BY: "tenant"})
    wait_until(lambda: account.create(binding(inherited)) == "")
    assert "roles that it hands out" in account.create(binding(inherited, "tenant-portal"))


def test_pod_security_cannot_be_lifted(account, namespace):
    assert "Pod Security" in account.label(
        kinds.NAMESPACE, namespace, {metadata.POD_SECURITY + "enforce": "privileged"}
    )
    assert account.label(kinds.NAMESPACE, namespace, {metadata.POD_SECURITY + "enforce": "restricted"}) == ""


def test_our_own_rights_cannot_be_passed_on(account, namespace):
    name = "crownlabs-manage-tenant-trial"

    def role(group, resource, **more):
        rule = {"apiGroups": [group], "resources": [resource], "verbs": ["get"], **more}
        return account.create(kinds.CLUSTER_ROLE.new(name, rules=[rule]))

    def bind(role_name):
        return account.create(kinds.CLUSTER_ROLE_BINDING.new(name, roleRef=role_ref(role_name), subjects=[user("x")]))

    assert "roles that it hands out" in account.create(binding(namespace, "tenant-portal"))
    assert role("crownlabs.polito.it", "tenants", resourceNames=["trial"]) == ""
    for refusal in (
        role("crownlabs.polito.it", "tenants"),
        role("", "namespaces"),
        *map(bind, (WORKLOADS, "tenant-portal")),
    ):
        assert "in the whole cluster" in refusal


def test_a_tenant_may_not_set_external_ips(cluster, namespace):
    cluster.post(kinds.ROLE_BINDING.path(namespace=namespace), binding(namespace))

    def as_tenant(name, **spec):
        service = kinds.SERVICE.new(name, namespace, spec={"ports": [{"port": 80}], **spec})
        options = ("--as=someone", "--validate=false", "--server-side")
        return cluster.kubectl("apply", *options, "-f", "-", input=json.dumps(service), check=False)

    wait_until(lambda: as_tenant("plain").returncode == 0)
    for name in ("new", "plain"):
        assert "may not set externalIPs" in as_tenant(name, externalIPs=["192.0.2.1"]).stderr
