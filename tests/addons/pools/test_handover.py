"""Claims that do not wait for the cluster, and hand-overs that break off."""

import sys
import uuid
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from addons.pools import kinds
from addons.pools.models import Claim, Pool, Server
from addons.pools.reconciler import bookkeeping
from addons.pools.services import claims, handover
from core.actor import SHELL
from core.errors import Fault, Forbidden
from core.kube.client import Client
from core.kube.kinds import POD, annotations_of, labels_of
from core.kube.rest import KubeError
from core.sync import engine, queue
from tenants.keys import services as keys
from tests.addons.pools.factories import make_server, template
from tests.api import api_as
from tests.factories import actor_of, make_key, make_person
from tests.pages import text_of

START = "/servers/start/physics/shell/"


def start(account, pool, **more):
    return claims.claim(actor=actor_of(account), pool=pool, wait=False, **more)


def test_the_answer_comes_first_and_the_cluster_follows(course):
    ada = course.person()
    key = keys.add(actor=SHELL, tenant=ada.tenant, key=make_key())
    course.open(standingBy=2, max=2, template=template(args=["$(SERVER_PASSWORD)"]))
    course.warm()
    api, address = api_as(ada), f"workspaces/{course.workspace.name}/pools/shell/claims/"
    first = api.post(address, json={"wait": False}).json()
    assert (first["state"], first["password"], course.named("Active")) == ("starting", None, [])
    assert api.post(address, json={"wait": False}).json() == first

    course.lab.settle()
    later = api.get(f"claims/{first['id']}/").json()
    assert later["password"] and later == first | {"state": "ready", "password": later["password"]}
    pods = course.all(POD)
    claimed = annotations_of(pods.pop(first["server"]))
    assert key.blob in claimed[kinds.AUTHORIZED_KEYS] and claimed["karpenter.sh/do-not-disrupt"] == "true"
    assert [kinds.DO_NOT_DISRUPT in annotations_of(pod) for pod in pods.values()] == [False]
    assert annotations_of(course.get(kinds.SERVER, first["server"]))[kinds.HOLDER] == ada.tenant.name
    assert course.lab.granted(ada.tenant)[2] == "5"

    # One that an earlier version handed over gets the annotation too.
    course.lab.patch(
        POD, first["server"], {"metadata": {"annotations": {kinds.DO_NOT_DISRUPT: None}}}, course.namespace
    )
    course.sync()
    assert kinds.DO_NOT_DISRUPT in annotations_of(course.get(POD, first["server"]))

    # Whoever asks again and waits needs no worker.
    bob = api_as(course.person())
    second = bob.post(address, json={"wait": False}).json()
    assert bob.post(address, json={}).json().items() >= {"id": second["id"], "state": "ready"}.items()
    assert kinds.CLAIMED in labels_of(course.get(POD, second["server"]))


def test_a_server_that_is_gone_or_taken_is_replaced_and_without_another_the_claim_ends(course):
    ada, bob = course.person(), course.person()
    course.open(standingBy=4, max=4)
    course.warm()
    gone, taken, also_gone, good = course.pool.servers.values_list("name", flat=True)
    adas = start(ada, course.pool)
    for name in (gone, also_gone):
        course.cluster.delete(POD.path(name, course.namespace))
    theirs = {"state": "Active", "sessionID": str(uuid.uuid4())}  # as a restored database would find it
    course.cluster.patch(kinds.SERVER.path(taken, course.namespace) + "/status", {"status": theirs})
    bobs = start(bob, course.pool)
    # A reconcile has seen that since, so the row's version is the current one.
    version = course.get(kinds.SERVER, taken)["metadata"]["resourceVersion"]
    course.pool.servers.filter(name=taken).update(state="Active", version=version)

    course.lab.settle()
    course.sync()
    adas, bobs = Claim.objects.filter(pk__in=[adas.pk, bobs.pk])
    assert (bobs.state, bobs.server_name, adas.ending) == ("ready", good, "failed")
    assert sorted(course.named("Active")) == sorted([good, taken])
    assert course.get(kinds.SERVER, taken)["status"]["sessionID"] == theirs["sessionID"]
    assert course.lab.granted(ada.tenant)[2] == "6"


def test_a_pod_that_only_has_the_name_gets_no_keys_and_the_claim_moves_on(course):
    ada = course.person()
    course.open(standingBy=2, max=2)
    course.warm()
    first, second = course.pool.servers.values_list("name", flat=True)
    course.pool.servers.filter(name=first).update(pod_uid=str(uuid.uuid4()))
    assert claims.claim(actor=actor_of(ada), pool=course.pool).server_name == second
    assert kinds.CLAIMED not in labels_of(course.get(POD, first))


