import pytest

from core.kube import kinds
from core.kube.manifests import role_ref, user
from tenants import manifests
from tests.factories import fresh, make_tenant, make_workspace, unique
from tests.servers.waiting import wait_until


@pytest.fixture
def tenant(lab):
    course = make_workspace(unique("course"))
    tenant = make_tenant(unique("ada"), createSandbox=True, workspaces=[{"name": course.name, "role": "manager"}])
    lab.settle()
    return fresh(tenant)


def path_of(item):
    return kinds.BY_NAME[item["kind"]].path(kinds.name_of(item), kinds.namespace_of(item))


def test_every_deleted_object_is_put_back_inside_the_same_namespace(lab, tenant):
    work_is_there = lab.leave_work(tenant.personal.name)
    paths = [path_of(item) for item in manifests.everything(tenant)[1:] if item["kind"] != "Namespace"]
    for path in paths:
        lab.cluster.delete(path)
    assert len(lab.plan()) == len(paths) == 14
    lab.sync()
    assert all(map(lab.cluster.get, paths))
    assert work_is_there()


def test_edits_and_additions_are_taken_back_and_others_labels_kept(lab, tenant):
    name, role = tenant.personal.name, f"crownlabs-manage-tenant-{tenant.name}"
    edits = [
        (
            kinds.RESOURCE_QUOTA,
            "crownlabs-resource-quota",
            name,
            {"spec": {"hard": {"limits.cpu": "99", "pods": None, "count/roles": "1"}}},
        ),
        (kinds.LIMIT_RANGE, "tenant-limit-range", name, {"spec": {"limits": []}}),
        (
            kinds.NETWORK_POLICY,
            "crownlabs-deny-ingress-traffic",
            name,
            {"spec": {"podSelector": {"matchLabels": {"a": "b"}}}},
        ),
        (kinds.ROLE_BINDING, "tenant-editor", name, {"subjects": [user(tenant.name), user("intruder")]}),
        (kinds.CLUSTER_ROLE, role, "", {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}),
        (kinds.CLUSTER_ROLE_BINDING, role, "", {"subjects": [user("intruder")]}),
    ]
    before = [lab.get(kind, item, namespace) for kind, item, namespace, _ in edits]
    for kind, item, namespace, patch in edits:
        lab.patch(kind, item, {**patch, "metadata": {"labels": {"team": "blue"}}}, namespace)
    lab.sync()
    for (kind, item, namespace, _), original in zip(edits, before, strict=True):
        now = lab.get(kind, item, namespace)
        assert (now[kind.owned[0]], kinds.uid_of(now)) == (original[kind.owned[0]], kinds.uid_of(original))
        assert now["metadata"]["labels"]["team"] == "blue"


def test_a_namespace_stripped_of_its_marks_is_repaired_in_place(lab, tenant):
    original = lab.namespace(tenant.sandbox.name)["metadata"]
    lab.patch(kinds.NAMESPACE, tenant.sandbox.name, {"metadata": {"labels": None, "annotations": None}})
    lab.sync()
    now = lab.namespace(tenant.sandbox.name)["metadata"]
    assert all(now[part] == original[part] for part in ("uid", "labels", "annotations"))


def test_a_binding_swapped_for_a_stronger_role_is_replaced(lab, tenant):
    name = tenant.sandbox.name
    lab.cluster.delete(kinds.ROLE_BINDING.path("sandbox-editor", name))
    stronger = kinds.ROLE_BINDING.new(
        "sandbox-editor", name, roleRef=role_ref("cluster-admin"), subjects=[user(tenant.name)]
    )
    lab.cluster.post(kinds.ROLE_BINDING.path(namespace=name), stronger)
    lab.sync()
    assert lab.get(kinds.ROLE_BINDING, "sandbox-editor", name)["roleRef"]["name"] == "tenant-portal-workloads"


def test_a_deleted_workspace_namespace_comes_back_with_its_managers(lab, tenant):
    name = tenant.memberships.get().workspace.namespace.name
    uid = kinds.uid_of(lab.namespace(name))
    lab.cluster.delete(kinds.NAMESPACE.path(name))
    lab.sync()
    assert lab.is_alive(name) and kinds.uid_of(lab.namespace(name)) != uid
    wait_until(lambda: lab.may(tenant.name, "create", "pods", name))
