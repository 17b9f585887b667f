"""A purge that the cluster cannot confirm, or that a finalizer holds up."""

import pytest

from core.actor import SHELL
from core.errors import Refused
from core.keycloak.client import Keycloak
from core.kube import kinds
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync import lifecycle
from portal.local.state import free_port
from tenants.models import Tenant
from tests.api import api_as
from tests.factories import fresh, make_tenant, make_workspace, unique
from tests.servers.waiting import wait_until
from tests.system.proxy import Proxy
from workspaces.manifests import keycloak_role
from workspaces.models import Workspace


def test_keycloak_loses_nothing_until_the_cluster_has_confirmed_the_purge(lab, realm, settings, tmp_path, monkeypatch):
    course, tenant = make_workspace(unique("course")), make_tenant(unique("ada"))
    lab.settle()
    sub, role = fresh(tenant).sub, keycloak_role(course.name, "user")
    for row in (course, tenant):
        lifecycle.delete(actor=SHELL, row=row)
    lab.settle()
    for row in (course, tenant):
        lifecycle.purge(actor=SHELL, row=row)

    def fails_with(error):
        lab.attempt()
        assert all(error in model.objects.get().last_error for model in (Tenant, Workspace))
        assert Keycloak().user(sub) and role in Keycloak().role_names()

    def reach_by(url, name):
        settings.PORTAL_KUBECONFIG = str(lab.cluster.portal_kubeconfig_via(url, tmp_path / name))

    reach_by(f"https://127.0.0.1:{free_port()}", "unreachable")
    fails_with("does not answer")
    with Proxy() as proxy:
        proxy.refusal, proxy.chance.random = 429, lambda: 0
        reach_by(proxy.lead_to(lab.cluster), "busy")
        fails_with("busy")
    settings.PORTAL_KUBECONFIG = str(lab.cluster.portal_kubeconfig)

    def refuse(*_):
        raise KubeError("failed calling webhook", 500)

    with monkeypatch.context() as patched:
        patched.setattr(Client, "delete", refuse)
        fails_with("failed calling webhook")

    lab.settle()
    assert Keycloak().user(sub) is None and role not in Keycloak().role_names()


@pytest.mark.parametrize(("make", "holder"), [(make_tenant, "content"), (make_workspace, "namespace")])
def test_a_purge_that_a_finalizer_blocks_says_so_and_ends_once_it_is_removed(lab, make, holder):
    row, api, held = make(unique("held")), api_as(), {"finalizers": ["example.org/hold"]}
    lab.settle()
    path = kinds.NAMESPACE.path(row.namespaces[0].name)
    if holder == "content":
        wait_until(lambda: lab.cluster.post(f"{path}/configmaps", {"metadata": {"name": "stuck", **held}}))
        path += "/configmaps/stuck"
    else:
        lab.cluster.patch(path, {"metadata": held})
    lifecycle.delete(actor=SHELL, row=row)
    lifecycle.purge(actor=SHELL, row=row)

    error = wait_until(
        lambda: lab.attempt() or api.get(f"{row.kind}s/{row.name}/?deleted=true").json()["sync"]["error"]
    )
    assert "waits for a finalizer" in error and "example.org/hold" in error
    assert any("example.org/hold" in event for event in lab.events(row.name))
    with pytest.raises(Refused, match=r"is being purged.*example\.org/hold"):
        make(row.name)

    lab.cluster.patch(path, {"metadata": {"finalizers": None}})
    lab.settle()
    assert make(row.name).active
