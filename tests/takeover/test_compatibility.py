"""With `PORTAL_CROWNLABS`, what the rest of CrownLabs relies on."""

from datetime import timedelta

import pytest
import yaml
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from core.actor import SHELL
from core.kube import kinds, metadata
from core.kube.kinds import labels_of
from core.text import timestamp
from tenants import services, tasks
from tenants.models import Tenant
from tests.factories import make_key, make_person, make_tenant, make_workspace, unique
from tests.servers.lab import leave_claim
from tests.servers.waiting import wait_until
from tests.takeover.layout import INSTANCE, P
from tests.tenants.test_recovery import forgotten
from workspaces import services as workspaces

pytestmark = pytest.mark.xdist_group("takeover")  # one control plane for all these files


def test_newcomers_get_crownlabs_layout_even_before_their_first_login(site, settings):
    settings.PORTAL_NAMESPACE_LABELS = {f"{P}gw-access": "main"}
    site.configure(crownlabs=True)
    course = make_workspace(unique("course"))
    tom = make_tenant(unique("tom"), workspaces=[{"name": course.name, "role": "manager"}])
    site.converge()
    home, shared = tom.personal.name, course.namespace.name
    labels = labels_of(site.namespace(home))
    assert (
        labels.items() >= {**site.labels, f"{P}type": "tenant", f"{P}name": tom.name, f"{P}gw-access": "main"}.items()
    )
    assert not any(label.startswith(metadata.POD_SECURITY) for label in labels)
    assert len(site.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", home)["spec"]["hard"]) == 6  # with no GPU
    assert not site.get(kinds.LIMIT_RANGE, "", home)["items"]
    assert not site.get(kinds.RESOURCE_QUOTA, "", shared)["items"]
    wait_until(lambda: site.may(tom.name, "patch", "tenants", group=P[:-1], name=tom.name))
    wait_until(lambda: site.may(tom.name, "create", "instances", home, group=P[:-1]))
    assert not site.may(tom.name, "create", "pods", home) and not site.may(tom.name, "create", "pods", shared)
    rights = [
        (f"{shared}:user", "list", "templates", shared),
        (f"{shared}:manager", "create", "templates", shared),
        (f"{shared}:manager", "delete", "instances", home),
        (f"{shared}:manager", "patch", "tenants"),
    ]
    wait_until(lambda: all(site.group_may(*right) for right in rights))
    assert not site.group_may(f"{shared}:user", "create", "templates", shared)

    workspaces.set_archived(actor=SHELL, workspace=course, archived=True)
    services.suspend(actor=SHELL, tenant=tom)
    site.converge()
    wait_until(lambda: not any(site.group_may(*right) for right in rights))
    wait_until(lambda: not site.may(tom.name, "patch", "tenants", group=P[:-1], name=tom.name))
    assert site.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", home)["spec"]["hard"]["pods"] == "0"


def test_the_keep_alive_counts_instances_volumes_and_the_frontends_last_login(site):
    site.configure(crownlabs=True)
    course = site.old_workspace(unique("course"))
    away, running, hoarder = (site.old_tenant(unique(name), {course: "user"}) for name in ("away", "run", "hoard"))
    counted = kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", f"tenant-{running}")
    # Kubernetes starts to count a new kind only after a while, and admits none of it until then.
    wait_until(lambda: site.cluster.get(counted)["status"]["used"])
    site.cluster.patch(f"{counted}/status", {"status": {"used": {"count/instances.crownlabs.polito.it": "0"}}})
    site.make(INSTANCE, INSTANCE.new("vm", f"tenant-{running}"))
    leave_claim(site.cluster, f"tenant-{hoarder}")
    site.cluster.post(kinds.SECRET.path("", f"tenant-{away}"), kinds.SECRET.new("replicated-registry-login"))
    for name in (away, running, hoarder):
        site.edit(name, lastLogin=timestamp(timezone.now() - timedelta(hours=169)))

    wait_until(lambda: site.look() or site.attempt() or not site.is_alive(f"tenant-{away}"))
    site.converge()
    assert site.namespace(f"tenant-{away}") is None and site.tenant(away)["status"]["ready"]
    assert all(site.is_alive(f"tenant-{name}") for name in (running, hoarder))
    assert not any(name.startswith(("PersistentVolumeClaim", "ClusterRole", "Instance")) for name in site.lost())

    site.edit(away, lastLogin=timestamp(timezone.now()))
    site.converge()
    assert site.drive_info(f"tenant-{away}") == {"server-name": "nfs.rook-ceph", "path": f"/{away}"}
    tasks.mark_idle()
    assert set(Tenant.objects.filter(idle=True).values_list("name", flat=True)) == {running, hoarder}


def test_a_new_tenant_with_an_old_last_login_gets_its_namespace_at_the_next_login(site):
    site.configure(crownlabs=True)
    name = unique("old")
    site.apply(site.tenant_file(name, lastLogin="2021-03-01T10:00:00Z"))
    site.converge()
    assert site.namespace(f"tenant-{name}") is None and site.tenant(name)["status"]["ready"]
    assert not any(f"tenant-{name}/" in write for write in site.cluster.portal_writes() if "/namespaces/" in write)
    wait_until(lambda: site.may(name, "patch", "tenants", group=P[:-1], name=name))
    site.edit(name, lastLogin=timestamp(timezone.now()))
    site.converge()
    assert site.is_alive(f"tenant-{name}")


def test_the_connect_page_asks_for_no_pod_where_only_instances_run(db, client, settings):
    settings.PORTAL_CROWNLABS, settings.PORTAL_CLUSTER_URL = True, "https://cluster.example.org"
    client.force_login(make_person("ada"))
    page = client.get(reverse("connect")).text
    assert "kubectl get instances" in page and "kubectl run" not in page


def test_the_manifests_can_leave_crownlabs_crds_alone(capsys):
    call_command("manifests", "--no-crds")
    printed = {(item["kind"], item["metadata"]["name"]) for item in yaml.safe_load_all(capsys.readouterr().out)}
    assert ("ClusterRole", "tenant-portal") in printed
    assert not printed & {(kinds.CRD.name, f"{plural}.{P[:-1]}") for plural in ("tenants", "workspaces")}


def test_a_suspended_tenants_keys_leave_the_cr_outlast_the_database_and_come_back(site):
    site.configure(crownlabs=True)
    name, line = unique("ada"), make_key()
    with forgotten():
        tenant = make_tenant(name, publicKeys=[line])
        site.converge()
        services.suspend(actor=SHELL, tenant=tenant)
        site.converge()
        assert not site.tenant(name)["spec"].get("publicKeys")
    site.converge()
    assert not site.tenant(name)["spec"].get("publicKeys")
    services.resume(actor=SHELL, tenant=Tenant.objects.get(name=name))
    site.converge()
    assert site.tenant(name)["spec"]["publicKeys"] == [line]
