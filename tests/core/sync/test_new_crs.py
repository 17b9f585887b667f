"""CRs that someone has just applied: the watcher's short way, and everything that must not take it."""

from collections import Counter

import pytest
from django.db import connection, transaction
from django.forms.models import model_to_dict
from django.test.utils import CaptureQueriesContext

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, metadata, own_writes
from core.kube.client import Client
from core.kube.kinds import name_of
from core.sync import cr_adoption, drift, engine, lifecycle, restores, watcher
from core.sync.models import Hold, IssuedSpec, ManagedNamespace
from tenants import services
from tenants.manifests import TENANT
from tenants.models import Tenant
from tenants.reconciler import TenantReconciler
from tests.core.sync.test_batch import requests_of
from tests.factories import fresh, make_key, make_tenant, make_workspace, quota, unique
from tests.servers.waiting import wait_until
from workspaces.manifests import WORKSPACE


@pytest.fixture
def looking(lab):
    """A watcher that sees only the events that the test hands it."""
    made = watcher.Watcher()
    made._cache_watches = []
    return made


@pytest.fixture
def course(lab):
    made = make_workspace(unique("course"))
    lab.settle()
    return made


def post(lab, looking, name=None, annotations=None, **spec):
    cr = lab.cluster.post(TENANT.path(), lab.tenant_file(name or unique("new"), annotations, **spec))
    looking.see(TENANT, cr, deleted=False)
    return name_of(cr)


def member_of(course, role="user"):
    return [{"name": course.name, "role": role}]


def test_one_new_cr_starts_a_round_and_goes_ahead_of_bulk_work(lab, looking):
    name = post(lab, looking)
    assert looking._arrived.is_set()
    looking.check()
    assert Tenant.objects.get(name=name).urgent
    lab.settle()
    assert lab.tenant(name)["status"]["ready"] and lab.plan() == []


def test_a_rush_is_bulk_work_of_the_same_queries_and_one_read_for_each(lab, looking, course, monkeypatch):
    sent, counts, now = requests_of(monkeypatch), [], "2024-01-02T03:04:05Z"
    for count in (watcher.RUSH, watcher.RUSH + 3):
        names = [post(lab, looking, workspaces=member_of(course), lastLogin=now) for _ in range(count)]
        sent.clear()
        with CaptureQueriesContext(connection) as queries:
            looking.check()
            assert engine.reconcile_batch()
        counts.append(len(queries))
        assert Counter(method for method, _ in sent) == {"GET": 1 + count, "PATCH": 2 * count, "POST": 9 * count}
        assert all(lab.tenant(name)["status"]["ready"] for name in names)
    assert counts[0] == counts[1]
    assert lab.plan() == []


def test_many_that_take_the_long_way_are_bulk_work_too(lab, looking, monkeypatch):
    monkeypatch.setattr(drift, "FEW", 1)
    for _ in range(2):
        post(lab, looking, annotations={metadata.SERIAL: "7"})
    assert not looking._arrived.is_set()
    looking._to_check = dict.fromkeys(looking._to_check, 0)
    looking.check()
    assert [(row.serial, bool(row.due_at), row.urgent) for row in Tenant.objects.all()] == [(7, True, False)] * 2


