from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client import CollectorRegistry

from addons import hooks
from addons.pools import access, checks, metrics
from addons.pools.models import Claim
from addons.pools.services import claims, pools
from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Fault, Forbidden, Refused
from core.kube.manifests import INSTANCES
from core.sync.models import ManagedNamespace
from tests.addons.pools.factories import make_claim, make_pool, make_server, template
from tests.api import api_as
from tests.factories import actor_of
from workspaces.manifests import namespace_plan
from workspaces.models import Workspace


def with_spec(**spec):
    return {"template": {"spec": template()["spec"] | spec}}


def with_container(**container):
    return {"template": template(**container)}


REFUSED = [
    ({"standingBy": 5}, "standingBy"),
    ({"standingBy": True}, "standingBy"),
    ({"standingBy": 101, "max": 200}, "standingBy"),
    ({"buildID": "7"}, "buildID"),
    ({"name": "1st"}, "name"),
    ({"name": "shell"}, "name"),
    ({"portsToExpose": [23]}, "portsToExpose"),
    ({"portsToExpose": [22], **with_container(ports=[{"containerPort": 22}])}, "portsToExpose"),
    ({"sshUser": "a; b"}, "sshUser"),
    ({"requiredLabels": {"a,b": "c"}}, "requiredLabels"),
    ({"warmUps": [{"startsAt": "2100-01-02", "endsAt": "2100-01-01", "servers": 1}]}, "endsAt"),
    ({"warmUps": [{"startsAt": "2100-01-01", "endsAt": "2100-01-02", "servers": 5}]}, "servers"),
    ({"template": {"spec": {"containers": "x"}}}, "containers"),
    ({"template": template() | {"metadata": {"labels": {"tenant-portal/claimed": "true"}}}}, "labels"),
    (with_container(ports=[{"name": "a", "containerPort": 22, "hostPort": 22}]), "hostPort"),
    (with_container(securityContext={"privileged": True}), "privileged"),
    (with_container(securityContext={"capabilities": {"add": ["SYS_ADMIN"]}}), "add"),
    (with_container(resources={"limits": {"memory": "2gi"}}), "memory"),
    (with_container(resources={"limits": {"cpu": "0"}}), "cpu"),
    (with_container(args=["\0"]), "template"),
    (with_spec(hostNetwork=True), "hostNetwork"),
    (with_spec(serviceAccountName="robot"), "serviceAccountName"),
    (with_spec(automountServiceAccountToken=True), "automountServiceAccountToken"),
    (with_spec(priorityClassName="system-node-critical"), "priorityClassName"),
    (with_spec(volumes=[{"name": "v", "hostPath": {"path": "/"}}]), "hostPath"),
    (
        with_spec(volumes=[{"name": "v", "projected": {"sources": [{"serviceAccountToken": {}}]}}]),
        "serviceAccountToken",
    ),
]


def test_a_bad_pool_is_refused_by_the_field_at_fault(physics, pool):
    for fields, field in [*REFUSED, ({"buildID": pool.build_id.upper()}, "buildID")]:
        with pytest.raises(Refused) as refusal:
            make_pool(physics, **{"name": "other", **fields})
        assert refusal.value.field.rpartition(".")[2] == field, fields
    with pytest.raises(Refused, match="cannot be changed"):
        pools.update(actor=SHELL, pool=pool, changes={"buildID": "0" * 8 + pool.build_id[8:]})


def test_claims_and_crownlabs_instances_share_one_quota(pool, student):
    make_claim(make_pool(pool.workspace, "other"), student)
    make_server(pool)
    ManagedNamespace.objects.filter(pk=student.tenant.personal_id).update(used={INSTANCES: "1"})
    with pytest.raises(Forbidden, match="2 of your 2 instances"):
        claims.claim(actor=actor_of(student), pool=pool)


def test_an_outage_of_the_cluster_costs_neither_a_server_nor_quota(pool, student, settings, tmp_path):
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    make_server(pool)
    for _ in range(3):
        with pytest.raises(Fault, match="No access"):
            claims.claim(actor=actor_of(student), pool=pool)
    student.tenant.refresh_from_db()
    assert student.tenant.servers_held == 0 and not Claim.objects.filter(ended_at=None)


def test_passwords_reach_only_those_whom_they_are_for(physics, student, teacher):
    pool = make_pool(physics, template=template(env=[{"name": "DB", "value": "hunter2"}]))
    claim = make_claim(pool, student, password="sesame")
    ada, tom = api_as(student), api_as(teacher)
    assert [client.get(f"claims/{claim.pk}/").json()["password"] for client in (ada, tom)] == ["sesame", None]
    assert ["hunter2" in client.get("pools/").text for client in (ada, tom)] == [False, True]
    assert "hunter2" not in str(AuditEntry.objects.values_list("before", "after"))
    address = "workspaces/physics/pools/shell/"
    assert tom.patch(address, json=tom.get(address).json() | {"max": 7}).json()["max"] == 7


def test_an_admin_whose_rights_are_in_doubt_is_not_told_a_scripts_password(pool):
    claim = claims.record_claim(pool, make_server(pool), None, "session", "", [])
    assert access.may_enter(SHELL, claim) and not access.may_enter(replace(SHELL, is_admin=False), claim)


def test_a_reset_spares_a_server_in_use_whose_claim_is_yet_to_be_found_again(pool):
    used, _ = (make_server(pool, state=state, revision="earlier") for state in ("Active", "StandingBy"))
    pools.reset(actor=SHELL, pool=pool)
    assert list(pool.servers.filter(retired=False)) == [used]


def test_bookings_add_up_to_the_warm_up_and_metrics_count_servers(pool, student):
    start = timezone.now().replace(microsecond=0) + timedelta(days=1)
    warm_up = {"startsAt": start, "endsAt": start + timedelta(hours=2), "servers": 4}
    pools.add_warm_up(actor=SHELL, pool=pool, warm_up=warm_up)
    make_claim(pool, student)
    assert [(item.pods, item.starts_at) for item in hooks.booked()] == [(3, None), (1, start)]
    registry = CollectorRegistry()
    registry.register(metrics.Pools())
    labels = {"workspace": "physics", "pool": "shell"}
    assert registry.get_sample_value("portal_pool_servers", labels | {"state": "active"}) == 1
    assert registry.get_sample_value("portal_pool_wanted", labels) == 2


def test_a_bad_setting_is_named(settings):
    assert checks.check() == []
    settings.PORTAL_POOL_EXPOSURE, settings.PORTAL_POOL_SOURCES = "HostPort", ["10.0.0.1"]
    settings.PORTAL_POOL_BUDGET = settings.PORTAL_POOL_BUDGET | {"memory": "2gi"}
    named = [error.msg.split()[0] for error in checks.check()]
    assert named == ["PORTAL_POOL_EXPOSURE", "PORTAL_POOL_BUDGET", "PORTAL_POOL_SOURCES"]


def test_in_crownlabs_layout_a_pool_brings_the_guards_that_its_namespace_lacks(pool, settings):
    settings.PORTAL_CROWNLABS = True
    plan = namespace_plan(Workspace.objects.get())
    assert plan.namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
    (policy,) = (item["spec"] for item in plan.guards if "Ingress" in item["spec"]["policyTypes"])
    assert policy["podSelector"]["matchExpressions"][0]["operator"] == "Exists" and "ingress" not in policy
    with pytest.raises(Refused, match="Secrets"):
        make_pool(pool.workspace, "other", template=template(envFrom=[{"secretRef": {"name": "registry"}}]))
