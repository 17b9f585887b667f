"""`tenant-portal webhook`, called over TLS by the real API server with the configuration that `manifests` prints."""

import json

import pytest
from django.utils import timezone

from core.kube import kinds, metadata
from core.kube.kinds import labels_of
from core.kube.manifests import role_ref, user
from core.text import timestamp
from portal.install import manifests
from portal.local import tls
from portal.local.state import HOST
from portal.webhook.configuration import GROUP, MUTATING, VALIDATING
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.factories import make_key, make_person, make_workspace, quota, unique
from tests.portal.webhook.conftest import SECRET
from tests.servers.programs import logged


@pytest.fixture
def install(cluster):
    paths = []

    def install(kind, item):
        cluster.post(kind.path(), item)
        paths.append(kind.path(kinds.name_of(item)))

    yield install
    for path in paths:
        cluster.delete(path)


def let_write_tenants(install, *usernames, verbs=("get", "create", "update", "patch")):
    """By default what CrownLabs gives each manager."""
    name = unique("manage-tenants")
    rule = {"apiGroups": [GROUP], "resources": ["tenants"], "verbs": verbs}
    install(kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE.new(name, rules=[rule]))
    binding = kinds.CLUSTER_ROLE_BINDING.new(name, roleRef=role_ref(name), subjects=[*map(user, usernames)])
    install(kinds.CLUSTER_ROLE_BINDING, binding)


def test_the_api_server_lets_through_only_what_the_portal_allows(lab, programs, install, settings, wait_until):
    course, ada, tom, bob, root = map(unique, ("course", "ada", "tom", "bob", "root"))
    make_workspace(course, "withApproval")
    make_person(ada), make_person(tom, {course: "manager"})
    lab.settle()

    certificate, address = tls.issue(programs.state, "webhook"), f"{HOST}:{programs.state.port('webhook')}"
    flags = (f"--bind={address}", f"--cert={certificate.file}", f"--key={certificate.key_file}")
    env = {"PORTAL_WEBHOOK_SECRET": SECRET, "PORTAL_SELECTOR": settings.PORTAL_SELECTOR}
    webhook = programs.launch("webhook", "portal", "webhook", *flags, **env)
    webhook.is_ready = lambda: tls.loopback_session(certificate.ca_file).get(f"https://{address}/healthz").ok
    webhook.wait_ready()

    settings.PORTAL_CROWNLABS, settings.PORTAL_WEBHOOK_SECRET = True, SECRET
    for item in manifests.everything():  # as printed for a webhook in the cluster
        for kind in {MUTATING, VALIDATING}:
            if item["kind"] == kind.name:
                lab.cluster.post(f"{kind.path()}?dryRun=All", item)
    settings.PORTAL_WEBHOOK_URL, settings.PORTAL_WEBHOOK_CA_FILE = f"https://{address}", str(certificate.ca_file)
    printed = {item["kind"]: item for item in manifests.everything()}
    settings.PORTAL_CROWNLABS = False
    for kind in (MUTATING, VALIDATING):
        install(kind, printed[kind.name])
    let_write_tenants(install, ada, tom)
    let_write_tenants(install, root, verbs=["*"])

    def apply(who, name, meta=None, query="", **spec):
        """As the CrownLabs frontend writes: a forced server-side apply. Returns the refusal, if any."""
        body = TENANT.new(name, spec=spec)
        body["metadata"] |= meta or {}
        response = lab.cluster.session.patch(
            f"{lab.cluster.url}{TENANT.path(name)}?force=true&fieldManager={unique('frontend')}{query}",
            data=json.dumps(body),
            headers={"Content-Type": "application/apply-patch+yaml", "Impersonate-User": who},
            timeout=60,
        )
        return "" if response.ok else response.json()["message"]

    def place(role):
        return [{"name": course, "role": role}]

    newcomer = {"firstName": "Bob", "lastName": "New", "email": "bob@example.org", "workspaces": place("user")}
    wait_until(lambda: "Only an admin" in apply(ada, ada, query="&dryRun=All", quota=quota(cpu="99")))
    wait_until(lambda: not apply(tom, bob, query="&dryRun=All", **newcomer))

    key = make_key("ada@host:laptop")
    assert not apply(ada, ada, lastLogin=timestamp(timezone.now()))
    assert not apply(ada, ada, publicKeys=[key])
    assert "Only a manager" in apply(ada, ada, workspaces=place("user"))
    assert not apply(ada, ada, workspaces=place("candidate"))
    assert not apply(tom, ada, workspaces=place("user"))
    assert "another person" in apply(tom, bob, **newcomer, quota=quota(cpu="999"))
    assert not apply(tom, bob, **newcomer)
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1"}
    for forged in (
        {"labels": {f"{metadata.WORKSPACE_ROLE}exam": "manager"}},
        {"finalizers": ["example.org/keep"]},
        {"ownerReferences": [owner]},
    ):
        assert "Only an admin" in apply(tom, ada, forged)
    assert not apply(root, root, **newcomer) and lab.labels.items() <= labels_of(lab.tenant(root)).items()

    lab.sync()
    student, added = Tenant.objects.get(name=ada), Tenant.objects.get(name=bob)
    assert (student.keys.get().line, student.memberships.get().role) == (key, "user")
    assert (added.origin, added.memberships.get().role, added.ready) == ("found", "user", True)

    assert programs.end(webhook) == 0 and SECRET not in webhook.output()
    assert any(line["message"] == f"CREATE of Tenant {bob} by {tom}: allowed" for line in logged(webhook))

    refusal = apply(ada, ada, publicKeys=[])
    assert "failed calling webhook" in refusal and SECRET in refusal  # a limit that docs/operators/security.md states
    assert not apply(root, ada, quota=quota(cpu="7")) and not apply(root, unique("late"), **newcomer)
    later = make_person(unique("later")).tenant
    lab.sync()
    assert lab.tenant(later.name)["status"]["ready"] and lab.granted(student)[0] == "7"
