"""The controller against a real API server. "Case" is one of the six in Thundernetes' own tests."""

import json
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from addons import hooks
from addons.pools import kinds
from addons.pools.models import Claim, Pool
from addons.pools.reconciler.servers import PoolServers
from addons.pools.services import budgets, claims, pools
from core.actor import SHELL
from core.kube.client import Client
from core.kube.kinds import NETWORK_POLICY, POD, annotations_of, labels_of, uid_of
from core.sync import enforcement, lifecycle, queue
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tests.addons.pools.course import READY, RUNNING, exited
from tests.addons.pools.factories import template
from tests.api import api_as
from tests.factories import actor_of, make_key, quota, unique
from tests.servers.waiting import wait_until
from workspaces import services as workspaces

PORTAL = "system:serviceaccount:portal-system:tenant-portal"


def allocate(course, count=1):
    body = {"buildID": course.pool.build_id}
    for _ in range(count):
        assert api_as().post("allocate", json=body | {"sessionID": str(uuid.uuid4())}).status_code == 200
    course.sync()


def build_file(course, annotations=None, **spec):
    defaults = {"titleID": "T", "buildID": str(uuid.uuid4()), "standingBy": 1, "max": 4, "portsToExpose": [22]}
    spec = {**defaults, "template": template(), **spec}
    return kinds.BUILD.new(course.name, course.namespace, annotations=annotations, spec=spec)


def test_cases_1_2_3_allocations_are_replaced_up_to_max_and_a_clean_exit_is_no_crash(course):
    course.open(standingBy=2, max=4)
    course.warm()
    allocate(course)
    course.warm()
    assert course.states() == (0, 0, 2, 1)
    allocate(course)
    course.warm()
    assert course.states() == (0, 0, 2, 2)
    course.edit(standingBy=4, max=6)
    course.warm()
    assert course.states() == (0, 0, 4, 2)

    course.edit(standingBy=4, max=4)
    course.pods_become(course.named("Active")[:1], exited(0))
    assert course.states() == (1, 0, 2, 1)
    counts = {"currentPending": 1, "currentStandingBy": 2, "currentActive": 1}
    assert course.status == counts | {"currentStandingByReadyDesired": "2/4", "health": "Healthy"}

    course.edit(standingBy=5, max=4)
    assert sum(course.states()) == 4 and "more than `max`" in course.events()
    course.edit(max=5)
    assert sum(course.states()) == 5
    course.edit(standingBy=0, max=0)
    assert course.states() == (0, 0, 0, 1) and len(course.all(POD)) == len(course.all(kinds.SERVICE)) == 1


def test_case_4_a_manager_scales_with_kubectl_and_the_least_ready_go_first(course):
    manager = course.person("manager")
    course.lab.settle()
    course.lab.apply(build_file(course, standingBy=10, max=16), "--as", manager.username)
    course.lab.sync()
    names = course.named("")
    course.set_pods(names[:4], RUNNING)
    course.pods_become(names[4:8], READY)
    assert course.states() == (2, 4, 4, 0)
    course.cluster.kubectl("--as", manager.username, "-n", course.namespace, "scale", "gsb/shell", "--replicas=9")
    course.lab.sync()
    assert course.states() == (1, 4, 4, 0)
    for wanted, states in ((7, (0, 3, 4, 0)), (3, (0, 0, 3, 0))):
        course.edit(standingBy=wanted)
        assert course.states() == states

    def may(who, verb, resource, namespace=course.namespace, **more):
        return course.lab.may(who, verb, resource, namespace, **more)

    assert not may(manager.username, "create", "gameservers", group=kinds.GROUP)
    assert not may(manager.username, "patch", "gameservers", group=kinds.GROUP, subresource="status")
    assert may(PORTAL, "create", "pods") and not may(PORTAL, "create", "pods", manager.tenant.personal.name)
    pools.delete(actor=SHELL, pool=course.pool)
    course.lab.settle()
    wait_until(lambda: not course.all(POD) and not course.all(kinds.SERVICE) and not may(PORTAL, "create", "pods"))


def test_case_5_crashes_stop_the_pool_outlast_the_database_and_are_not_inherited(course):
    course.open(standingBy=6, max=6, crashesToMarkUnhealthy=5)
    course.warm()
    allocate(course, 5)
    course.pods_become(course.named("Active"), exited(1))
    assert (course.status["health"], course.status["crashesCount"]) == ("Unhealthy", 5)
    assert course.states() == (0, 0, 1, 0) and "exited with code 1" in course.events()
    assert set(Claim.objects.values_list("ending", flat=True)) == {"crashed"}

    Pool.objects.all().delete()
    course.lab.sync()
    assert (course.status["health"], course.pool.crashes, course.states()) == ("Unhealthy", 5, (0, 0, 1, 0))
    pools.reset(actor=SHELL, pool=course.pool)
    course.lab.settle()
    assert (course.status["health"], course.states()) == ("Healthy", (5, 0, 1, 0))

    course.pods_become(course.named("")[:1], exited(1))
    assert course.status["crashesCount"] == 1
    course.cluster.delete(kinds.BUILD.path(course.name, course.namespace))
    course.lab.apply(build_file(course, crashesToMarkUnhealthy=1))
    course.lab.sync()
    assert course.status["health"] == "Healthy" and "crashesCount" not in course.status


