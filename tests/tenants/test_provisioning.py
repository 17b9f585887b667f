"""From the portal to the cluster."""

import pytest

from core import names
from core.actor import SHELL
from core.kube import kinds, metadata
from core.sync import lifecycle
from tenants import sandbox, services
from tenants.accounts import sign_in
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tests.factories import actor_of, fresh, identity, make_key, make_person, make_tenant, make_workspace, quota, unique
from tests.servers.waiting import wait_until
from workspaces import services as workspaces
from workspaces.manifests import WORKSPACE


def entries(**roles):
    return [{"name": name, "role": role} for name, role in roles.items()]


def test_a_tenant_gets_a_cr_and_two_guarded_namespaces(lab):
    course, name, key = make_workspace(unique("course")).name, unique("ada."), make_key()
    fields = {"firstName": "Zoë Ann", "lastName": "李" + "x" * 70, "publicKeys": [key], "createSandbox": True}
    make_tenant(name, workspaces=entries(**{course: "user"}), **fields)
    lab.settle()

    cr, dashed = lab.tenant(name), name.replace(".", "-")
    assert cr["spec"] == {**fields, "email": f"{name}@example.org", "workspaces": entries(**{course: "user"})}
    assert cr["metadata"]["labels"] == {
        **lab.labels,
        "crownlabs.polito.it/first-name": "Zoe_Ann",
        "crownlabs.polito.it/last-name": "x" * 63,
        f"crownlabs.polito.it/workspace-{course}": "user",
    }
    assert cr["status"] == {
        "ready": True,
        "personalNamespace": {"created": True, "name": f"tenant-{dashed}"},
        "sandboxNamespace": {"created": True, "name": f"sandbox-{dashed}"},
        "failingWorkspaces": [],
        "subscriptions": {},
        "quota": {"cpu": 2, "memory": "4Gi", "instances": 1},
    }
    assert lab.get(WORKSPACE, course)["status"]["namespace"] == {"created": True, "name": f"workspace-{course}"}
    assert lab.get(WORKSPACE, course)["metadata"]["labels"]["crownlabs.polito.it/autoenroll"] == "immediate"
    for namespace in (f"tenant-{dashed}", f"sandbox-{dashed}", f"workspace-{course}"):
        metadata = lab.namespace(namespace)["metadata"]
        assert metadata["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
        assert "ownerReferences" not in metadata
        guards = (kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE, kinds.NETWORK_POLICY)
        assert [len(lab.get(kind, "", namespace)["items"]) for kind in guards] == [1, 1, 2]


def test_a_second_reconcile_writes_nothing(lab):
    course = make_workspace(unique("course"), quota=quota("1500m", "4.1Gi"))
    fields = {"workspaces": entries(**{course.name: "manager", "missing": "user"}), "publicKeys": [make_key()]}
    rows = [course, make_tenant(unique("ada"), createSandbox=True, **fields)]
    lab.settle()
    writes = wait_until(lambda: (seen := lab.cluster.portal_writes()) == lab.cluster.portal_writes() and seen)

    assert lab.plan() == []
    for row in rows:
        lifecycle.resync(actor=SHELL, row=row)
    lab.sync()
    assert lab.cluster.portal_writes() == writes


def test_the_quota_is_the_capped_sum_unless_overridden(lab, settings):
    settings.PORTAL_CAP_CPU, settings.PORTAL_CAP_MEMORY, settings.PORTAL_CAP_INSTANCES = "25", "40G", 5
    small = make_workspace(unique("small"), quota=quota("10", "15G", 2)).name
    large = make_workspace(unique("large"), "withApproval", quota=quota("20", "25G", 3)).name
    tenant = make_tenant(unique("ada"))

    def after(**changes):
        services.update(actor=SHELL, tenant=tenant, changes=changes)
        lab.settle()
        return lab.granted(tenant)

    assert after(workspaces=entries(**{small: "user", large: "candidate"})) == ("10", "15G", "2")
    assert after(workspaces=entries(**{small: "user", large: "user"})) == ("25", "40G", "5")
    assert lab.tenant(tenant.name)["status"]["quota"] == {"cpu": 25, "memory": "40G", "instances": 5}
    assert after(quota=quota("99", "1Ti", 0)) == ("99", "1Ti", "0")
    assert after(quota=None) == ("25", "40G", "5")
    assert "quota" not in lab.tenant(tenant.name)["spec"]
    assert after(workspaces=[]) == ("0", "0", "0")
    assert lab.tenant(tenant.name)["metadata"]["labels"][metadata.NO_WORKSPACES] == "true"


def test_a_workspaces_new_quota_reaches_all_its_members(lab):
    course = make_workspace(unique("course"))
    members = [make_person(unique("member"), {course.name: "user"}).tenant for _ in range(3)]
    lab.settle()
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota("3", "6Gi", 4)})
    lab.settle()
    assert {lab.granted(member) for member in members} == {("3", "6Gi", "4")}


