"""Taking over a cluster from the CrownLabs operator."""

import pytest
from django.core.management import call_command

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, metadata
from core.kube.kinds import labels_of, uid_of
from core.sync import lifecycle
from core.sync.watcher import Watcher
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.factories import make_key, make_person, quota, unique
from tests.servers.lab import pod
from tests.servers.waiting import wait_until
from tests.takeover.layout import DRIVES, FINALIZER, TEMPLATE, P
from workspaces.manifests import WORKSPACE

pytestmark = pytest.mark.xdist_group("takeover")  # one control plane for all these files


def contents(site):
    """All of each child that students or CrownLabs' other components can notice."""
    children = [key for key in site.made if key[0] not in (TENANT, WORKSPACE)]
    found = {key: site.get(*key) for key in children}
    return {
        (key[0].name, *key[1:]): (
            {part: item.get(part) for part in ("spec", "rules", "roleRef", "subjects", "data")},
            {label: text for label, text in labels_of(item).items() if not metadata.is_ours(label)}
            | {metadata.MANAGED_BY: ""},
        )
        for key, item in found.items()
    }


def test_a_crownlabs_cluster_is_adopted_with_every_uid_unchanged_and_can_drop_its_layout_later(site, capsys):
    site.configure(crownlabs=True)
    course, key = site.old_workspace(unique("course")), make_key()
    ada = site.old_tenant(unique("ada.rossi"), {course: "user"}, createSandbox=True, publicKeys=[key])
    tom = site.old_tenant(unique("tom"), {course: "manager"}, days_away=30)
    home, sandbox = (f"{prefix}-{ada.replace('.', '-')}" for prefix in ("tenant", "sandbox"))
    site.make(TEMPLATE, TEMPLATE.new("lab", f"workspace-{course}"))
    before, writes = contents(site), site.cluster.portal_writes()

    call_command("plan")
    printed = capsys.readouterr().out
    for kind, name, namespace in site.made:
        assert kind is TEMPLATE or f"adopt {kind.name} {f'{namespace}/{name}'.lstrip('/')}" in printed
    assert f"release Tenant {ada}" in printed and "  delete " not in printed and "create Namespace" not in printed
    assert site.cluster.portal_writes() == writes and not Tenant.objects.exists() and not AuditEntry.objects.exists()

    site.converge()
    assert (site.lost(), site.still_held()) == (set(), set())
    done = [line.split()[1] for line in site.cluster.portal_writes()[len(writes) :] if line.endswith(" 200")]
    data = [kinds.NAMESPACE.path(home), kinds.NAMESPACE.path(sandbox), kinds.CLAIM.path(f"{home[7:]}-drive", DRIVES)]
    assert max(map(done.index, data)) < done.index(TENANT.path(ada))  # the finalizer goes last
    assert contents(site) == before
    ours = [line for line in site.cluster.portal_writes()[len(writes) :] if line.startswith(("create", "delete"))]
    assert all("sharedvolumes" in line or "/events/" in line for line in ours), ours
    cr = site.tenant(ada)
    assert (cr["status"]["ready"], cr["status"]["personalNamespace"]["name"]) == (True, home)
    assert (cr["spec"]["publicKeys"], labels_of(cr)[f"{P}workspace-{course}"]) == ([key], "user")
    assert site.tenant(tom)["status"]["personalNamespace"] == {"created": False}
    assert not site.may(ada, "create", "pods", home) and site.may(ada, "patch", "tenants", group=P[:-1], name=ada)

    kept = [site.leave_work(name) for name in (home, sandbox, f"workspace-{course}")]
    site.configure(crownlabs=False)
    site.converge()
    assert site.lost() == {
        "RoleBinding sandbox-editor",  # the role of a binding cannot be changed
        "RoleBinding crownlabs-view-templates",
        "RoleBinding crownlabs-manage-templates",
        f"ClusterRoleBinding crownlabs-manage-instances-{course}",
        f"ClusterRoleBinding crownlabs-manage-tenants-{course}",
    }
    assert all(is_there() for is_there in kept)
    assert_our_layout(site, ada, tom, course)

    site.configure(crownlabs=True)
    site.converge()
    assert all(is_there() for is_there in kept)
    assert {key: value for key, value in contents(site).items() if key in before} == before
    assert not site.get(kinds.LIMIT_RANGE, "tenant-limit-range", home)


def assert_our_layout(site, student, manager, course):
    home = Tenant.objects.get(name=student).personal.name
    wait_until(lambda: site.may(student, "create", "pods", home))
    wait_until(lambda: site.may(manager, "create", "templates", f"workspace-{course}", group=P[:-1]))
    wait_until(lambda: not site.may(student, "patch", "tenants", group=P[:-1], name=student))
    wait_until(lambda: not site.may(student, "create", "endpoints", home.replace("tenant", "sandbox")))
    wait_until(lambda: not site.group_may(f"workspace-{course}:manager", "list", "tenants"))
    assert not site.group_may(f"workspace-{course}:manager", "delete", "instances", home)
    privileged = pod("root", securityContext={"privileged": True})
    wait_until(lambda: "PodSecurity" in site.cluster.request("POST", kinds.POD.path("", home), privileged).text)
    assert site.get(kinds.LIMIT_RANGE, "tenant-limit-range", home)


