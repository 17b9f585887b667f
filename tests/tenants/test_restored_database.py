"""What a restored database finds out, and what must not look like a restore. `tests/system` has the real dumps."""

import io

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from core import tasks
from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, metadata
from core.kube.client import Client
from core.sync import brake, checkpoint, cr_sync, engine, lifecycle, restores
from core.sync.models import Checkpoint, Hold, SeenVersion
from core.text import timestamp
from portal.install import doctor
from portal.signin import emergency
from portal.signin.models import EmergencyLink
from portal.tokens import services as tokens
from teaching.services import join_links, members
from tenants import services
from tenants.enrolment import invitations
from tenants.enrolment.models import Block, Invitation, JoinLink, Profile
from tenants.keys import authorized_keys
from tenants.manifests import TENANT
from tenants.models import Account, Tenant
from tests.factories import fresh, make_key, make_person, make_tenant, make_workspace, unique
from tests.servers.waiting import wait_until
from tests.tenants.test_recovery import forgotten
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace


def sync(*flags):
    call_command("sync", *flags, stdout=(output := io.StringIO()))
    return output.getvalue()


@pytest.mark.parametrize("revoked", ["token", "link", "invitation"])
def test_a_revocation_that_changes_no_cr_is_noticed_once(lab, client, revoked):
    course, account = make_workspace(unique("course")), make_person(unique("ada"))
    token, secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="old")
    join_links.issue(actor=SHELL, workspace=course)
    invitations.invite(SHELL, course, [Profile("eve")], role="manager", notify=False)
    client.force_login(account)
    sync()
    assert client.get("/").status_code == 200
    with forgotten():
        if revoked == "token":
            tokens.revoke(actor=SHELL, token=token)
        elif revoked == "link":
            join_links.revoke(actor=SHELL, workspace=course)
        else:
            invitations.withdraw(actor=SHELL, workspace=course, ids=[Invitation.objects.get().pk])
        assert "older" not in sync()

    with pytest.raises(doctor.Failed, match="The database is older"):
        doctor._checkpoint()
    assert "The database is older than the cluster" in sync()
    assert not tokens.find(secret) and not JoinLink.objects.exists() and not Invitation.objects.exists()
    assert client.get("/").status_code == 302

    reissued = tokens.issue(actor=SHELL, account=Account.objects.get(pk=account.pk), name="new")[1]
    brake.release(actor=SHELL, action="purge")
    assert "older" not in sync() and tokens.find(reissued) and not brake.open_hold("purge")


def test_the_operators_word_ends_credentials_where_the_cluster_shows_nothing(lab):
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="old")[1]
    emergency.issue()
    assert brake.CREDENTIALS_ENDED in sync("--restored-database")
    assert not tokens.find(secret) and not EmergencyLink.objects.exists()


def test_blocks_that_were_made_or_lifted_since_the_backup_are_as_the_cluster_says(lab, client):
    course = make_workspace(unique("course"))
    forgiven, banned = (make_person(unique(name), {course.name: "user"}).tenant for name in ("forgiven", "banned"))
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="old")[1]
    members.change(actor=SHELL, workspace=course, action="remove", names=[forgiven.name], block=True)
    lab.settle()
    with forgotten():
        members.unblock(actor=SHELL, workspace=course, name=forgiven.name)
        members.change(actor=SHELL, workspace=course, action="remove", names=[banned.name], block=True)
        lab.settle()
    lab.sync()
    assert [block.tenant for block in Block.objects.all()] == [banned]
    assert not tokens.find(secret)  # by the CRs' serials: the checkpoint was never written

    client.force_login(make_person(unique("root"), is_admin=True))
    listed = client.get(reverse("admin:index")).text.partition("Put right after the restore")[2]
    assert f"tenant {forgiven.name}" in listed and f"tenant {banned.name}" in listed
    brake.release(actor=SHELL, action="purge")
    assert "Put right" not in client.get(reverse("admin:index")).text


def test_a_tenant_purged_since_the_backup_is_not_taken_for_one_that_the_cluster_has_lost(lab):
    tenant = make_tenant(unique("ada"))
    lab.settle()
    with forgotten():
        lifecycle.delete(actor=SHELL, row=tenant)
        lifecycle.purge(actor=SHELL, row=tenant)
        lab.settle()
    lifecycle.resync(actor=SHELL, row=tenant)  # the worst order: no drift check has looked yet
    lab.settle()
    assert fresh(tenant).deleted_at and lab.tenant(tenant.name) is None
    assert brake.CLUSTER_RESTORED not in Hold.objects.get().reason