def test_leaving_every_course_leaves_the_base_workspaces_quota(lab, settings):
    base = make_workspace(unique("base"), "", quota=quota("1", "1Gi", 1)).name
    settings.PORTAL_BASE_WORKSPACES = [base]
    tenant = make_tenant(unique("ada"), workspaces=entries(**{make_workspace(unique("course")).name: "user"}))
    services.update(actor=SHELL, tenant=tenant, changes={"workspaces": []})
    lab.settle()
    assert lab.granted(tenant) == ("1", "1Gi", "1")
    assert lab.tenant(tenant.name)["metadata"]["labels"][metadata.NO_WORKSPACES] == "true"


@pytest.mark.parametrize("order", [1, -1])
def test_failing_workspaces_block_nothing_else_and_heal(lab, order):
    course, ghost = make_workspace(unique("course")).name, unique("ghost")
    tenant = make_tenant(unique("ada"), workspaces=entries(**{ghost: "user", course: "user"})[::order])
    lab.settle()
    status = lab.tenant(tenant.name)["status"]
    assert (status["ready"], status["failingWorkspaces"], lab.granted(tenant)[0]) == (False, [ghost], "2")

    make_workspace(ghost)
    lab.settle()
    status = lab.tenant(tenant.name)["status"]
    assert (status["ready"], status["failingWorkspaces"], lab.granted(tenant)[0]) == (True, [], "4")


def test_awkward_usernames_each_get_a_namespace_of_their_own(lab):
    usernames = ["s100001", "s100002", "a.b", "a-b", "a_b", "_x", "x-", "_@example.org", "李雷", "a_x"]
    usernames += ["l" * 63 + "1", "l" * 63 + "2", "m" * 253, next(names.object_names("a_x"))]
    tenants = [make_person(username).tenant for username in usernames]
    lab.settle()

    assert len({tenant.personal.name for tenant in tenants}) == len(usernames)
    for tenant, username in zip(tenants, usernames, strict=True):
        cr = lab.tenant(tenant.name)
        assert cr["status"]["ready"]
        assert cr["metadata"]["annotations"][metadata.USERNAME] == username
        binding = lab.get(kinds.ROLE_BINDING, "tenant-editor", cr["status"]["personalNamespace"]["name"])
        assert [subject["name"] for subject in binding["subjects"]] == [username]


def test_the_subject_is_the_exact_username_and_follows_a_rename(lab, settings):
    settings.PORTAL_USERNAME_PREFIX = "oidc:"
    make_tenant("s123")
    tenant = make_person("S123").tenant
    lab.settle()
    assert lab.get(kinds.ROLE_BINDING, "tenant-editor", "tenant-s123")["subjects"][0]["name"] == "oidc:S123"

    sign_in.sign_in(identity("ada.rossi", sub=tenant.sub))
    lab.settle()
    assert (Tenant.objects.get().name, fresh(tenant).personal.name) == ("s123", "tenant-s123")
    wait_until(lambda: lab.may("oidc:ada.rossi", "create", "pods", "tenant-s123"))
    wait_until(lambda: not lab.may("oidc:S123", "create", "pods", "tenant-s123"))


def test_somebody_elses_namespace_is_never_touched(lab):
    name = unique("bob")
    theirs = lab.cluster.post("/api/v1/namespaces", {"metadata": {"name": f"sandbox-{name}"}})
    account = make_person(name, is_admin=True)
    lab.settle()
    sandbox.switch(actor=actor_of(account), tenant=account.tenant, on=True)
    lab.settle()
    assert lab.tenant(name)["status"]["sandboxNamespace"]["name"].startswith(f"sandbox-{name}-")

    lifecycle.delete(actor=SHELL, row=account.tenant)
    lifecycle.purge(actor=SHELL, row=account.tenant)
    lab.settle()
    assert lab.namespace(f"sandbox-{name}") == theirs
    assert lab.get(kinds.ROLE_BINDING, "", f"sandbox-{name}")["items"] == []


def test_managers_have_rights_in_their_workspace_alone_and_lose_them_at_once(lab):
    course, other = make_workspace(unique("cs.")), make_workspace(unique("other"))
    teacher = make_person(unique("teacher"), {course.name: "manager", other.name: "user"}).tenant
    lab.settle()
    wait_until(lambda: lab.may(teacher.name, "create", "pods", course.namespace.name))
    assert not lab.may(teacher.name, "create", "pods", other.namespace.name)
    assert not lab.may(teacher.name, "list", "tenants", group="crownlabs.polito.it")

    enrolment.set_role(actor=SHELL, tenant=teacher, workspace_name=course.name, role="user")
    lab.settle()
    wait_until(lambda: not lab.may(teacher.name, "create", "pods", course.namespace.name))


def test_the_portals_account_reads_no_secret_and_starts_no_pod(lab):
    account = "system:serviceaccount:portal-system:tenant-portal"
    assert lab.may(account, "create", "namespaces")
    assert not lab.may(account, "get", "secrets", "default")
    assert not lab.may(account, "create", "pods", "default")
    assert not lab.may(account, "escalate", "clusterroles", group=kinds.RBAC_GROUP)
    assert not lab.may(account, "bind", "clusterroles", group=kinds.RBAC_GROUP, name="cluster-admin")