@pytest.mark.parametrize("crownlabs", [False, True])
def test_the_short_way_makes_the_rows_that_the_long_way_makes(db, settings, crownlabs):
    settings.PORTAL_BASE_WORKSPACES = ["base"]
    settings.PORTAL_CROWNLABS, settings.PORTAL_KEEP_ALIVE_SECONDS = crownlabs, 3600
    key, reconciler = make_key(), TenantReconciler()
    entries = [{"name": "b", "role": "manager"}, {"name": "a", "role": "candidate"}]
    files = [
        ({}, {}),
        ({}, {"workspaces": entries, "publicKeys": [key, "rubbish"], "createSandbox": True}),
        ({}, {"workspaces": [{"name": "base", "role": "manager"}, *entries[::-1]], "publicKeys": [key]}),
        ({metadata.USERNAME: "Ada@Example"}, {"quota": quota("3"), "lastLogin": "2024-01-02T03:04:05Z"}),
        ({metadata.GITOPS: "workspaces"}, {"workspaces": entries, "personalWorkspace": quota("1")}),
    ]
    profile = {"firstName": "Test", "lastName": "Person", "email": "test@example.org"}
    crs = [TENANT.new(f"t{n}", annotations=notes, spec=profile | spec) for n, (notes, spec) in enumerate(files)]
    for cr in crs:
        cr["metadata"]["uid"] = f"uid-{name_of(cr)}"
    varying = ["id", "personal", "sandbox", "generation", "created_at", "active_at", "due_at", "pending_since"]

    def outcome(adopt):
        with transaction.atomic():
            adopt()
            rows = list(reconciler.rows())
            found = {
                "rows": [model_to_dict(row, exclude=varying) for row in rows],
                "away": [row.is_away() for row in rows],
                "due": [bool(row.due_at) for row in rows],
                "entries": [list(reconciler.spec(row)["workspaces"].items()) for row in rows],
                "keys": [[(key.line, key.problem) for key in row.keys.all()] for row in rows],
                "namespaces": sorted(ManagedNamespace.objects.values_list("name", "owner_name", "enforced")),
                "bases": list(IssuedSpec.objects.order_by("owner").values_list("owner", "serial", "spec")),
                # The profile is part of `create`, where the long way has an `update` for it.
                "audit": sorted(AuditEntry.objects.exclude(action="update").values_list("name", "action", "actor")),
            }
            transaction.set_rollback(True)
        return found

    short = outcome(lambda: cr_adoption.adopt_new(reconciler, crs, "crd"))
    assert short == outcome(lambda: [cr_adoption.add_row(reconciler, cr, "crd") for cr in crs])
    assert short["due"] == [True] * len(crs) and all(map(cr_adoption.looks_new, crs))


def test_bad_crs_are_refused_one_by_one_and_hold_up_nobody(lab, looking):
    taken, shared = make_tenant(unique("taken")), unique("shared")
    good = [post(lab, looking), post(lab, looking, unique("a"), {metadata.USERNAME: shared})]
    bad = {
        post(lab, looking, annotations={metadata.USERNAME: taken.username.upper()}): "belongs to",
        post(lab, looking, unique("b"), {metadata.USERNAME: shared}): "belongs to",
        post(lab, looking, annotations={metadata.USERNAME: "system:admin"}): "reserved",
        post(lab, looking, annotations={metadata.GITOPS: "colour"}): "is not one of",
    }
    looking.check()
    assert set(Tenant.objects.values_list("name", flat=True)) == {taken.name, *good}
    for name, reason in bad.items():
        assert lab.tenant(name)["status"]["ready"] is False and reason in " ".join(lab.events(name))


def test_an_unexpected_error_sends_all_the_long_way(lab, looking, monkeypatch):
    monkeypatch.setattr(TenantReconciler, "adopt_many", lambda *_: 1 / 0)
    names = {post(lab, looking) for _ in range(2)}
    looking.check()
    assert set(Tenant.objects.values_list("name", flat=True)) == names


def test_a_workspace_that_comes_in_the_same_round_is_adopted_first(lab, looking):
    name = unique("course")
    post(lab, looking, workspaces=[{"name": name, "role": "user"}])
    looking.see(WORKSPACE, lab.cluster.post(WORKSPACE.path(), lab.workspace_file(name)), deleted=False)
    looking.check()
    created = AuditEntry.objects.filter(action="create").order_by("id")
    assert [entry.kind for entry in created] == ["workspace", "tenant"]


def test_nothing_is_granted_on_the_word_of_a_cache_that_lags(lab, looking, course):
    edited, deleted = (post(lab, looking, workspaces=member_of(course, "manager")) for _ in range(2))
    lab.edit(edited, workspaces=member_of(course))
    lab.cluster.delete(TENANT.path(deleted))
    looking.check()
    lab.settle()
    assert [entry.role for entry in Tenant.objects.get(name=edited).memberships.all()] == ["user"]
    assert Tenant.objects.get(name=deleted).deleted_at and not lab.tenant(deleted)
    assert not lab.namespace(f"tenant-{deleted}")
    assert not any(lab.get(kinds.ROLE_BINDING, f"manager-{name}", course.namespace.name) for name in (edited, deleted))