def test_a_restore_takes_back_approvals_while_another_hold_is_open(db):
    tenant = make_tenant("ada")
    lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=tenant)
    brake.hold(Hold.Action.PURGE, "More than 20 purges fell due together.", [])
    brake.hold_after_restore()
    assert not fresh(tenant).purging
    lifecycle.restore(actor=SHELL, row=tenant)
    brake.review_purges()
    assert brake.open_hold("purge").reason == brake.RESTORED


def test_an_upgrade_or_a_deleted_checkpoint_is_no_restore(lab, settings):
    course = make_workspace(unique("course"))
    blocked = make_person(unique("ada"), {course.name: "user"}).tenant
    members.change(actor=SHELL, workspace=course, action="remove", names=[blocked.name], block=True)
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="kept")[1]
    sync()
    path = kinds.CONFIG_MAP.path(checkpoint.name(), settings.PORTAL_TOKEN_NAMESPACE)
    assert lab.cluster.delete(path)
    sync()
    assert lab.cluster.delete(path)

    lab.patch(TENANT, blocked.name, {"metadata": {"annotations": {metadata.BLOCKED_FROM: None}}})
    for model in (Checkpoint, SeenVersion):
        model.objects.all().delete()
    sync()
    assert tokens.find(secret) and not Hold.objects.exists() and lab.plan() == []
    assert kinds.annotations_of(lab.tenant(blocked.name))[metadata.BLOCKED_FROM] == f'["{course.name}"]'


def test_deleting_a_cr_with_its_namespace_or_applying_a_purged_ones_file_ends_nothing_else(lab):
    tenant = make_tenant(unique("ada"))
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="kept")[1]
    lab.settle()
    cr = lab.tenant(tenant.name)
    lab.cluster.delete(TENANT.path(tenant.name))
    lab.cluster.delete(kinds.NAMESPACE.path(tenant.personal.name))
    wait_until(lambda: lab.namespace(tenant.personal.name) is None)
    lab.sync()
    assert fresh(tenant).deleted_at and not Hold.objects.exists()

    lifecycle.purge(actor=SHELL, row=tenant)
    lab.settle()
    lab.apply(lab.tenant_file(tenant.name, kinds.annotations_of(cr), **cr["spec"]))
    lab.sync()
    assert Tenant.objects.get().active and tokens.find(secret)


def test_a_workspace_that_was_deleted_with_its_namespace_while_nobody_watched_stays_deleted(lab):
    course = make_workspace(unique("course"))
    sync()
    lab.cluster.delete(WORKSPACE.path(course.name))
    lab.cluster.delete(kinds.NAMESPACE.path(course.namespace.name))
    wait_until(lambda: lab.namespace(course.namespace.name) is None)
    sync()
    assert Workspace.objects.get().deleted_at and not Hold.objects.exists()


def test_provisioning_leaves_the_checkpoint_to_the_sweep(lab, settings):
    path = kinds.CONFIG_MAP.path(checkpoint.name(), settings.PORTAL_TOKEN_NAMESPACE)
    make_tenant(unique("ada"))
    lab.settle()
    assert lab.cluster.get(path) is None
    assert [checkpoint.take_turn(), checkpoint.take_turn()] == [True, False]
    tasks.publish_checkpoint()
    assert lab.cluster.get(path)["data"] == {"serial": str(Checkpoint.load().confirmed)}


def test_a_site_that_has_not_applied_the_new_manifests_works_on_and_is_told(lab, settings):
    role = (kinds.ROLE, metadata.MANAGER)
    rules = lab.get(*role, settings.PORTAL_TOKEN_NAMESPACE)["rules"]

    def grant(rules, *, readable):
        lab.patch(*role, {"rules": rules}, settings.PORTAL_TOKEN_NAMESPACE)
        wait_until(lambda: checkpoint.compare(Client()) == readable)

    try:
        grant([rule for rule in rules if rule["resources"] != ["configmaps"]], readable=False)
        tenant = make_tenant(unique("ada"))
        sync()
        with forgotten():
            lifecycle.delete(actor=SHELL, row=tenant)
            lifecycle.purge(actor=SHELL, row=tenant)
            lab.settle()
            assert not Tenant.objects.exists()
        sync()
        assert fresh(tenant).deleted_at  # on doubt
        told = next(result for result in doctor.examine() if result.name == "Checkpoint")
        assert told.verdict == "FAILED" and "can miss a restore" in told.detail and "manifests" in told.fix
    finally:
        grant(rules, readable=True)


def test_a_worker_that_stalls_with_an_old_copy_of_a_cr_finds_no_restore(lab, monkeypatch):
    tenant, real = make_tenant(unique("ada")), cr_sync.sync
    lab.settle()

    def stalled(*arguments):
        monkeypatch.setattr(cr_sync, "sync", real)
        Tenant.objects.update(lease_until=None)
        lab.edit(tenant.name, lastName="Rossi")
        engine.reconcile("tenant", tenant.pk)
        real(*arguments)

    monkeypatch.setattr(cr_sync, "sync", stalled)
    lifecycle.resync(actor=SHELL, row=tenant)
    lab.settle()
    assert fresh(tenant).last_name == "Rossi" and not Hold.objects.exists()


