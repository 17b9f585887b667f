"""A cluster as the CrownLabs tenant operator leaves it. Nothing here uses the portal's own builders."""

import base64
import json
from datetime import timedelta

from django.utils import timezone

from core.kube import kinds
from core.kube.kinds import Kind, name_of, namespace_of, uid_of
from core.text import timestamp
from portal.install import manifests
from tenants.manifests import TENANT
from tests.factories import unique
from tests.servers.lab import Lab
from tests.servers.waiting import wait_until
from workspaces.manifests import WORKSPACE

P = "crownlabs.polito.it/"
FINALIZER = f"{P}tenant-operator"
DRIVES = "mydrive-pvcs"
INSTANCE = Kind("Instance", f"{P}v1alpha2", "instances")
TEMPLATE = Kind("Template", f"{P}v1alpha2", "templates")
READ = ["get", "list", "watch"]
ALL = [*READ, "create", "update", "patch", "delete", "deletecollection"]


def chart():
    """What CrownLabs' chart installs. Of Instances and Templates only the names matter."""
    roles = {
        "view-templates": [(P[:-1], ["templates"], READ)],
        "manage-templates": [(P[:-1], ["templates"], ALL)],
        "manage-tenants": [(P[:-1], ["tenants"], [*READ, "create", "update", "patch"])],
        "sandbox": [
            ("", ["pods", "endpoints", "secrets", "services", "serviceaccounts", "persistentvolumeclaims"], ALL),
            ("", ["resourcequotas"], READ),
            ("apps", ["deployments"], ALL),
        ],
    }
    for name, granted in roles.items():
        rules = [{"apiGroups": [group], "resources": resources, "verbs": verbs} for group, resources, verbs in granted]
        yield kinds.CLUSTER_ROLE.new(f"crownlabs-{name}", rules=rules)
    for kind in (INSTANCE, TEMPLATE):
        schema = {"openAPIV3Schema": {"type": "object"}}
        version = {"name": "v1alpha2", "served": True, "storage": True, "schema": schema}
        names = {"kind": kind.name, "plural": kind.plural}
        spec = {"group": P[:-1], "scope": "Namespaced", "names": names, "versions": [version]}
        yield kinds.CRD.new(kind.definition, spec=spec)
    yield kinds.NAMESPACE.new(DRIVES)


def install(cluster, items):
    cluster.kubectl("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": list(items)}))


def binding(role, kind, subject):
    group = {"apiGroup": kinds.RBAC_GROUP}
    return {
        "roleRef": {**group, "kind": "ClusterRole", "name": role},
        "subjects": [{**group, "kind": kind, "name": subject}],
    }


