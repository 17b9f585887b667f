"""Reviews as the API server sends them, through the webhook's WSGI application."""

import base64
import copy
import io
import json
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from core.actor import SHELL
from core.kube import metadata
from core.sync import lifecycle
from core.sync.models import IssuedSpec
from core.text import timestamp
from portal.webhook import rules, server
from teaching.services import members
from tenants import manifests, services, specs
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tenants.models import Tenant
from tests.factories import fresh, make_key, make_person, make_tenant, make_workspace, quota
from tests.portal.webhook.conftest import SECRET, SELECTOR
from workspaces.models import Workspace


@pytest.fixture(autouse=True)
def campus(crownlabs):
    make_workspace("open"), make_workspace("asks", "withApproval"), make_workspace("exam", "")
    make_person("ada", {"open": "user"})
    make_person("tom", {"asks": "manager"})


def call(path, body, method="POST", **headers):
    statuses = []
    environ = {"PATH_INFO": path, "REQUEST_METHOD": method, "wsgi.input": io.BytesIO(body), **headers}
    (content,) = server.application(environ, lambda status, headers: statuses.append(int(status[:3])))
    return statuses[0], json.loads(content)


def review(who, old, new, **more):
    request = {"uid": "1", "userInfo": {"username": who}, "oldObject": old, "object": new, **more}
    return json.dumps({"request": request}).encode()


def everything():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor)
        return [cursor.execute(f'SELECT * FROM "{table}" ORDER BY 1').fetchall() for table in tables]


def refusal(who, old, new, **more):
    """Empty if the write may pass. Either way, judging it leaves no trace."""
    before = everything()
    status, answer = call(f"/validate/{SECRET}", review(who, old, new, **more))
    assert (status, answer["response"]["uid"]) == (200, "1") and everything() == before
    return "" if answer["response"]["allowed"] else answer["response"]["status"]["message"]


def synced(name):
    """The Tenant as a reconcile would have written it."""
    tenant = fresh(Tenant.objects.get(name=name))
    IssuedSpec.objects.update_or_create(owner=str(tenant.owner), serial=0, defaults={"spec": specs.of(tenant)})
    return manifests.custom_resource(tenant)


def edit(who, target, meta=None, **spec):
    old = synced(target) if isinstance(target, str) else target
    new = copy.deepcopy(old)
    new["spec"] |= spec
    for part, value in (meta or {}).items():
        new["metadata"][part] = new["metadata"].get(part, {}) | value if isinstance(value, dict) else value
    return refusal(who, old, new)


def mutated(who, name, step="mutate", labels=None, annotations=None, **spec):
    profile = {"firstName": "New", "lastName": "Person", "email": "new@example.org", "createSandbox": False}
    cr = manifests.TENANT.new(name, labels=labels, annotations=annotations, spec=profile | spec)
    response = call(f"/{step}/{SECRET}", review(who, None, cr))[1]["response"]
    for change in json.loads(base64.b64decode(response.get("patch", "W10="))):
        cr["metadata"][change["path"].rpartition("/")[2]] = change["value"]
    return cr


def create(who, name="s123456", **details):
    return refusal(who, None, mutated(who, name, **{"workspaces": places(asks="user"), **details}))


def places(**roles):
    return [{"name": name, "role": role} for name, role in roles.items()]


def hours_ago(hours):
    return timestamp(timezone.now() - timedelta(hours=hours))


def test_the_frontends_ordinary_writes_pass():
    assert not edit("ada", "ada", lastLogin=hours_ago(-1))
    assert not edit("ada", "ada", publicKeys=[f"{make_key('')} laptop", f"{make_key('ada@host')}:desk"])
    assert not edit("ada", "ada", workspaces=places(open="user", asks="candidate"))
    assert not edit("tom", "tom", workspaces=places(asks="manager", open="user"))
    assert not edit("tom", "ada", workspaces=places(open="user", asks="user"), email="ADA@example.org")
    assert not edit("tom", "ada", workspaces=places(asks="manager", open="user"))
    assert not create("tom")


