"""A starter is judged on saving as it would be in a team's namespace, though there is none yet."""

import json

import pytest

from core.errors import Refused
from core.kube import kinds, metadata
from teaching.assignments.models import Assignment
from teaching.assignments.services import assignments
from tests.course import Course
from tests.factories import quota, unique
from tests.servers.lab import deployment, pod
from workspaces.models import Workspace

RBAC = "rbac.authorization.k8s.io"


def web(replicas=1, container=None, annotations=None, **spec):
    item = kinds.DEPLOYMENT.new("web", annotations=annotations, spec=deployment("web", **container or {})["spec"])
    item["spec"]["template"]["spec"] |= spec
    item["spec"]["replicas"] = replicas
    return item


def binding(subject):
    role = {"apiGroup": RBAC, "kind": "Role", "name": "reader"}
    return kinds.ROLE_BINDING.new("reader", roleRef=role, subjects=[subject])


def ingress(host):
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "web", "port": {"number": 80}}}}
    return kinds.INGRESS.new("web", spec={"rules": [{"host": host, "http": {"paths": [path]}}]})


def database(size):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    spec = deployment("db", volumeMounts=[{"name": "data", "mountPath": "/data"}])["spec"]
    templates = [{"metadata": {"name": "data"}, "spec": claim}]
    return kinds.STATEFUL_SET.new("db", spec=spec | {"replicas": 2, "volumeClaimTemplates": templates})


ROLE = kinds.ROLE.new("reader", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
GPU = {"resources": {"limits": {"nvidia.com/gpu": "1"}}}
DRIVE = {"volumes": [{"name": "drive", "nfs": {"server": "drive.invalid", "path": "/ada"}}]}


@pytest.fixture
def save(lab, settings):
    settings.PORTAL_INGRESS_DOMAIN = "labs.example.net"
    course = Course.make(unique("course"))
    Workspace.objects.filter(pk=course.workspace.pk).update(permissions={"ingress": True})
    course.workspace.refresh_from_db()

    def save(*objects, **fields):
        """The refusal, or ""."""
        fields = {"title": "Lab", "quota": quota(), "starter": "\n---\n".join(map(json.dumps, objects)), **fields}
        try:
            assignments.create(**course.as_teacher, name=unique("lab"), fields=fields)
        except Refused as refusal:
            assert refusal.field == "starter"
            return refusal.message
        return ""

    return save


def test_what_members_may_make_is_saved_and_nothing_is_made(save, lab):
    account = kinds.SERVICE_ACCOUNT.new("robot")
    secret = kinds.SECRET.new("login", "{{namespace}}", stringData={"user": "{{team}}"})
    assert save(web(serviceAccountName="robot"), account, secret, database("1Gi"), ingress("api.{{host}}")) == ""
    assert save(ROLE, binding({"kind": "ServiceAccount", "name": "robot"}), rbac=True) == ""
    assert lab.get(kinds.SECRET, "login", metadata.PROBE) is None
    assert lab.get(kinds.ROLE, "reader", metadata.PROBE) is None


def test_what_members_may_not_make_is_refused_with_its_cause(save):
    outsider = {"apiGroup": RBAC, "kind": "User", "name": "eve"}
    cases = {
        "may not make or change `resourcequotas`": save(kinds.RESOURCE_QUOTA.new("more", spec={})),
        "whole cluster": save(kinds.NAMESPACE.new("mine")),
        "another namespace": save(kinds.CONFIG_MAP.new("notes", "default")),
        "no field `spec.replica`": save(web() | {"spec": web()["spec"] | {"replica": 2}}),
        "`Deployment web`": save(web(container={"securityContext": {"privileged": True}})),
        "nvidia.com/gpu": save(web(container=GPU, annotations={metadata.RESOURCES: "nvidia.com/gpu"})),
        "not your drive": save(web(annotations={metadata.DRIVE: "drive.invalid:/ada"}, **DRIVE)),
        "is not yours": save(ingress("portal.example.org")),
        "no `{{host}}`": save(ingress("{{host}}"), internet=False),
        "Teams may not make one": save(ROLE),
        "only ServiceAccounts": save(ROLE, binding(outsider), rbac=True),
        "needs 3, and a team has 2": save(web(3, {"resources": {"limits": {"cpu": "1", "memory": "64Mi"}}})),
        "needs 30Gi": save(database("15Gi")),
        "`Pod bare`": save({"apiVersion": "v1", "kind": "Pod"} | pod("bare", ports=[{"containerPort": 0}])),
    }
    assert {words: said for words, said in cases.items() if words not in said} == {}
    assert not Assignment.objects.exists()
