"""The time between the two operators, in either direction: nobody gains a right in it, and nobody loses one."""

import socket
from contextlib import contextmanager

import pytest

from core.audit.models import AuditEntry
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import annotations_of, labels_of
from core.sync import drift, watcher
from portal.webhook.configuration import VALIDATING
from tenants.manifests import TENANT
from tenants.models import Tenant
from tenants.reconciler import TenantReconciler
from tests.factories import make_person, make_tenant, quota, unique
from tests.servers.waiting import wait_until
from tests.takeover.layout import FINALIZER, P
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace

pytestmark = pytest.mark.xdist_group("takeover")  # one control plane for all these files


@contextmanager
def stopped_operators_webhook(site, tenant):
    def is_refused():
        path, patch = f"{TENANT.path(tenant)}?dryRun=All", {"metadata": {"labels": {"probe": "1"}}}
        answer = site.cluster.request("PATCH", path, patch, content_type="application/merge-patch+json")
        return "failed calling webhook" in answer.text

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        rule = {"apiGroups": [P[:-1]], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["tenants"]}
        hook = {"name": "tenants.example.org", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
        hook |= {"rules": [rule], "clientConfig": {"url": f"https://127.0.0.1:{deaf.getsockname()[1]}"}}
        site.cluster.post(VALIDATING.path(), VALIDATING.new("crownlabs", webhooks=[hook]))
        try:
            wait_until(is_refused)
            yield
        finally:
            site.cluster.delete(VALIDATING.path("crownlabs"))
            wait_until(lambda: not is_refused())


def may_write_self(site, name):
    return site.may(name, "patch", "tenants", group=P[:-1], name=name)


def test_the_right_to_write_tenants_ends_while_the_old_webhook_still_refuses_all(site):
    site.configure(crownlabs=False)
    course = site.old_workspace(unique("course"))
    ada = site.old_tenant(unique("ada"), {course: "manager"}, days_away=30)
    invalid = site.old_tenant(unique("invalid"), days_away=30, quota=quota("-5"))
    with stopped_operators_webhook(site, ada):
        site.look()
        site.look()  # tries the finalizer again
        wait_until(lambda: site.attempt() or not may_write_self(site, ada))
        wait_until(lambda: not may_write_self(site, invalid))
        wait_until(lambda: not site.group_may(f"workspace-{course}:manager", "patch", "tenants"))
    site.edit(invalid, quota=None)
    site.converge()
    assert site.still_held() == set() and all(site.tenant(name)["status"]["ready"] for name in (ada, invalid))
    assert AuditEntry.objects.filter(action="take over", name=ada).count() == 1


def test_no_annotation_from_before_the_takeover_is_believed(site):
    site.configure(crownlabs=True)
    planted = {metadata.SUB: "rectors-sub", metadata.ACCOUNT: "created", metadata.GITOPS: "workspaces,nonsense"}
    puppet = site.old_tenant(unique("puppet"), served=False, annotations=planted)
    early = site.old_tenant(
        unique("early"), served=False, annotations={metadata.SERIAL: "9", metadata.USERNAME: "rector"}
    )
    make_person(early)  # signs in, and gets a reconcile, before the watcher has come
    site.attempt()
    assert f"adopt Tenant {puppet} (from CrownLabs)" in site.plan()
    site.converge()
    assert Tenant.objects.get(name=early).username == early
    row = Tenant.objects.get(name=puppet)
    assert (row.sub, row.origin, row.gitops) == (None, Tenant.Origin.WANTED, None)
    assert not annotations_of(site.tenant(puppet)).keys() & {metadata.SUB, metadata.GITOPS}


def test_a_tenant_waits_for_its_workspaces_and_plan_names_one_that_will_not_come(site):
    site.configure(crownlabs=True)
    course, unlabelled = site.old_workspace(unique("course")), site.old_workspace(unique("other"))
    site.patch(WORKSPACE, unlabelled, {"metadata": {"labels": dict.fromkeys(site.labels)}})
    ada = site.old_tenant(unique("ada"), {course: "user", unlabelled: "user"}, served=False)
    (report,) = [line for line in site.plan() if line.startswith("report")]
    assert f"Tenant {ada} (loses the quota and rights of Workspace {unlabelled}, which lacks the label" in report

    owner = metadata.Owner("tenant", ada)
    assert drift.act(Client(), list(drift.inspect(drift.snapshot(Client()), [owner]))) == [owner]
    assert not Tenant.objects.exists()
    site.sync()
    assert labels_of(site.tenant(ada))[f"{P}workspace-{course}"] == "user"


def test_the_watcher_takes_over_a_few_at_a_time_and_other_work_goes_first(site, monkeypatch):
    site.configure(crownlabs=True)
    monkeypatch.setattr(watcher, "TAKEOVERS", 1)
    old = [site.old_tenant(unique("a"), served=False) for _ in range(2)]
    course = site.cluster.post(WORKSPACE.path(), site.workspace_file(unique("course")))
    new = site.cluster.post(TENANT.path(), site.tenant_file(unique("z")))
    looking = watcher.Watcher()
    looking.cache, looking._cache_watches = drift.snapshot(Client()), []
    looking._check_soon(drift.everyone(looking.cache), delay=0)
    looking.check()
    assert Workspace.objects.get().name == kinds.name_of(course)
    assert {row.name for row in Tenant.objects.all()} == {min(old), kinds.name_of(new)}
    looking.check()
    assert site.still_held() == set()


def test_after_the_way_back_the_portal_can_take_over_again(site):
    site.configure(crownlabs=True)
    ada = site.old_tenant(unique("ada"), {site.old_workspace(unique("course")): "user"})
    holds = {key: site.get(*key)["metadata"].get("ownerReferences") for key in site.made}
    site.converge()
    row = Tenant.objects.get(name=ada)
    for (kind, *key), owners in holds.items():
        metadata = {"ownerReferences": owners} if owners else {"finalizers": [FINALIZER]}
        site.cluster.patch(kind.path(*key), {"metadata": metadata})
    assert len(site.still_held()) > 10
    site.converge()
    assert (site.lost(), site.still_held()) == (set(), set())
    assert Tenant.objects.get(pk=row.pk).personal.uid == row.personal.uid


def test_settling_an_ordinary_tenant_costs_no_query(db, django_assert_num_queries):
    controller = TenantReconciler()
    row = controller.rows().get(pk=make_tenant("ada").pk)
    with django_assert_num_queries(0):
        controller.settle(row)