@pytest.mark.parametrize(
    ("who", "target", "spec", "cause"),
    [
        ("ada", "ada", {"workspaces": places(open="manager")}, "Only a manager"),
        ("ada", "ada", {"workspaces": places(open="user", asks="user")}, "Only a manager"),
        ("ada", "ada", {"workspaces": places(open="user", exam="user")}, "no such workspace"),
        ("ada", "ada", {"workspaces": places(open="user", ghost="user")}, "no such workspace"),
        ("ada", "ada", {"workspaces": [{"name": "open", "role": "user", "more": 1}]}, "Only an admin"),
        ("ada", "ada", {"quota": quota(cpu="99")}, "Only an admin"),
        ("ada", "ada", {"personalWorkspace": quota(cpu=99)}, "Only an admin"),
        ("ada", "ada", {"email": "other@example.org"}, "Only an admin"),
        ("ada", "ada", {"lastLogin": "2000-01-01T00:00:00Z"}, "within 24 hours"),
        ("ada", "ada", {"lastLogin": None}, "within 24 hours"),
        ("ada", "ada", {"publicKeys": ["nonsense"]}, "publicKeys: "),
        ("ada", "ada", {"publicKeys": ["-----BEGIN OPENSSH PRIVATE KEY-----"]}, "private key"),
        ("ada", "ada", {"publicKeys": [make_key("") + "\n"]}, "on one line"),
        ("ada", "tom", {"workspaces": places(asks="manager", open="user")}, "Only a manager"),
        ("tom", "ada", {"workspaces": places(asks="user")}, "Only a manager"),
        ("tom", "ada", {"publicKeys": [make_key()]}, "another person"),
        ("tom", "ada", {"createSandbox": True}, "another person"),
        ("tom", "ada", {"lastLogin": "2030-01-01T00:00:00Z"}, "another person"),
        ("tom", "tom", {"workspaces": places(asks="user")}, "needs a manager"),
        ("Ada", "ada", {"publicKeys": [make_key()]}, "no lab account"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else value,
)
def test_what_the_portal_refuses_is_refused(who, target, spec, cause):
    assert cause in edit(who, target, **spec)


def test_blocks_files_settings_and_suspensions_hold_here_too(settings):
    ada = Tenant.objects.get(name="ada")
    assert not edit("ada", "ada", createSandbox=True)
    settings.PORTAL_SANDBOX_FOR = "admins"
    assert "Only an admin" in edit("ada", "ada", createSandbox=True)
    members.change(
        actor=SHELL, workspace=Workspace.objects.get(name="open"), action="remove", names=["ada"], block=True
    )
    assert "removed you" in edit("ada", "ada", workspaces=places(open="user"))
    owned = synced("ada")
    owned["metadata"]["annotations"][metadata.GITOPS] = "publicKeys"
    assert "GitOps" in edit("ada", owned, publicKeys=[make_key()])
    services.suspend(actor=SHELL, tenant=ada)
    assert "suspended" in edit("ada", "ada", lastLogin=hours_ago(-1))


def test_a_manager_creates_a_person_with_nothing_but_a_name_and_a_place():
    for spec in ({"quota": quota(cpu="999")}, {"createSandbox": True}, {"publicKeys": [make_key()]}):
        assert "another person" in create("tom", **spec)
    assert "Only an admin" in create("tom", personalWorkspace=quota(cpu=999))
    assert "Only a manager" in create("tom", workspaces=places(asks="user", open="user"))
    assert "that you manage" in create("tom", workspaces=[])
    assert "Only an admin" in create("tom", annotations={metadata.USERNAME: "root"})
    assert "Only an admin" in create("tom", labels={SELECTOR: "staging"})
    assert "Only an admin" in create("ada")


def test_a_managers_tenant_gets_no_keycloak_account_and_revives_nobody():
    cr = mutated("tom", "ops", annotations={metadata.ACCOUNT: "wanted"}, workspaces=places(asks="user"))
    assert cr["metadata"]["annotations"] == {metadata.ACCOUNT: "found"}
    del cr["metadata"]["annotations"]
    assert metadata.ACCOUNT in refusal("tom", None, cr)
    lifecycle.delete(actor=SHELL, row=make_tenant("gone"))
    assert "was deleted" in create("tom", "gone")
    assert "deleted" in edit("tom", "gone", workspaces=places(asks="user"))


def test_labels_annotations_finalizers_and_owners_are_for_admins():
    make_person("root", is_admin=True)
    for forged in (
        {"labels": {f"{metadata.WORKSPACE_ROLE}exam": "manager"}},
        {"labels": {SELECTOR: "elsewhere"}},
        {"annotations": {metadata.SERIAL: "999999999999999"}},
        {"annotations": {metadata.SUB: "sub-tom"}},
        {"annotations": {metadata.GITOPS: "quota"}},
        {"finalizers": ["example.org/keep"]},
        {"ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1"}]},
    ):
        assert all("Only an admin" in edit(who, "ada", forged) for who in ("ada", "tom")), forged
        assert not edit("root", "ada", forged)
    held = synced("ada")
    held["metadata"]["finalizers"] = ["crownlabs.polito.it/tenant-operator"]
    assert "finalizers" in edit("tom", held, {"finalizers": []})
    assert not edit("ada", "ada", {"annotations": {rules.LAST_APPLIED: "{}"}})
    assert "Only an admin" in refusal("ada", held, None)
    assert "Only an admin" in refusal("ada", held, held, subResource="status")