def test_case_6_allocate_answers_as_upstream_does(course):
    course.open(standingBy=1, max=1)
    course.warm()
    ada, bob = api_as(course.person()), api_as(course.person())
    body = {"buildID": course.pool.build_id, "sessionID": str(uuid.uuid4())}
    assert ada.get("allocate").status_code == ada.post("allocate").status_code == 400
    for wrong in ("no", str(uuid.uuid5(uuid.NAMESPACE_DNS, "x"))):
        assert ada.post("allocate", json=body | {"buildID": wrong}).status_code == 400
    assert ada.post("allocate", json=body | {"buildID": str(uuid.uuid4())}).status_code == 404

    answer = ada.post("allocate", json=body | {"SessionCookie": "c", "initialPlayers": ["p"], "other": 1}).json()
    ((name, server),) = course.all(kinds.SERVER).items()
    port = course.get(kinds.SERVICE, name)["spec"]["ports"][0]["nodePort"]
    assert answer == {"IPV4Address": "192.0.2.7", "Ports": f"22:{port}", "SessionID": body["sessionID"]}
    session = {"sessionID": body["sessionID"], "sessionCookie": "c", "initialPlayers": ["p"]}
    assert server["status"].items() >= (session | {"state": "Active", "health": "Healthy"}).items()
    assert server["status"].keys() >= {"ReachedStandingByOn", "ReachedActiveOn"}
    assert json.loads(annotations_of(course.get(POD, name))[kinds.SESSION]) == session
    assert ada.patch("allocate/", json=body).json() == answer
    assert bob.post("allocate", json=body).status_code == 400
    drained = bob.post("allocate", json=body | {"sessionID": str(uuid.uuid4())})
    assert drained.status_code == 429 and "Every server is in use" in drained.json()["message"]


def test_a_claimed_server_follows_its_holders_keys_and_rights(course):
    lab, (ada, bob, eve, kim, joe) = course.lab, (course.person() for _ in range(5))
    first = keys.add(actor=SHELL, tenant=ada.tenant, key=make_key())
    course.open(standingBy=5, max=5)
    course.warm()
    name, *others = (course.claim(account).server_name for account in (ada, bob, eve, kim, joe))

    def delivered():
        return annotations_of(course.get(POD, name)).get(kinds.AUTHORIZED_KEYS, "")

    assert delivered() == f"{first.type} {first.blob} {ada.tenant.name}\n"
    assert lab.granted(ada.tenant)[2] == "5"
    second = keys.add(actor=SHELL, tenant=ada.tenant, key=make_key())
    keys.discard(SHELL, first)
    lab.settle()
    assert delivered().split()[1::3] == [second.blob]

    expiry = Claim.objects.get(server_name=name).expires_at
    Claim.objects.all().delete()
    Pool.objects.all().delete()
    lab.sync()
    assert Claim.objects.get(tenant=ada.tenant).expires_at == expiry and second.blob in delivered()

    enrolment.store(SHELL, bob.tenant, course.workspace.name, None)
    tenants.suspend(actor=SHELL, tenant=eve.tenant)
    lifecycle.delete(actor=SHELL, row=kim.tenant)
    lab.settle()
    Claim.objects.filter(tenant=joe.tenant).update(expires_at=timezone.now())
    course.sync()
    assert course.states() == (4, 0, 0, 1)
    assert not set(others) & {*course.all(POD), *course.all(kinds.SERVICE)}
    assert lab.granted(joe.tenant)[2] == "6"

    workspaces.set_archived(actor=SHELL, workspace=course.workspace, archived=True)
    lab.settle()
    assert not course.all(kinds.SERVER) and not course.all(POD)
    assert not Claim.objects.filter(ended_at=None)