def test_a_sites_policy_that_refuses_claimed_pods_is_named_and_does_not_use_up_the_pool(course, wait_until):
    ada = course.person()
    course.open(standingBy=3, max=3)
    course.warm()
    group, name = "admissionregistration.k8s.io/v1", course.namespace
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods"]}
    allowed = f"request.namespace != '{name}' || !('{kinds.DO_NOT_DISRUPT}' in object.metadata.annotations)"
    specs = {
        ("ValidatingAdmissionPolicy", "validatingadmissionpolicies"): {
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": allowed, "message": "Nodes must be free to go."}],
        },
        ("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"): {
            "policyName": name,
            "validationActions": ["Deny"],
        },
    }

    def is_refused():
        patch = {"metadata": {"annotations": {kinds.DO_NOT_DISRUPT: "true"}}}
        try:
            Client().request("PATCH", POD.path(course.pool.servers.first().name, name), patch, {"dryRun": "All"})
        except KubeError as error:
            return error.status == 422
        return False

    for (kind, plural), spec in specs.items():
        item = {"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec}
        course.cluster.post(f"/apis/{group}/{plural}", item)
    try:
        wait_until(is_refused)
        start(ada, course.pool)
        engine.reconcile("pool", course.pool.pk)
        assert "Nodes must be free to go." in course.pool.last_error
        assert Claim.objects.get().state == "starting" and course.states() == (0, 0, 2, 1)
        with pytest.raises(Fault, match="Nodes must be free"):
            claims.claim(actor=actor_of(ada), pool=course.pool)
    finally:
        for _kind, plural in specs:
            course.cluster.delete(f"/apis/{group}/{plural}/{name}")


@pytest.mark.parametrize("spare", [True, False])
def test_a_server_that_is_lost_just_after_the_writes_leaves_no_claim_without_one(pool, student, spare):
    make_server(pool)
    written = handover.Handover(start(student, pool), "", activated=True, done=True)
    bookkeeping.settle(Pool.objects.get(), [], closed=False, growing=False)  # a reconcile that finds it gone
    assert not Server.objects.exists()
    other = make_server(pool) if spare else None
    handover.conclude(pool, [written])
    claim = Claim.objects.get()
    assert (claim.state, claim.server, claim.tenant.servers_held) == ("starting" if spare else "ended", other, spare)


def test_a_process_that_dies_at_any_point_loses_and_leaks_nothing(course):
    people = [course.person() for _ in range(4)]
    for account in people:
        keys.add(actor=SHELL, tenant=account.tenant, key=make_key())
    course.open(standingBy=4, max=4)
    course.warm()
    untouched, activated, written, released = (start(account, course.pool) for account in people)
    path = kinds.SERVER.path(activated.server_name, course.namespace)
    course.cluster.patch(path + "/status", {"status": handover.activation(activated)})
    claims.release(actor=SHELL, claim=released)
    for claim in (written, released):
        handover.Handover(claim, handover.keys_of(claim)).write(Client(), course.namespace)

    course.lab.settle()
    pods = course.all(POD)
    assert released.server_name not in pods
    holders = {name: annotations_of(pod).get(kinds.AUTHORIZED_KEYS, "").split()[2:] for name, pod in pods.items()}
    kept = (untouched, activated, written)
    assert {name: who for name, who in holders.items() if who} == {one.server_name: [one.tenant.name] for one in kept}
    assert [claim.state for claim in Claim.objects.all()] == ["ready", "ready", "ready", "ended"]


def test_a_request_that_died_while_it_waited_is_finished_by_a_worker(course, monkeypatch):
    ada = course.person()
    course.open(standingBy=1, max=1)
    course.warm()
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(handover.Handover, "write", lambda *_: sys.exit())
        claims.claim(actor=actor_of(ada), pool=course.pool)
    Claim.objects.update(hand_over_at=F("hand_over_at") - claims.HEAD_START)
    course.sync()
    assert Claim.objects.get().state == "ready" and course.states() == (0, 0, 0, 1)


def test_in_an_outage_the_page_says_so_and_in_the_end_neither_server_nor_quota_is_spent(
    client, pool, student, settings, tmp_path
):
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    server = make_server(pool, password="sesame")
    client.force_login(student)
    page = text_of(client.post(START, follow=True))
    assert "Getting ready" in page and "sesame" not in page and "longer than usual" not in page

    Claim.objects.update(started_at=F("started_at") - timedelta(seconds=30))
    engine.reconcile("pool", pool.pk)
    assert Pool.objects.get().due_at < timezone.now() + timedelta(seconds=4)
    page = text_of(client.post(START, {"wait": "yes"}, follow=True))
    assert "longer than usual" in page and "could not hand you a server" in page

    Claim.objects.update(started_at=F("started_at") - handover.PATIENCE)
    queue.touch(pool)
    engine.reconcile("pool", pool.pk)
    page = text_of(client.get("/servers/"))
    assert "could not be started" in page and "You use 0 of 2" in page
    assert start(student, pool).server == server


def test_servers_that_are_still_starting_count_against_the_quota(pool, student):
    for _ in range(3):
        make_server(pool)
    assert len({start(student, pool, session_id=str(uuid.uuid4())).server for _ in range(2)}) == 2
    with pytest.raises(Forbidden, match="2 of your 2"):
        start(student, pool, session_id=str(uuid.uuid4()))


def test_a_claim_in_a_rush_takes_few_queries(pool, student, django_assert_max_num_queries):
    make_server(pool)
    actor = actor_of(student)
    with django_assert_max_num_queries(12):
        claims.claim(actor=actor, pool=pool, wait=False)


def test_a_rush_is_answered_first_but_holds_no_claim_back_for_long(pool, student, teacher, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    for account in (student, teacher):
        make_server(pool)
        start(account, pool)

    def waits(*ages):
        for claim, age in zip(Claim.objects.all(), ages, strict=True):
            claim.hand_over_at = None if age is None else now - timedelta(seconds=age)
            claim.save()
        return handover.is_rush(handover.unfinished(pool))

    assert waits(0.5, 0.01)
    assert not any(waits(*ages) for ages in ((None, None), (None, 0.01), (0.5, 0.2), (2, 0.01)))


def test_a_rush_wakes_one_worker_and_no_claim_goes_unmarked(pool, monkeypatch):
    people = [make_person(f"p{number}", {"physics": "user"}) for number in range(3)]
    Pool.objects.update(pending_since=None, due_at=timezone.now(), generation=1)  # a timer, which no worker knows of
    woken = []
    monkeypatch.setattr(queue, "_wake_on_commit", lambda rows, sweep: woken.extend(rows))
    for account in people:
        make_server(pool)
        start(account, pool)
    assert woken == [("pool", pool.pk)] and Pool.objects.get().generation == 4
