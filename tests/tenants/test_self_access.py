"""PORTAL_SELF_ACCESS: whether each tenant has a ClusterRole and a ClusterRoleBinding."""

from core.kube import kinds
from tenants import manifests
from tests.factories import fresh, make_tenant, unique


def held(lab, tenant):
    name = manifests.usual_access_name(tenant)
    return [kind.name for kind in (kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING) if lab.get(kind, name)]


def test_without_it_a_tenant_is_ready_and_switching_it_either_way_is_drift(lab, settings):
    settings.PORTAL_SELF_ACCESS = False
    tenant = make_tenant(unique("ada"))
    lab.settle()
    assert fresh(tenant).ready
    assert held(lab, tenant) == []
    assert not lab.plan()
    assert not any(item["kind"].startswith("ClusterRole") for item in manifests.everything(fresh(tenant)))

    settings.PORTAL_SELF_ACCESS = True
    lab.sync()
    assert held(lab, tenant) == ["ClusterRole", "ClusterRoleBinding"]

    settings.PORTAL_SELF_ACCESS = False
    lab.sync()
    assert held(lab, tenant) == []
