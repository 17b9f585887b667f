"""A student at the real API server, and the objects that they try."""

import json
from contextlib import contextmanager

from core.kube import kinds
from core.kube.manifests import role_ref, user
from portal.install import guards, policies
from tests.factories import fresh, make_tenant, make_workspace, quota, unique
from tests.servers.waiting import wait_until

GPU = "nvidia.com/gpu"
BACKEND = {"service": {"name": "shop", "port": {"number": 80}}}
JOB = kinds.Kind("Job", "batch/v1", "jobs")
CRON_JOB = kinds.Kind("CronJob", "batch/v1", "cronjobs")
STATEFUL_SET = kinds.Kind("StatefulSet", "apps/v1", "statefulsets")
KINDS = {
    kind.name: kind
    for kind in (
        *kinds.BY_NAME.values(),
        kinds.POD,
        kinds.SERVICE,
        kinds.INGRESS,
        kinds.DEPLOYMENT,
        kinds.DISRUPTION_BUDGET,
        JOB,
        CRON_JOB,
        STATEFUL_SET,
    )
}


def pod(container=None, annotations=None, **spec):
    containers = [{"name": "main", "image": "busybox", **(container or {})}]
    return kinds.POD.new("trial", annotations=annotations, spec={"containers": containers, **spec})


def limited(resource, amount="1"):
    return {"resources": {"limits": {resource: amount, "memory": "64Mi"}}}


def tolerating(key, **more):
    return pod(tolerations=[{"key": key, "operator": "Exists", **more}])


def mounting(**source):
    return pod(volumes=[{"name": "data", **source}])


def workload(kind, of, **more):
    template = {"metadata": {**of["metadata"], "labels": {"app": "trial"}}, "spec": of["spec"]}
    if kind not in (JOB, CRON_JOB):
        return kind.new("trial", spec={"selector": {"matchLabels": {"app": "trial"}}, "template": template, **more})
    job = {"template": {**template, "spec": {**of["spec"], "restartPolicy": "Never"}}}
    return kind.new("trial", spec=job if kind is JOB else {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job}})


def claim(annotations=None, **spec):
    usual = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return kinds.CLAIM.new("trial", annotations=annotations, spec={**usual, "storageClassName": "standard", **spec})


def service(annotations=None, **spec):
    return kinds.SERVICE.new("trial", annotations=annotations, spec={"ports": [{"port": 80}], **spec})


def ingress(host="shop.HOME.apps.example.org", annotations=None, path="/", backend=BACKEND, **spec):
    rule = {"host": host, "http": {"paths": [{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]}}
    return kinds.INGRESS.new("trial", annotations=annotations, spec={"rules": [rule], **spec})


def budget(**spec):
    return kinds.DISRUPTION_BUDGET.new("trial", spec={"selector": {"matchLabels": {"app": "shop"}}, **spec})


def named(name, item):
    return {**item, "metadata": {**item["metadata"], "name": name}}


class Student:
    def __init__(self, lab, ready=True, **course):
        self.lab, self.cluster = lab, lab.cluster
        self.course = make_workspace(unique("course"), **{"quota": quota(), **course})
        entries = [{"name": self.course.name, "role": "user"}]
        self.tenant = fresh(make_tenant(unique("ada"), createSandbox=True, workspaces=entries))
        self.name, self.home, self.sandbox = self.tenant.name, self.tenant.personal.name, self.tenant.sandbox.name
        lab.settle()
        # Until each has its service account, and its quota is counted.
        for namespace in (self.home, self.sandbox) if ready else ():
            wait_until(lambda namespace=namespace: self.tries(pod(), namespace) == "")

    def send(self, method, path, body=None, user=None):
        kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Impersonate-User": user or self.name, "Content-Type": kind}
        return self.cluster.session.request(method, self.cluster.url + path, json=body, headers=headers, timeout=60)

    def post(self, item, namespace=None, query="", user=None):
        """`HOME` in the object stands for the namespace."""
        namespace = namespace or self.home
        body = json.loads(json.dumps(item).replace("HOME", namespace))
        return self.send("POST", KINDS[item["kind"]].path(namespace=namespace) + query, body, user)

    def tries(self, item, namespace=None, user=None):
        """The refusal of a dry run, or ""."""
        return refusal(self.post(item, namespace, "?dryRun=All", user))

    def makes(self, item, namespace=None):
        wait_until(lambda: self.tries(item, namespace) == "")
        answer = self.post(item, namespace)
        assert answer.ok, answer.text
        return answer

    def path(self, item):
        return KINDS[item["kind"]].path(kinds.name_of(item), self.home)

    def patches(self, item, patch, subresource=""):
        return refusal(self.send("PATCH", self.path(item) + subresource, patch))

    def kubectl(self, *arguments):
        return self.cluster.kubectl(*arguments, f"--as={self.name}", f"--namespace={self.home}").stdout


def refusal(answer):
    return "" if answer.ok else answer.json()["message"]


def let_in(student, username, namespace=None, role="tenant-portal-workloads"):
    """Give a component the student's rights."""
    namespace, role = namespace or student.home, role_ref(role)
    binding = kinds.ROLE_BINDING.new(unique("component"), roleRef=role, subjects=[user(username)])
    student.cluster.post(kinds.ROLE_BINDING.path(namespace=namespace), binding)


def apply(cluster, items, verb="apply"):
    cluster.kubectl(verb, "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


@contextmanager
def installed(lab, settings, **changed):
    """The guards for other settings, on the shared cluster, for a while."""
    before = guards.everything()
    for name, value in changed.items():
        setattr(settings, name, value)
    wanted = guards.everything()
    apply(lab.cluster, wanted)
    try:
        _wait_for_policies(lab.cluster)
        yield
    finally:
        apply(lab.cluster, before)
        if added := [item for item in wanted if kinds.name_of(item) not in map(kinds.name_of, before)]:
            apply(lab.cluster, added, "delete")
        _wait_for_policies(lab.cluster)


def _wait_for_policies(cluster):
    """The API server takes in changed policies a moment later, in order. So wait for one that is made last."""
    name = unique("last")
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    matched = {"resourceRules": [{**rule, "resourceNames": [name]}]}
    policy = policies.POLICY.new(name, spec={"matchConstraints": matched, "validations": [{"expression": "false"}]})
    last = [policy, policies.binding(policy, "", ["Deny"], {})]
    apply(cluster, last)
    try:
        path = "/api/v1/namespaces/default/configmaps?dryRun=All"
        wait_until(lambda: "denied request" in cluster.request("POST", path, {"metadata": {"name": name}}).text)
    finally:
        apply(cluster, last, "delete")
