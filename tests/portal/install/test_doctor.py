import pytest
from django.core.management import CommandError, call_command

from core.kube import kinds
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync.models import Heartbeat
from portal.install import doctor, guards, policies, probe, rules, trials
from tests.factories import make_tenant, unique
from tests.portal.install.student import apply, pod, workload
from tests.servers.waiting import wait_until


def failures():
    return {result.name: f"{result.detail} {result.fix}" for result in doctor.examine() if result.verdict == "FAILED"}


def test_a_sound_installation_passes(lab, realm, capsys):
    for part in ("sweep", "watcher", "streams"):
        Heartbeat.beat(part)
    call_command("doctor")
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()} == {"ok"}


@pytest.mark.parametrize(
    ("name", "value", "check"),
    [
        ("PORTAL_KUBECONFIG", "/nonexistent", "Cluster"),
        ("PORTAL_KEYCLOAK_REALM", "nonexistent", "Keycloak sign-in"),
        ("PORTAL_OIDC_CLIENT_SECRET", "wrong", "Keycloak sign-in"),
        ("PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET", "wrong", "Keycloak sync"),
        ("PORTAL_ADMIN_ROLE", "nonexistent", "Keycloak sync"),
    ],
)
def test_a_wrong_setting_is_named(lab, realm, settings, name, value, check):
    setattr(settings, name, value)
    found = failures()
    assert list(found) == [check] and name in found[check]


def test_a_missing_support_role_is_a_warning(lab, realm, settings):
    settings.PORTAL_SUPPORT_ROLE = "nonexistent"
    assert [(one.name, one.verdict) for one in doctor._realm_warnings()] == [("Help desk", "warning")]


def test_a_missing_right_and_role_are_named(lab, settings):
    settings.PORTAL_TENANT_ROLE = "our-own-role"
    found = failures()
    assert "may not: bind clusterroles our-own-role" in found["Cluster rights"]
    assert "ClusterRole our-own-role is missing" in found["CRDs and roles"]
    with pytest.raises(CommandError, match="2 of the checks failed"):
        call_command("doctor")


def test_an_account_that_the_policies_do_not_confine_is_named(lab, settings):
    settings.PORTAL_KUBECONFIG = str(lab.cluster.admin_kubeconfig)
    assert "may write outside its namespaces" in failures()["Admission policies"]


def test_every_rule_is_proven_and_a_missing_one_is_named(lab):
    proven = {rule.name: True for rule in rules.everything()} | {"external-ips": True}
    wait_until(lambda: trials.prove(Client()) == proven)
    binding = [item for item in guards.everything() if item["metadata"]["name"] == f"{guards.PREFIX}budgets"][1:]
    apply(lab.cluster, binding, "delete")
    try:
        wait_until(lambda: "do not refuse what they should: disruption-budgets." in failures()["Guards"])
    finally:
        apply(lab.cluster, binding)
    wait_until(lambda: failures() == {})


def test_the_portal_can_only_try_objects_in_the_probe_namespace(lab):
    wait_until(lambda: probe.refusal(Client(), trials.plain_pod()) == "")
    for kind, item in ((kinds.POD, trials.plain_pod()), (kinds.DEPLOYMENT, workload(kinds.DEPLOYMENT, pod()))):
        with pytest.raises(KubeError, match=r"for dry runs only|may start pods only"):
            Client().request("POST", kind.path(namespace=policies.PROBE), item)
        assert lab.get(kind, "", policies.PROBE)["items"] == []


def test_plan_says_what_would_happen_and_writes_nothing(lab, capsys):
    tenant, applied = make_tenant(unique("ada")), unique("bob")
    lab.apply(lab.tenant_file(applied))
    writes = wait_until(lambda: (seen := lab.cluster.portal_writes()) == lab.cluster.portal_writes() and [seen])
    call_command("plan")
    printed = capsys.readouterr().out
    assert f"create Namespace tenant-{tenant.name}" in printed and f"adopt Tenant {applied}" in printed
    assert [lab.cluster.portal_writes()] == writes and type(tenant).objects.count() == 1

    call_command("sync")
    call_command("plan")
    assert capsys.readouterr().out.endswith("Nothing to change.\n")
