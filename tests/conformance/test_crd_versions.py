"""The latest CrownLabs CRDs, installed over the baseline ones as an upgrade of its chart would."""

import json

from core.actor import SHELL
from core.kube import kinds, metadata
from core.kube.kinds import annotations_of
from core.quota import STORAGE
from core.sync import enforcement
from core.sync.models import ManagedNamespace
from tenants import services
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.conformance.test_crds import OURS, theirs
from tests.factories import fresh, make_person, make_tenant, make_workspace, quota
from tests.servers.waiting import wait_until
from tests.takeover.layout import DRIVES, P, Site, chart, install
from workspaces import services as workspaces
from workspaces.manifests import WORKSPACE

GPU = "requests.nvidia.com/gpu"


def upgrade(site):
    for plural in OURS:
        crd = json.dumps(theirs(plural, "latest"))
        site.cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=crd)
    for kind, item, field in (
        (TENANT, site.tenant_file("probe", personalWorkspace=quota(1)), "personalWorkspace"),
        (WORKSPACE, site.workspace_file("probe", quota=quota(1) | {"disk": "1Gi"}), "disk"),
    ):
        wait_until(lambda k=kind, i=item, f=field: f in str(site.cluster.post(f"{k.path()}?dryRun=All", i)["spec"]))


def limits(site, name):
    return site.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", f"tenant-{name}")["spec"]["hard"]


def test_the_latest_crds_get_a_valid_status_and_their_quota_fields_count(db, start_cluster, settings):
    with start_cluster() as cluster:
        install(cluster, chart())
        site = Site(cluster, settings)
        site.configure(crownlabs=True)
        early = make_tenant("early", quota=quota("7"))
        permitted = make_workspace("permitted", permissions={"tolerations": ["example.org/exam"]})
        site.converge()
        assert "requests.storage" not in limits(site, "early")
        upgrade(site)

        extras = {"disk": "10Gi", "otherResources": {GPU: 1}}
        course = site.old_workspace("course", quota=quota(2) | extras)
        own = {"cpu": 24, "memory": "2Gi", "instances": 1, "disk": "5Gi", "otherResources": {GPU: "2"}}
        account = {"userCreated": {"created": True, "name": "an-id"}, "userConfirmed": True, "userSynchronized": True}
        status = {"keycloak": account, "personalWorkspaceCreated": True}
        site.old_tenant("ada", {course: "user"}, status=status, personalWorkspace=own)
        site.old_tenant("bob", status=status)
        site.patch(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", {"spec": {"hard": {STORAGE: "0"}}}, "tenant-bob")
        inherited = limits(site, "bob")
        new = make_person("new", {}).tenant
        wait_until(lambda: site.attempt() or site.namespace("tenant-new"))
        assert limits(site, "new")[STORAGE] == "0"  # from its first reconcile on
        site.apply(site.workspace_file("odd", quota=quota(1) | {"otherResources": {"gpus": 1}}))
        wait_until(lambda: site.sync() or [line[:20] for line in site.plan()] == ["refuse Workspace odd"])
        assert "`gpus` is not a resource" in site.events("odd")[0]
        cluster.delete(WORKSPACE.path("odd"))

        assert (site.lost(), site.still_held()) == (set(), set())
        hard = site.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", "tenant-ada")["spec"]["hard"]
        assert [hard[key] for key in ("limits.cpu", "limits.memory", "requests.storage", GPU)] == [
            "25",
            "6Gi",
            "15Gi",
            "3",
        ]
        ada = site.tenant("ada")
        assert (ada["spec"]["personalWorkspace"], ada["status"]["personalWorkspaceCreated"]) == (own, True)
        assert ada["status"]["ready"] and ada["status"]["keycloak"]["userCreated"]["name"] == "an-id"
        wait_until(lambda: site.may("ada", "create", "templates", "tenant-ada", group=P[:-1]))
        assert site.tenant("new")["status"]["keycloak"]["userCreated"] == {"created": True, "name": new.sub}
        assert site.get(kinds.CLAIM, "new-drive", DRIVES)

        # A takeover lifts no limit, and a CRD without `permissions` in the place of ours removes none.
        assert limits(site, "bob").keys() >= inherited.keys() and limits(site, "bob")[STORAGE] == "0"
        permitted.refresh_from_db()
        assert permitted.permissions == {"tolerations": ["example.org/exam"]}
        assert "example.org/exam" in annotations_of(site.get(WORKSPACE, "permitted"))[metadata.SPEC]

        # A limit that was not there before waits until the site enforces.
        ManagedNamespace.objects.filter(owner_name="early").update(enforced=False)
        site.patch(
            kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", {"spec": {"hard": {STORAGE: None}}}, "tenant-early"
        )
        site.converge()
        assert STORAGE not in limits(site, "early")
        enforcement.switch(actor=SHELL, enforced=True)
        site.converge()
        assert limits(site, "early")[STORAGE] == "0"

        # Whoever leaves a course keeps its limits, at 0.
        for roles, expected in (([{"name": course, "role": "user"}], ["1", "10Gi"]), ([], ["0", "0"])):
            site.edit("bob", workspaces=roles)
            site.converge()
            assert [limits(site, "bob")[key] for key in (GPU, STORAGE)] == expected

        # An override outlives the field that held it, and a new one works too.
        services.update(actor=SHELL, tenant=new, changes={"quota": quota("3")})
        site.converge()
        assert (site.granted(early)[0], site.granted(new)[0]) == ("7", "3")
        assert json.loads(annotations_of(site.tenant("early"))[metadata.QUOTA]) == quota("7")
        assert any("has no spec.quota" in event for event in site.events("new"))
        services.update(actor=SHELL, tenant=new, changes={"quota": None})
        site.converge()
        assert (fresh(new).quota, site.granted(new)[0]) == (None, "0")

        row = Tenant.objects.get(name="ada").memberships.get().workspace
        workspaces.update(actor=SHELL, workspace=row, changes={"quota": quota("500m")})
        small = make_workspace("small", quota=quota("1", "512Mi"))
        site.attempt()
        for one in (row, small):
            one.refresh_from_db()
            assert "Give CPU as a whole number from `1`, and at least `1Gi`" in one.last_error
            workspaces.update(actor=SHELL, workspace=one, changes={"quota": quota("1")})
        site.patch(WORKSPACE, course, {"spec": {"quota": {"disk": "20Gi"}}})
        site.converge()
        assert site.get(WORKSPACE, course)["spec"]["quota"] == quota(1) | {"disk": "20Gi", "otherResources": {GPU: "1"}}
        hard = site.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", "tenant-ada")["spec"]["hard"]
        assert hard["requests.storage"] == "25Gi"