def test_neither_a_missing_label_nor_a_service_account_gets_past_the_rules():
    unlabelled = mutated("root", "service-tenant", "label")
    assert "does not manage" in edit("tom", unlabelled, workspaces=places(asks="user"))
    assert "no lab account" in edit("system:serviceaccount:tenant-ada:default", "ada", publicKeys=[make_key()])


def test_a_base_workspace_does_not_stop_a_manager_from_creating_a_person(settings):
    make_workspace("utilities", "")
    settings.PORTAL_BASE_WORKSPACES = ["utilities"]
    assert not create("tom")
    assert not create("tom", workspaces=places(asks="user", utilities="user"))
    assert create("tom", workspaces=places(asks="user", utilities="manager"))


def test_the_service_tenant_is_never_labelled_as_ours_and_any_other_is():
    assert mutated("root", "service-tenant", "label", {SELECTOR: "production"})["metadata"]["labels"] == {SELECTOR: ""}
    assert mutated("root", "bob", "label")["metadata"]["labels"] == {SELECTOR: "production"}
    assert mutated("root", "bob", "label", {SELECTOR: "staging"})["metadata"]["labels"] == {SELECTOR: "staging"}
    assert "Only an admin" in create("tom", "service-tenant")


def test_an_old_last_login_or_an_old_bad_key_does_not_stop_a_key_change():
    old = synced("ada")
    old["spec"] |= {"lastLogin": hours_ago(100), "publicKeys": ["ssh-dss unreadable"]}
    assert not edit("ada", old, publicKeys=["ssh-dss unreadable", make_key()])
    assert not edit("ada", old, publicKeys=[])


def test_a_write_is_judged_alone_while_the_database_and_the_cluster_differ(settings):
    ada, stale = Tenant.objects.get(name="ada"), synced("ada")
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="exam", role="user")
    keys.add(actor=SHELL, tenant=ada, key=make_key())
    assert not edit("tom", stale, workspaces=places(open="user", asks="user"))
    assert "just changed" in edit("tom", stale, workspaces=places(open="user", exam="user"))

    unadopted = mutated("tom", "bob", workspaces=places(asks="user"))
    assert not edit("tom", unadopted, workspaces=places(asks="manager"))
    settings.PORTAL_USERNAME_PREFIX = "oidc:"
    assert not edit("oidc:bob", unadopted, lastLogin=hours_ago(0))
    assert "no lab account" in edit("bob", unadopted, lastLogin=hours_ago(0))


def test_a_caller_without_the_secret_learns_nothing(settings, django_assert_num_queries):
    body = review("ada", synced("ada"), synced("ada"))
    with django_assert_num_queries(0):
        answers = [call(path, body) for path in ("/validate", "/validate/", "/validate/wröng", f"/other/{SECRET}")]
        for header in ("Bearer wröng", "Bearer ", SECRET, f"Basic {SECRET}"):
            answers.append(call("/validate", body, HTTP_AUTHORIZATION=header))
        settings.PORTAL_WEBHOOK_SECRET = ""
        answers += [call("/validate/", body), call("/validate", body, HTTP_AUTHORIZATION="Bearer ")]
    assert answers == [(404, {"message": "Not Found"})] * 10


def test_what_cannot_be_judged_is_never_allowed():
    bodies = (b"", b"[]", b"x" * (server.MAX_BYTES + 1), review("ada", {"metadata": 1}, {}))
    assert [call(f"/validate/{SECRET}", body)[0] for body in bodies] == [400, 400, 413, 500]


def test_nobody_gives_themselves_a_gpu():
    barred = quota() | {"otherResources": {"nvidia.com/gpu": "0"}}
    services.update(actor=SHELL, tenant=Tenant.objects.get(name="ada"), changes={"quota": barred})
    carried = {"annotations": {metadata.SPEC: '{"quota": {"disk": "9Ti"}}'}}
    assert "Only an admin" in edit("ada", "ada", carried)
    for wish in (quota(), barred | {"disk": "9Ti"}, quota() | {"otherResources": {"nvidia.com/gpu": "8"}}):
        assert "admin" in edit("ada", "ada", quota=wish)