class Site(Lab):
    def __init__(self, cluster, settings):
        super().__init__(cluster, settings)
        self.settings = settings
        self.made = {}  # the UID of everything that the operator made, by kind, name and namespace

    def configure(self, *, crownlabs, drives=True, mirrors=False):
        """Change the settings and apply `manifests` again, as an operator would. The webhook has tests of its own."""
        self.settings.PORTAL_CROWNLABS, self.settings.PORTAL_DRIVE_CLASS = crownlabs, "rook-nfs" if drives else ""
        self.settings.PORTAL_DRIVE_MIRROR_CLASS = "pvc-mirror" if mirrors else ""
        self.settings.PORTAL_KEEP_ALIVE_SECONDS = 168 * 3600 if crownlabs else 0
        cores = {"requests.cpu": "2" if crownlabs else "4"}
        self.settings.PORTAL_SANDBOX_QUOTA = self.settings.PORTAL_SANDBOX_QUOTA | cores
        skipped = ("WebhookConfiguration", kinds.CRD.name)
        wanted = [item for item in manifests.everything() if not item["kind"].endswith(skipped)]
        applied = vars(self.cluster).setdefault("applied", [])
        if changed := [item for item in wanted if item not in applied]:
            install(self.cluster, changed)
        applied[:] = wanted

    def converge(self):
        def done():
            self.look()
            self.attempt()
            assert self.plan() == []
            return True

        wait_until(done)
        self.settle()

    def lost(self):
        """What the operator made and is gone, going, or another object now."""
        found = {key: self.get(*key) for key in self.made}
        return {
            f"{key[0].name} {key[1]}"
            for key, item in found.items()
            if not item or uid_of(item) != self.made[key] or kinds.is_terminating(item)
        }

    def still_held(self):
        found = {key: self.get(*key) or {"metadata": {}} for key in self.made}
        return {
            f"{key[0].name} {key[1]}"
            for key, item in found.items()
            if item["metadata"].get("ownerReferences") or FINALIZER in item["metadata"].get("finalizers", [])
        }

    def make(self, kind, item):
        made = wait_until(lambda: self.cluster.post(kind.path(namespace=namespace_of(item)), item))
        self.made[kind, name_of(item), namespace_of(item)] = uid_of(made)
        return made

    def child(self, cr, kind, name, namespace="", labels=None, *, targeted=True, **body):
        labels = {**(self.labels if targeted else {}), f"{P}managed-by": cr["kind"].lower(), **(labels or {})}
        item = kind.new(name, namespace, labels=labels, **body)
        owner = {"apiVersion": cr["apiVersion"], "kind": cr["kind"], "name": name_of(cr), "uid": uid_of(cr)}
        item["metadata"]["ownerReferences"] = [{**owner, "controller": True, "blockOwnerDeletion": True}]
        return self.make(kind, item)

    def _resource(self, kind, item, status):
        item["metadata"]["finalizers"] = [FINALIZER]
        cr = self.make(kind, item)
        if status:
            self.cluster.patch(f"{kind.path(name_of(cr))}/status", {"status": status})
        return cr

    def old_workspace(self, name, **spec):
        home = f"workspace-{name}"
        status = {"ready": True, "namespace": {"created": True, "name": home}}
        cr = self._resource(WORKSPACE, self.workspace_file(name, **spec), status)
        self.child(cr, kinds.NAMESPACE, home, labels={f"{P}type": "workspace"})
        for role, holders in (("crownlabs-view-templates", "user"), ("crownlabs-manage-templates", "manager")):
            self.child(cr, kinds.ROLE_BINDING, role, home, **binding(role, "Group", f"kubernetes:{home}:{holders}"))
        for role in ("crownlabs-manage-instances", "crownlabs-manage-tenants"):
            granted = binding(role, "Group", f"kubernetes:{home}:manager")
            self.child(cr, kinds.CLUSTER_ROLE_BINDING, f"{role}-{name}", **granted)
        return name

    def old_tenant(self, name, roles=None, *, days_away=1, served=True, annotations=None, status=None, **spec):
        """One who has been away for over 7 days has no namespace. One who was never `served` has nothing at all."""
        spec["lastLogin"] = timestamp(timezone.now() - timedelta(days=days_away))
        spec["workspaces"] = [{"name": workspace, "role": role} for workspace, role in (roles or {}).items()]
        unset = {"created": False}
        usual = {"ready": True, "personalNamespace": unset, "sandboxNamespace": unset, "failingWorkspaces": []}
        usual |= {"subscriptions": {"keycloak": "Ok"}, "quota": {"cpu": "2", "memory": "4Gi", "instances": 1}}
        cr = self._resource(TENANT, self.tenant_file(name, annotations, **spec), served and usual | (status or {}))
        if served:
            stem = name.replace(".", "-")
            role = f"crownlabs-manage-tenant-{stem}"
            rule = {"apiGroups": [P[:-1]], "resources": ["tenants"], "resourceNames": [name]}
            self.child(cr, kinds.CLUSTER_ROLE, role, rules=[{**rule, "verbs": [*READ, "patch", "update"]}])
            self.child(cr, kinds.CLUSTER_ROLE_BINDING, role, **binding(role, "User", name))
            self.child(cr, kinds.CLAIM, f"{stem}-drive", DRIVES, spec=claim_spec())
            self.provision(f"{stem}-drive", rook(f"/{name}"))
            if days_away < 7:
                self._personal(cr, f"tenant-{stem}")
            if spec.get("createSandbox"):
                self._sandbox(cr, f"sandbox-{stem}")
        return name

    def _personal(self, cr, home):
        labels = {f"{P}type": "tenant", f"{P}name": name_of(cr), f"{P}instance-resources-replication": "true"}
        self.child(cr, kinds.NAMESPACE, home, labels=labels)
        hard = {"limits.cpu": "2", "requests.cpu": "2", "limits.memory": "4Gi", "requests.memory": "4Gi"}
        hard["count/instances.crownlabs.polito.it"] = "1"
        self.child(cr, kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", home, spec={"hard": hard})
        role = "crownlabs-manage-instances"
        self.child(cr, kinds.ROLE_BINDING, role, home, **binding(role, "User", name_of(cr)))
        trusted = {"namespaceSelector": {"matchLabels": {f"{P}allow-instance-access": "true"}}}
        for name, peer in (("deny", {"podSelector": {}}), ("allow-trusted", trusted)):
            spec = {"podSelector": {}, "ingress": [{"from": [peer]}]}
            self.child(cr, kinds.NETWORK_POLICY, f"crownlabs-{name}-ingress-traffic", home, spec=spec)
        data = {"server-name": "nfs.rook-ceph", "path": f"/{name_of(cr)}"}
        self.child(cr, kinds.SECRET, "mydrive-info", home, type="Opaque", stringData=data)

    def _sandbox(self, cr, home):
        def child(kind, name, namespace="", **body):
            labels = {f"{P}type": "sandbox", f"{P}tenant": name_of(cr)}
            self.child(cr, kind, name, namespace, labels, targeted=False, **body)

        child(kinds.NAMESPACE, home)
        child(kinds.ROLE_BINDING, "sandbox-editor", home, **binding("crownlabs-sandbox", "User", name_of(cr)))
        hard = {"limits.cpu": "4", "requests.cpu": "2", "limits.memory": "8G", "requests.memory": "8G"}
        child(kinds.RESOURCE_QUOTA, "sandbox-resource-quota", home, spec={"hard": hard})
        defaults = {"default": {"cpu": "100m", "memory": "250M"}, "defaultRequest": {"cpu": "10m", "memory": "50M"}}
        child(kinds.LIMIT_RANGE, "sandbox-limit-range", home, spec={"limits": [{"type": "Container", **defaults}]})

    def provision(self, claim, source):
        """Be the storage class's provisioner. Without the claim's UID, binding would wait for the next resync."""
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "storageClassName": "rook-nfs"}
        name, path = unique("volume"), kinds.CLAIM.path(claim, DRIVES)
        reference = {"namespace": DRIVES, "name": claim, "uid": uid_of(self.cluster.get(path))}
        self.cluster.post(kinds.VOLUME.path(), kinds.VOLUME.new(name, spec={**spec, **source, "claimRef": reference}))
        wait_until(lambda: self.cluster.get(path)["status"]["phase"] == "Bound")

    def drive_info(self, namespace):
        secret = self.get(kinds.SECRET, "mydrive-info", namespace)
        return secret and {key: base64.b64decode(text).decode() for key, text in secret["data"].items()}

    def group_may(self, role, verb, resource, namespace=""):
        attributes = {"verb": verb, "group": P[:-1], "resource": resource, "namespace": namespace}
        spec = {"user": "somebody", "groups": [f"kubernetes:{role}"], "resourceAttributes": attributes}
        review = self.cluster.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return review["status"]["allowed"]


def claim_spec():
    requests = {"requests": {"storage": "1Gi"}}
    return {"accessModes": ["ReadWriteMany"], "storageClassName": "rook-nfs", "resources": requests}


def rook(share, server="nfs"):
    attributes = {"server": server, "clusterID": "rook-ceph", "share": share}
    return {"csi": {"driver": "nfs.example.org", "volumeHandle": share, "volumeAttributes": attributes}}