def test_only_a_claimed_server_can_be_reached_and_a_used_one_is_deleted(course, settings):
    settings.PORTAL_POOL_SOURCES = ["192.0.2.0/24"]
    ada = course.person()
    course.open(standingBy=2, max=2)
    course.warm()
    gone, spare = course.pool.servers.values_list("name", flat=True)
    course.cluster.delete(POD.path(gone, course.namespace))  # before any reconcile has noticed
    claim = course.claim(ada)
    assert claim.server_name == spare

    def selected(labels):
        return [name for name, pod in course.all(POD).items() if labels.items() <= labels_of(pod).items()]

    assert spare in selected({"tenant-portal/course": course.pool.workspace.name})
    policy = course.get(NETWORK_POLICY, "pool-shell")["spec"]
    assert policy["ingress"] == [
        {"ports": [{"port": 22, "protocol": "TCP"}], "from": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}
    ]
    assert selected(policy["podSelector"]["matchLabels"]) == [spare]
    assert sorted(selected(item["spec"]["selector"]) for item in course.all(kinds.SERVICE).values()) == [[], [spare]]
    neighbours = course.get(NETWORK_POLICY, "crownlabs-deny-ingress-traffic")["spec"]["podSelector"]
    assert neighbours == {"matchExpressions": [{"key": kinds.POOL, "operator": "DoesNotExist"}]}
    spec = course.get(POD, spare)["spec"]
    assert (spec["restartPolicy"], [volume["name"] for volume in spec["volumes"]]) == ("Never", ["tenant-portal"])

    claims.release(actor=actor_of(ada), claim=claim)
    course.lab.settle()
    assert course.states() == (2, 0, 0, 0) and spare not in course.all(POD)
    writes = len(course.cluster.portal_writes())
    course.sync()
    assert course.cluster.portal_writes()[writes:] == [] and course.lab.plan() == []


def test_a_claimed_server_outlasts_a_new_rule_but_not_its_pool_held_by_a_finalizer(course, monkeypatch):
    course.open(standingBy=2, max=2, template=template(securityContext={"capabilities": {"add": ["KILL"]}}))
    course.warm()
    ada, server = course.person(), course.pool.servers.first()
    keys.add(actor=SHELL, tenant=ada.tenant, key=make_key())
    claim = claims.record_claim(course.pool, server, ada.tenant, str(uuid.uuid4()), "", [])  # and the process dies

    # Until it is Active it could go to someone else, so no key may reach it.
    fleet = PoolServers(Client(), course.pool.live, admitted=True)
    fleet.deliver(next(found for found in fleet.gather() if uid_of(found.server) == server.uid), claim)
    assert kinds.AUTHORIZED_KEYS not in annotations_of(course.get(POD, server.name))
    course.sync()
    assert kinds.AUTHORIZED_KEYS in annotations_of(course.get(POD, server.name))

    monkeypatch.setattr("addons.pools.pod_template._BASELINE_CAPABILITIES", ())
    course.sync()
    assert list(course.all(kinds.SERVER)) == course.named("Active") == [server.name]

    path = kinds.BUILD.path(course.name, course.namespace)
    course.cluster.patch(path, {"metadata": {"finalizers": ["example.org/hold"]}})
    course.cluster.delete(path)
    try:
        queue.mark_due(Pool.objects.all())
        course.lab.attempt()
        assert not course.all(kinds.SERVER) and Claim.objects.get().ending == "poolDeleted"
    finally:
        course.cluster.patch(path, {"metadata": {"finalizers": None}})


def test_neither_kubectl_nor_a_hand_made_object_gains_anything(course):
    lab = course.lab
    lab.settle()
    course.cluster.post(
        kinds.BUILD.path(namespace=course.namespace),
        build_file(course, template=template(securityContext={"privileged": True})),
    )
    lab.sync()
    assert not course.all(kinds.SERVER) and "securityContext.privileged" in course.events()

    # What our own checks let through is left to Pod Security.
    lab.patch(
        kinds.BUILD,
        "shell",
        {"spec": {"standingBy": 3, "template": template(securityContext={"seccompProfile": {"type": "Unconfined"}})}},
        course.namespace,
    )
    lab.look()
    wait_until(lambda: lab.attempt() or "violates PodSecurity" in course.pool.last_error)
    assert len(course.all(kinds.SERVER)) == 1 and not course.all(POD)

    enforcement.switch(actor=SHELL, enforced=False)  # or admission would refuse the impostor's label
    course.edit(standingBy=1, template=template())
    course.warm()
    ((name, server),) = course.all(kinds.SERVER).items()
    pod = course.get(POD, name)
    course.cluster.delete(POD.path(name, course.namespace))
    copied = {part: pod["metadata"][part] for part in ("name", "labels", "ownerReferences")}
    body = {"metadata": copied, **template()}
    impostor = wait_until(lambda: course.cluster.post(POD.path(namespace=course.namespace), body))
    course.set_pods([name], READY)
    forged = {part: server["metadata"][part] for part in ("labels", "ownerReferences")} | {"name": "forged"}
    spec = server["spec"] | {"template": {"spec": template()["spec"] | {"serviceAccountName": "robot"}}}
    course.cluster.post(kinds.SERVER.path(namespace=course.namespace), {**server, "metadata": forged, "spec": spec})
    with pytest.raises(claims.Empty):
        claims.claim(actor=actor_of(course.person()), pool=course.pool)
    course.sync()
    assert course.states() == (1, 0, 0, 0) and not course.get(POD, "forged")
    left = course.get(POD, name)
    assert not left or (uid_of(left) == uid_of(impostor) and kinds.SESSION not in annotations_of(left))

    course.edit(buildID=str(uuid.uuid4()), standingBy=2)
    assert course.states() == (1, 0, 0, 0) and "buildID: This cannot be changed" in course.events()