def test_a_cached_cr_of_someone_purged_since_is_neither_adopted_nor_taken_for_a_restore(lab, looking):
    name = post(lab, looking)
    lab.look()
    row = Tenant.objects.get(name=name)
    lifecycle.delete(actor=SHELL, row=row)
    lifecycle.purge(actor=SHELL, row=row)
    lab.settle()
    looking.check()
    assert not Tenant.objects.exists() and not Hold.objects.exists()
    assert not AuditEntry.objects.filter(action=restores.ACTION).exists()


def test_an_edit_in_the_portal_before_the_first_reconcile_is_kept_unless_a_file_owns_it(lab, looking):
    free, owned = post(lab, looking), post(lab, looking, annotations={metadata.GITOPS: "lastName"})
    looking.check()
    services.update(actor=SHELL, tenant=Tenant.objects.get(name=free), changes={"lastName": "Rossi"})
    Tenant.objects.filter(name=owned).update(last_name="Rossi")
    lab.settle()
    assert [lab.tenant(name)["spec"]["lastName"] for name in (free, owned)] == ["Rossi", "Person"]


def test_a_bare_file_applied_after_the_database_was_lost_finds_its_old_objects(lab, looking, course):
    old = make_tenant(unique("old"), workspaces=member_of(course, "manager"))
    lab.settle()
    work, binding = lab.leave_work(old.personal.name), (f"manager-{old.name}", course.namespace.name)
    assert lab.get(kinds.ROLE_BINDING, *binding)
    Tenant.objects.all().delete()
    ManagedNamespace.objects.filter(owner_kind="tenant").delete()
    lab.cluster.delete(TENANT.path(old.name))

    post(lab, looking, old.name)
    looking.check()
    lab.settle()
    assert work() and Tenant.objects.get().personal.name == old.personal.name
    assert not lab.get(kinds.ROLE_BINDING, *binding)


def test_a_right_left_from_a_lost_database_is_revoked_though_no_conflict_shows_it(lab, looking, course):
    name = unique("old")
    owner = metadata.Owner("tenant", name)
    left = kinds.ROLE_BINDING.new(
        f"manager-{name}",
        course.namespace.name,
        labels=owner.labels,
        annotations=owner.annotations,
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
    )
    lab.cluster.post(kinds.ROLE_BINDING.path(namespace=course.namespace.name), left)
    looking.cache = drift.snapshot(Client())
    post(lab, looking, name)
    looking.check()
    lab.settle()
    looking.cache = drift.snapshot(Client())
    row = Tenant.objects.get(name=name)
    wait_until(lambda: looking.check() or fresh(row).pending)
    lab.settle()
    assert not lab.get(kinds.ROLE_BINDING, f"manager-{name}", course.namespace.name)


def test_our_writes_to_an_applied_cr_cost_no_dry_run_and_everyone_elses_do(lab, looking, course):
    name = post(lab, looking, workspaces=member_of(course))
    looking.check()

    def is_noticed(change):
        change()
        looking._to_check.clear()
        looking.see(TENANT, lab.tenant(name), deleted=False)
        return bool(looking._to_check)

    def label(key, value):
        return lambda: lab.patch(TENANT, name, {"metadata": {"labels": {key: value}}})

    assert not is_noticed(lab.settle)
    assert is_noticed(label(metadata.WORKSPACE_ROLE + "other", "manager"))
    assert is_noticed(label(metadata.WORKSPACE_ROLE + course.name, "manager"))
    assert is_noticed(label(metadata.FIRST_NAME, None))
    assert is_noticed(lambda: lab.cluster.patch(TENANT.path(name) + "/status", {"status": {"ready": False}}))
    assert is_noticed(lambda: lab.edit(name, lastName="Rossi"))


@pytest.mark.parametrize(
    ("limit", "before", "is_noticed"), [("5", {}, False), ("5", {"pods": "1"}, True), ("0", {}, True)]
)
def test_under_a_keep_alive_only_a_new_quotas_first_count_costs_no_dry_run(settings, limit, before, is_noticed):
    settings.PORTAL_KEEP_ALIVE_SECONDS = 3600
    previous, item = (
        kinds.RESOURCE_QUOTA.new("quota", "tenant-ada", spec={"hard": {"pods": limit}}, status={"used": used})
        for used in (before, {"pods": "0"})
    )
    assert own_writes.is_own_write({metadata.MANAGER}, previous, item) != is_noticed
