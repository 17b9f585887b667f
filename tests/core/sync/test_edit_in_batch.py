"""A batch gives up a row that someone has edited, so that the edit does not wait for the other rows."""

import itertools
import threading

import pytest

from core.actor import SHELL, Door
from core.audit.models import AuditEntry
from core.kube import kinds
from core.kube.client import Client
from core.pause import Pause
from core.sync import engine, leases
from core.sync.batch import Batch
from core.sync.leases import Lease
from portal.local.redis import Redis
from portal.local.state import StackFolder
from tenants import services
from tenants.models import Tenant
from tests.core.sync.test_batch import course_of, enrol
from tests.factories import fresh, quota

PATIENCE_SECONDS = 60


@pytest.fixture(scope="module")
def redis(server_folder):
    server = Redis(StackFolder(server_folder("redis")))
    server.process.start()
    yield server
    server.process.kill()


@pytest.fixture
def asking(redis, monkeypatch):
    """Only the asking goes through Redis. No worker listens, so the tests run the reconciles themselves."""
    client = leases._redis(redis.url)
    monkeypatch.setattr(leases, "_redis", lambda url: client)
    monkeypatch.setattr(leases, "_redis_pause", Pause())


def while_it_waits(patch, action):
    """A batch checks its lease while it waits for its threads, in the one thread that may use the test's database."""
    check, caller = Lease.check, threading.current_thread()

    def checked(lease):
        check(lease)
        if threading.current_thread() is caller and lease.token.startswith("batch"):
            action()

    patch.setattr(Lease, "check", checked)


def edit(tenant):
    services.update(
        actor=SHELL, tenant=tenant, changes={"quota": quota("7"), "email": f"new-{tenant.name}@example.org"}
    )


def overtake(patch, step, place):
    """In that step of a batch of two, the row in that place hangs until an edit of the other is synced.

    Returns the edited row, or None if a batch has fewer steps.
    """
    each, steps, edited, hanging, synced = Batch.each, itertools.count(), [], threading.Event(), threading.Event()

    def stalling(batch, items, work, *store):
        items = list(items)
        if len(items) < 2 or next(steps) != step:
            return each(batch, items, work, *store)
        edited.append(Tenant.objects.get(pk=items[1 - place].row.pk))

        def slow(item):
            if item is items[place]:
                hanging.set()
                assert synced.wait(PATIENCE_SECONDS)
            work(item)

        return each(batch, items, slow, *store)

    def as_a_person_and_a_worker_would():
        if hanging.is_set() and not synced.is_set():
            edit(edited[0])
            engine.reconcile("tenant", edited[0].pk)
            if not fresh(edited[0]).pending:
                synced.set()

    patch.setattr(Batch, "each", stalling)
    while_it_waits(patch, as_a_person_and_a_worker_would)
    assert engine.reconcile_batch()
    return edited[0] if edited else None


@pytest.mark.parametrize("place", [0, 1], ids=["before its turn", "after its turn"])
def test_an_edit_overtakes_its_batch_in_every_step(lab, realm, asking, settings, place):
    settings.PORTAL_SYNC_THREADS = 1
    course, _ = course_of(lab, 0)
    for step in itertools.count():
        members = enrol(course, 2)
        for member in members:
            Tenant.objects.filter(pk=member.pk).update(email=f"{member.name}@example.org", origin=Tenant.Origin.WANTED)
        with pytest.MonkeyPatch.context() as patch:
            edited = overtake(patch, step, place)
        for member in map(fresh, members):
            assert member.ready and not (member.pending or member.lease or member.last_error), step
            assert lab.granted(member)[0] == ("7" if member == edited else "2")
            assert member.origin == Tenant.Origin.CREATED and member.in_keycloak["roles"]
        if not edited:
            break
    assert step >= 7  # read, look up, create the account, write, converge, grant roles, report
    assert lab.plan() == [] and not AuditEntry.objects.filter(door=Door.CLUSTER).exists()


def test_a_row_is_given_up_between_two_requests_and_never_during_one(lab, asking, monkeypatch):
    course, _ = course_of(lab, 0)
    edited, other = enrol(course, 2)
    namespace = edited.personal.name
    create, rounds, hanging, answered = Client.create, [], threading.Event(), threading.Event()

    def slow(self, kind, item):
        created = create(self, kind, item)
        if kinds.name_of(item) == namespace:
            hanging.set()
            assert answered.wait(PATIENCE_SECONDS)
        return created

    def ask():
        if hanging.is_set() and not answered.is_set():
            edit(edited)
            engine.reconcile("tenant", edited.pk)
            rounds.append(fresh(edited).lease)
            if len(rounds) == 3:
                answered.set()

    monkeypatch.setattr(Client, "create", slow)
    while_it_waits(monkeypatch, ask)
    assert engine.reconcile_batch()
    assert all(token.startswith("batch") for token in rounds) and fresh(other).ready
    assert fresh(edited).personal.uid and not fresh(edited).last_error and not fresh(edited).attempts
    assert not lab.get(kinds.ROLE_BINDING, "", namespace)["items"]
    engine.reconcile("tenant", edited.pk)
    assert lab.granted(edited)[0] == "7" and lab.plan() == []


def test_without_redis_the_edit_follows_its_batch(lab, monkeypatch):
    course, _ = course_of(lab, 0)
    edited, _other = enrol(course, 2)

    def ask():
        edit(edited)
        engine.reconcile("tenant", edited.pk)

    while_it_waits(monkeypatch, ask)
    assert engine.reconcile_batch()
    assert fresh(edited).ready and fresh(edited).pending
    engine.reconcile("tenant", edited.pk)
    assert lab.granted(edited)[0] == "7"