def test_warm_ups_the_budget_and_requirements_set_the_size(course, monkeypatch):
    now = timezone.now()
    course.open(standingBy=0, max=9, requiredLabels={"gpu": "true"})
    later = {"startsAt": now + timedelta(seconds=50), "endsAt": now + timedelta(hours=1), "servers": 5}
    lacking = []
    monkeypatch.setattr(
        hooks, "requirements", [lambda _, labels: [hooks.Unmet(key, "No GPU.") for key in labels if key in lacking]]
    )
    pools.add_warm_up(actor=SHELL, pool=course.pool, warm_up=later)
    course.lab.settle()
    assert not course.all(POD) and course.pool.due_at == later["startsAt"].replace(microsecond=0)
    pools.add_warm_up(actor=SHELL, pool=course.pool, warm_up=later | {"startsAt": now, "servers": 3})
    course.lab.settle()
    course.warm()
    allocate(course)
    assert course.states() == (0, 0, 2, 1)

    budgets.change(actor=SHELL, workspace=course.workspace, quota=quota("200m", "4Gi", 50))
    course.lab.settle()
    assert course.states() == (0, 0, 1, 1) and "budget is used up" in course.pool.obstacles[0]
    lacking.append("gpu")
    hooks.requirements_changed.send(None)
    course.lab.settle()
    assert course.states() == (0, 0, 0, 1) and "No GPU." in course.pool.obstacles[0]


def test_it_does_not_run_beside_the_thundernetes_operator(course):
    course.open(standingBy=1)
    course.warm()
    labelled = {**template(), "metadata": {"labels": {"app": "x"}}}
    body = {
        "metadata": {"name": kinds.OPERATOR},
        "spec": {"replicas": 0, "selector": {"matchLabels": {"app": "x"}}, "template": labelled},
    }
    course.cluster.post(kinds.DEPLOYMENT.path(namespace=course.namespace), body)  # coursework
    course.sync()
    home = unique("thundernetes")
    course.cluster.post("/api/v1/namespaces", {"metadata": {"name": home}})
    course.cluster.post(kinds.DEPLOYMENT.path(namespace=home), body)
    try:
        wait_until(
            lambda: pools.reset(actor=SHELL, pool=course.pool) or course.lab.attempt() or home in course.pool.last_error
        )
        pools.update(actor=SHELL, pool=course.pool, changes={"standingBy": 3})
        course.lab.attempt()
        assert course.states() == (0, 0, 1, 0)
        with pytest.raises(claims.Empty, match="cannot start"):
            claims.claim(actor=SHELL, pool=course.pool)
    finally:
        course.cluster.delete(kinds.DEPLOYMENT.path(kinds.OPERATOR, home))
    course.lab.settle()
    assert course.states() == (2, 0, 1, 0)


def test_a_load_balancer_is_waited_for_and_a_program_that_ends_at_once_is_not_restarted_for_ever(course, settings):
    settings.PORTAL_POOL_EXPOSURE = "LoadBalancer"
    course.open(standingBy=1)
    course.warm()
    (name,) = course.named("Initializing")
    balancer = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.80"}]}}}
    course.cluster.patch(kinds.SERVICE.path(name, course.namespace) + "/status", balancer)
    course.sync()
    status = course.get(kinds.SERVER, name)["status"]
    assert (status["state"], status["publicIP"], status["ports"]) == ("StandingBy", "192.0.2.80", "22:22")

    Pool.objects.update(early_exits=8)
    course.pods_become([name], exited(0))
    assert not course.all(kinds.SERVER) and "must keep running" in course.pool.obstacles[0]
    course.edit(template=template(command=["sleep", "1d"]))
    assert course.states() == (1, 0, 0, 0) and not course.pool.crashes

    twin = build_file(course, buildID=course.pool.build_id)
    twin["metadata"]["name"] = course.name = "twin"
    course.cluster.post(kinds.BUILD.path(namespace=course.namespace), twin)
    course.lab.sync()
    assert not course.all(kinds.SERVER) and "`shell` has this `buildID`" in course.events()
    course.edit(buildID=str(uuid.uuid4()))
    assert course.states() == (1, 0, 0, 0)