def test_a_serial_from_another_portal_ends_no_credentials(lab, settings):
    pasted, moved = (make_tenant(unique(name)) for name in ("pasted", "moved"))
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="kept")[1]
    sync()
    lab.apply(lab.tenant_file(pasted.name, {metadata.SERIAL: str(fresh(pasted).serial + 1000)}, lastName="Staged"))
    sync()
    assert fresh(pasted).last_name == "Staged" and tokens.find(secret)

    ours, theirs = settings.PORTAL_SELECTOR, unique("other")
    lab.patch(TENANT, moved.name, {"metadata": {"labels": {"test": theirs}}})
    with forgotten():
        settings.PORTAL_SELECTOR = f"test={theirs}"
        services.update(actor=SHELL, tenant=moved, changes={"lastName": "Moved"})
        lab.settle()
    settings.PORTAL_SELECTOR = ours
    lab.patch(TENANT, moved.name, {"metadata": {"labels": lab.labels}})
    sync()
    assert fresh(moved).last_name == "Moved" and tokens.find(secret)


def test_a_cr_that_is_read_back_after_the_release_does_not_end_reissued_credentials(lab):
    tenant = make_tenant(unique("ada"))
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="old")[1]
    sync()
    with forgotten():
        services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Rossi"})
        sync()
    tasks.publish_checkpoint()
    assert not tokens.find(secret)  # though nothing but an edit is known to be lost

    brake.release(actor=SHELL, action="purge")
    reissued = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="new")[1]
    sync()
    assert fresh(tenant).last_name == "Rossi" and tokens.find(reissued)


def test_a_checkpoint_that_was_made_after_the_restore_does_not_hide_it(lab):
    tenant = make_tenant(unique("ada"))
    secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="old")[1]
    lab.settle()
    with forgotten():  # as under release 0.1, which wrote no checkpoint
        services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Rossi"})
        lab.settle()
    written = timestamp(timezone.now())
    wait_until(lambda: timestamp(timezone.now()) > written)  # the API server's dates have whole seconds
    tasks.publish_checkpoint()
    assert tokens.find(secret)
    sync()
    assert not tokens.find(secret)


def test_a_tenant_deleted_since_the_backup_gets_nothing_back_until_it_is_resumed(lab):
    course = make_workspace(unique("course"))
    tenant = make_tenant(unique("ada"), publicKeys=[make_key()], workspaces=[{"name": course.name, "role": "manager"}])
    sync()
    with forgotten():
        services.update(actor=SHELL, tenant=tenant, changes={"publicKeys": [], "workspaces": []})
        lifecycle.delete(actor=SHELL, row=tenant)
        sync()
    lifecycle.resync(actor=SHELL, row=tenant)  # the worst order: no drift check has looked yet
    lab.settle()

    lifecycle.restore(actor=SHELL, row=tenant)
    lab.settle()
    assert not authorized_keys.served(actor=SHELL)
    assert not lab.may(tenant.username, "get", "pods", course.namespace.name)
    assert "keys, roles and blocks" in fresh(tenant).suspended_for
    assert AuditEntry.objects.filter(action=restores.ACTION, name=tenant.name).exists()
    services.resume(actor=SHELL, tenant=tenant)
    assert tenant.name in authorized_keys.served(actor=SHELL)


@pytest.mark.parametrize(("request_name", "when"), [("get", "before"), ("get", "after"), ("patch", "before")])
def test_workers_that_publish_at_the_same_time_find_no_restore(lab, monkeypatch, request_name, when):
    secret, real = (
        tokens.issue(actor=SHELL, account=tokens.operator_account(), name="kept")[1],
        getattr(Client, request_name),
    )

    def revoke_and_publish():
        restores.note_revocation()
        checkpoint.publish(Client())

    def overtaken(*arguments):
        monkeypatch.setattr(Client, request_name, real)
        if when == "before":
            revoke_and_publish()
        answer = real(*arguments)
        if when == "after":
            revoke_and_publish()
        return answer

    revoke_and_publish()
    monkeypatch.setattr(Client, request_name, overtaken)
    revoke_and_publish()
    checkpoint.compare(Client())
    assert tokens.find(secret) and not Hold.objects.exists() and not Checkpoint.load().set_back_at


def test_a_hold_that_lists_nothing_shows_no_count(db, client):
    brake.hold_after_restore()
    client.force_login(make_person("root", is_admin=True))
    shown = client.get(reverse("admin:index")).text.partition("The brake holds purges")[2].partition("</section>")[0]
    assert "No purge is waiting yet" in shown and "pill" not in shown
