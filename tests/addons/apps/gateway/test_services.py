"""The web process's side, with no cluster: targets, the two questions, and the network policies."""

from datetime import timedelta

import pytest

from addons.apps.gateway import addresses, services
from addons.apps.gateway.models import GatewaySession, Target
from addons.apps.models import AppInstance
from addons.pools import manifests as pool_manifests
from addons.pools.pod_template import Port
from core.actor import SHELL
from core.errors import NotFound
from core.kube import metadata
from core.kube.manifests import ManifestBuilder, gateway_peers
from core.kube.metadata import Owner
from core.sync.models import ManagedNamespace
from teaching.services import members
from tenants.workloads import access as workloads
from tenants.workloads import sharing
from tests.addons.pools.factories import make_claim, make_pool
from tests.factories import actor_of, make_person, make_workspace

HTTP_PORT = {"port_pairs": "8888:30001", "ports": [{"name": "http-lab", "protocol": "TCP", "port": 30001}]}


@pytest.fixture(autouse=True)
def domain(settings):
    settings.PORTAL_APPS_DOMAIN = "apps.example.net"


@pytest.fixture
def ada(db):
    make_workspace("physics")
    account = make_person("ada", {"physics": "user"})
    ManagedNamespace.objects.update(state="ready", uid="1")
    return account


def opened(account, service="web", port=80, namespace="tenant-ada"):
    return services.open_target(actor=actor_of(account), namespace=namespace, service=service, port=port)


def handed_over(client, account, target):
    """A test of whether the cookie still opens it."""
    client.force_login(account)
    state, key = addresses.new_secret(), client.session.session_key
    code = services.issue_code(account=account, session_key=key, target=target, state_digest=addresses.digest(state))
    assert not services.answer(label=target.label, cookie=code + addresses.digest(state), locate=False).allowed
    assert services.redeem(label="another", code=code, state=state) is None
    cookie = services.redeem(label=target.label, code=code, state=state)
    return lambda locate=False: services.answer(label=target.label, cookie=cookie, locate=locate).allowed


def test_a_target_keeps_its_host_and_those_unused_for_longest_give_way(ada, monkeypatch):
    monkeypatch.setattr(services, "MAX_TARGETS", 2)
    first, second = opened(ada), opened(ada, port=81)
    Target.objects.filter(pk=second.pk).update(last_traffic_at="2001-01-01T00:00:00Z")
    third = opened(ada, "other")
    assert set(Target.objects.all()) == {first, third} and opened(ada).label == first.label


@pytest.mark.parametrize(("service", "port"), [("Web", 80), ("a_b", 80), ("a" * 64, 80), ("web", 0), ("web", 10**30)])
def test_what_no_service_can_be_called_is_not_found(ada, service, port):
    with pytest.raises(NotFound):
        opened(ada, service, port)


def test_nothing_opens_while_the_gateway_is_off(ada, settings):
    settings.PORTAL_APPS_DOMAIN = ""
    assert addresses.open_url_if_on("tenant-ada", "web", 80) == ""
    with pytest.raises(NotFound):
        opened(ada)


def test_leaving_the_course_closes_its_app_and_its_pools_server_with_no_worker(ada, client):
    pool = make_pool(ada.tenant.memberships.get().workspace)
    claim = make_claim(pool, ada, **HTTP_PORT)
    type(claim).objects.update(hand_over_at=None)
    AppInstance.objects.create(namespace=ada.tenant.personal, name="notebook", course="physics", tenant=ada.tenant)
    targets = [opened(ada, claim.server_name, 8888, pool.namespace), opened(ada, "notebook"), opened(ada, "her-own")]
    checks = [handed_over(client, ada, target) for target in targets]
    assert all(is_open() for is_open in checks)
    members.change(actor=SHELL, workspace=pool.workspace, action="remove", names=["ada"])
    assert [is_open() for is_open in checks] == [False, False, True]


def test_staff_who_come_back_with_the_cookie_of_an_earlier_share_are_seen(ada, client, monkeypatch):
    monkeypatch.setattr(services, "_locate", lambda *_: None)
    tom = make_person("tom", {"physics": "manager"})
    share = {"actor": actor_of(ada), "tenant": ada.tenant, "workspace_name": "physics"}
    sharing.start(**share, length=timedelta(hours=1), may_write=True)
    is_open, visits = handed_over(client, tom, opened(tom)), workloads.visits_to(ada.tenant.personal)
    sharing.end(**share)
    assert not is_open(locate=True)
    monkeypatch.setattr(workloads, "ONE_VISIT", timedelta())
    sharing.start(**share, length=timedelta(hours=1), may_write=True)
    assert is_open(locate=True)
    assert [(one.actor, one.after["what"]) for one in visits] == [("tom", "open web")] * 2


def test_a_namespace_that_is_locked_is_closed_and_sessions_go_with_their_account(ada, client):
    is_open = handed_over(client, ada, opened(ada))
    assert is_open()
    ManagedNamespace.objects.update(state="frozen")
    assert not is_open()
    ada.delete()
    assert not GatewaySession.objects.exists()


@pytest.mark.parametrize("fields", [{}, {"label": "\0", "cookie": "é" * 43}, {"label": "aa", "cookie": "a" * 43}])
def test_a_question_that_makes_no_sense_is_answered_with_no(db, client, fields):
    assert client.post("/gateway/check/", fields).json() == {
        "allowed": False,
        "account": None,
        "place": None,
        "language": "",
    }
    assert client.post("/gateway/redeem/", fields).json() == {"cookie": None}


def test_an_apps_pods_are_closed_in_crownlabs_open_sandbox_only_while_the_gateway_is_on(settings):
    def closing():
        guards = ManifestBuilder(Owner("tenant", "ada")).guards("sandbox", "sandbox-ada", {}, frozen=False)
        return [guard["spec"] for guard in guards if "ingress" in guard["spec"]]

    settings.PORTAL_CROWNLABS = True
    [policy] = closing()
    assert policy["podSelector"] == {"matchExpressions": [{"key": metadata.APP, "operator": "Exists"}]}
    assert policy["ingress"] == [{"from": [{"podSelector": {}}, *gateway_peers()]}]
    settings.PORTAL_APPS_DOMAIN = ""
    assert closing() == []


def test_a_pools_http_port_is_open_to_the_gateway_alone(settings):
    build = {"metadata": {"name": "lab", "namespace": "workspace-physics", "uid": "1"}}
    ports = [Port("ssh", 22, "TCP", "main"), Port("http-lab", 8888, "TCP", "main")]
    ssh, http = ({"port": port.number, "protocol": "TCP"} for port in ports)
    rules = pool_manifests.policy(build, ports)["spec"]["ingress"]
    assert rules == [{"ports": [ssh]}, {"ports": [http], "from": gateway_peers()}]
    settings.PORTAL_APPS_DOMAIN = ""
    assert pool_manifests.policy(build, ports)["spec"]["ingress"] == [{"ports": [ssh, http]}]