def test_without_the_setting_adoption_is_in_place_too_and_a_foreground_deletion_destroys_nothing(
    site, capsys, monkeypatch
):
    monkeypatch.setattr("core.chunks.SIZE", 2)  # as on a large site, some are taken over before others are looked at
    site.configure(crownlabs=False)
    course = site.old_workspace(unique("course"))
    ada = site.old_tenant(unique("ada"), {course: "user"}, createSandbox=True)
    tom = site.old_tenant(unique("tom"), {course: "manager"})
    leaving = site.old_tenant(unique("leaving"))
    site.patch(TENANT, leaving, {"metadata": {"finalizers": [FINALIZER, "example.org/other"]}})
    site.cluster.delete(TENANT.path(leaving))  # while no operator runs
    make_person(tom)  # signs in, and gets a reconcile, before the watcher has come to him
    site.attempt()
    assert "yet to be taken over" in Tenant.objects.get(name=tom).last_error

    call_command("plan")
    printed = capsys.readouterr().out
    assert f"delete ClusterRoleBinding crownlabs-manage-tenants-{course}" in printed
    assert f"create LimitRange tenant-{ada}/tenant-limit-range" in printed
    assert f"adopt Tenant {leaving} (being deleted" in printed

    site.converge()
    assert site.still_held() == set()
    deleted = {
        line.split()[1] + " " + line.split()[2].rpartition("/")[2]
        for line in printed.splitlines()
        if "  delete " in line
    }
    assert site.lost() == {*deleted, f"Tenant {leaving}"}
    assert all("Role" in name for name in deleted)
    assert_our_layout(site, ada, tom, course)
    assert site.tenant(leaving)["metadata"]["finalizers"] == ["example.org/other"]
    site.patch(TENANT, leaving, {"metadata": {"finalizers": None}})

    for resource in (f"tenant/{ada}", f"workspace/{course}"):
        site.cluster.kubectl("delete", resource, "--cascade=foreground")
    site.converge()
    assert not any(name.startswith(("Namespace", "PersistentVolumeClaim", "Secret")) for name in site.lost())
    assert metadata.PURGE_AFTER in kinds.annotations_of(site.get(kinds.CLAIM, f"{leaving}-drive", DRIVES))
    lifecycle.restore(actor=SHELL, row=Tenant.objects.get(name=leaving))
    site.converge()
    assert site.tenant(leaving)["status"]["personalNamespace"] == {"created": True, "name": f"tenant-{leaving}"}


def test_only_what_the_operator_made_for_this_very_tenant_is_adopted(site):
    site.configure(crownlabs=True)
    stem, course = unique("a"), site.old_workspace(unique("course"))
    dashed = site.old_tenant(f"{stem}-b", {course: "user"}, served=False, createSandbox=True)
    dotted = site.old_tenant(f"{stem}.b", {course: "user"}, createSandbox=True)
    planted = {
        metadata.USERNAME: "rector",
        metadata.SUB: "rectors-sub",
        metadata.ACCOUNT: "created",
        metadata.SERIAL: "9",
    }
    bob = site.old_tenant(unique("bob"), annotations=planted)
    site.edit(bob, createSandbox=True)
    lookalike = kinds.NAMESPACE.new(f"sandbox-{bob}", labels={f"{P}managed-by": "tenant", f"{P}tenant": bob})
    unrelated = site.make(kinds.NAMESPACE, lookalike)
    invalid = site.old_tenant(unique("invalid"), quota=quota("-5"))
    staging = site.old_tenant(unique("staging"), days_away=30)
    site.patch(TENANT, staging, {"metadata": {"labels": {"test": "staging"}}})

    def only_the_refusal_is_left():
        site.sync()
        assert [line.partition(" (")[0] for line in site.plan()] == [f"refuse Tenant {invalid}"]
        return True

    wait_until(only_the_refusal_is_left)
    assert site.lost() == set()
    assert {name for name in site.still_held() if staging not in name} == set() and len(site.still_held()) == 4
    assert site.namespace(f"sandbox-{bob}") == unrelated
    rows = {row.name: row for row in Tenant.objects.all()}
    assert rows.keys() == {dashed, dotted, bob}
    assert (rows[bob].username, rows[bob].sub, rows[bob].sandbox.usable) == (bob, None, True)
    assert [record.name for record in rows[dotted].namespaces] == [f"tenant-{dashed}", f"sandbox-{dashed}"]
    assert all(site.tenant(name)["status"]["ready"] for name in rows)
    for name, other in ((dashed, dotted), (dotted, dashed)):
        wait_until(lambda name=name: site.may(name, "get", "tenants", group=P[:-1], name=name))
        assert not site.may(name, "get", "tenants", group=P[:-1], name=other)
        assert not site.may(name, "create", "instances", rows[other].personal.name, group=P[:-1])

    lifecycle.delete(actor=SHELL, row=rows[dashed])
    lifecycle.purge(actor=SHELL, row=rows[dashed])
    site.attempt()
    assert site.lost() == {f"Tenant {dashed}"}


def test_the_finalizer_stays_until_the_watcher_can_reach_the_drives(site, capsys):
    site.configure(crownlabs=False, drives=False)
    ada = site.old_tenant(unique("ada"))
    drive = uid_of(site.get(kinds.CLAIM, f"{ada}-drive", DRIVES))
    call_command("plan")
    assert "Set PORTAL_DRIVE_CLASS" in capsys.readouterr().out
    site.converge()
    assert site.still_held() == {f"Tenant {ada}", f"PersistentVolumeClaim {ada}-drive", "Secret mydrive-info"}
    assert any(event.startswith("FinalizerKept") for event in site.events(ada))

    site.configure(crownlabs=False)
    watcher = Watcher()
    watcher.start()
    try:
        wait_until(lambda: watcher.check() or site.still_held() == set())
    finally:
        watcher.stopping.set()
    assert uid_of(site.get(kinds.CLAIM, f"{ada}-drive", DRIVES)) == drive
