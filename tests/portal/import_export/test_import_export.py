import io
import json

import pytest
import yaml
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.actor import CLUSTER, SHELL
from core.audit.models import AuditEntry
from core.kube import documents, metadata
from core.sync import lifecycle
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tenants.models import SshKey, Tenant
from tests.api import api_as
from tests.factories import make_key, make_person, make_tenant, make_workspace, quota, unique
from workspaces import services as workspaces
from workspaces.models import Workspace

pytestmark = pytest.mark.django_db

SAMPLE = """\
apiVersion: crownlabs.polito.it/v1alpha2
kind: Tenant
metadata:
  name: zoe
spec:
  firstName: Zoë
  lastName: Example
  email: zoe@example.org
  lastLogin: 2030-01-31T09:00:00Z
  workspaces:
    - {name: physics, role: user}
---
apiVersion: crownlabs.polito.it/v1alpha1
kind: Workspace
metadata:
  name: physics
spec:
  prettyName: Physics
  quota: {cpu: 2, memory: 4Gi, instances: 1}
"""


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, *options):
        (tmp_path / "lab.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return run("import", "lab.yaml", *options)

    return load


def make_a_lab():
    make_workspace("physics", "withApproval", description="Mechanics:\n\t- on\n  - no", endsAt="2040-01-01T00:00:00Z")
    old = make_workspace("1.0", "", prettyName="No", quota=quota("0.5", "1e9"))
    granted = quota() | {"disk": "50Gi", "otherResources": {"requests.nvidia.com/gpu": "1"}}
    make_workspace(
        "vision", quota=granted, permissions={"ingress": True, "storageClasses": ["fast"]}, gpuHoursPerWeek=0
    )
    shared = make_key("zoe's")
    zoe = make_person("Zoë_B@example.org", {"physics": "manager", "1.0": "user"}, email="", first_name="").tenant
    keys.add(actor=SHELL, tenant=zoe, key=shared)
    workspaces.set_archived(actor=SHELL, workspace=old, archived=True)
    make_tenant("a-b")
    ab = make_tenant("a.b", quota=quota("1500m"), quotaExpiresAt="2040-01-01T00:00:00Z", createSandbox=True)
    keys.replace_all(actor=CLUSTER, tenant=ab, lines=[" not\x85a key\n", shared, make_key()])
    enrolment.set_role(actor=SHELL, tenant=ab, workspace_name="missing", role="candidate")
    tenants.suspend(actor=SHELL, tenant=ab, reason="On leave")


def state():
    api, passing = api_as(), ("createdAt", "sync")
    listed = [row for kind in ("tenants/", "workspaces/") for row in api.get(kind).json()["results"]]
    return (
        [{field: value for field, value in row.items() if field not in passing} for row in listed],
        list(Tenant.objects.values_list("origin", "personal__name", "sandbox__name")),
        sorted(SshKey.objects.values_list("tenant__name", "line", "problem")),
    )


def test_an_export_gives_the_same_lab_in_an_empty_portal(load):
    with transaction.atomic():
        make_a_lab()
        Tenant.objects.update(serial=7, token_account="secret-account")
        exported, original = run("export"), state()
        assert load(exported).endswith("0 created, 0 updated, 6 unchanged.\n")
        assert set(Tenant.objects.values_list("token_account", flat=True)) == {"secret-account"}
        transaction.set_rollback(True)
    assert metadata.SERIAL not in exported and "secret-account" not in exported
    assert load(exported).endswith("6 created, 0 updated, 0 unchanged.\n")
    assert (run("export"), state()) == (exported, original)
    assert set(AuditEntry.objects.values_list("door", flat=True)) == {"command"}
    assert not Tenant.objects.filter(urgent=True) and not Tenant.objects.filter(due_at=None)


def test_the_deleted_are_neither_exported_nor_revived(load):
    load(SAMPLE)
    lifecycle.delete(actor=SHELL, row=Tenant.objects.get())
    assert "zoe" not in run("export")
    with pytest.raises(CommandError, match=r"\(Tenant zoe\): `zoe` is deleted"):
        load(SAMPLE)


def test_a_dry_run_tells_what_would_change(load):
    assert "create    tenant/zoe" in load(SAMPLE, "--dry-run")
    assert not Workspace.objects.exists() and not AuditEntry.objects.exists()
    load(SAMPLE)
    assert "update    workspace/physics (quota)" in load(SAMPLE.replace("cpu: 2", "cpu: 3"), "--dry-run")
    assert Workspace.objects.get().quota == quota()


def test_a_plain_file_neither_unbinds_nor_resumes_anyone(load):
    zoe = make_person("zoe").tenant
    tenants.suspend(actor=SHELL, tenant=zoe)
    load(SAMPLE)
    zoe.refresh_from_db()
    assert (zoe.sub, zoe.active, zoe.memberships.count()) == ("sub-zoe", False, 1)
    with pytest.raises(CommandError, match="bound to another account"):
        load(run("export").replace("sub-zoe", "sub-other"))


def test_what_a_gitops_file_owns_is_not_overwritten(load):
    load(SAMPLE)
    Tenant.objects.update(gitops=["workspaces.physics"])
    assert "1 updated" in load(SAMPLE.replace("Example", "Other"))
    with pytest.raises(CommandError, match=r"spec\.workspaces: This is managed in a GitOps file"):
        load(SAMPLE.replace("role: user", "role: manager"))


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        f"# Our lab\n---\n{SAMPLE}---\n",
        json.dumps({"kind": "List", "items": list(yaml.safe_load_all(SAMPLE))}, default=str, indent="\t"),
    ],
    ids=["windows", "powershell", "empty documents", "json list"],
)
def test_a_file_means_the_same_however_it_was_saved(load, saved):
    load(SAMPLE)
    assert "2 unchanged" in load(saved)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("4Gi", "4gi", "lab.yaml, document 2 (Workspace physics): spec.quota.memory: Memory `4gi`"),
        ("Example", "No", "document 1 (Tenant zoe): spec.lastName: This must be text"),
        ("  email: zoe@example.org\n", "", "spec.email: This is missing"),
        ("  workspaces:", "  workspace:", "Did you mean `workspaces`?"),
        ("  workspaces:", "workspaces:", "Check its indentation"),
        ("  workspaces:", "  createSandbox: 'false'\n  workspaces:", "true or false"),
        ("  workspaces:", "  publicKeys: ssh-ed25519 AAAA\n  workspaces:", "list of texts"),
        ("---\n", "", "line 12: Not valid YAML: `apiVersion` is given twice. Is a `---` missing?"),
        ("  prettyName", "\tprettyName", "Indent with spaces"),
        ("kind: Workspace", "kind: Pod", "document 2 (Pod physics): kind"),
        ("---\n", f"---\n{SAMPLE}---\n", "It is also in lab.yaml, document 1"),
        ("name: zoe", "name: zoe\n  annotations: {tenant-portal/username: 'system:admin'}", "reserved"),
        ("name: zoe", "name: zoe\n  annotations: {tenant-portal/suspended-at: soon}", "not a time"),
        ("Physics", "[" * 100_000, "nest"),
        ("Physics", "&a [*a]", "anchors repeat"),
        ("Physics", "!!python/name:os.system", "Not valid YAML"),
        ("Physics", '"a\\0b"', "control character"),
    ],
    ids=lambda value: value[:20],
)
def test_one_fault_names_its_document_and_stops_the_whole_import(load, old, new, words):
    with pytest.raises(CommandError) as failure:
        load(SAMPLE.replace(old, new))
    assert words in str(failure.value)
    assert not Workspace.objects.exists() and not Tenant.objects.exists()


def test_a_private_key_and_a_newer_field_are_left_out_aloud(load):
    extra = "  publicKeys: ['-----BEGIN OPENSSH PRIVATE KEY----- abc']\n  personalWorkspace: {cpu: 1}\n  workspaces:"
    report = load(SAMPLE.replace("  workspaces:", extra))
    assert "spec.publicKeys[0] is left out" in report and "spec.personalWorkspace is left out" in report
    assert not SshKey.objects.exists()


@settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text() | st.text(" \n\t\r\x85\u2028\ufeff:#-'\"~=<yn01e._"))
def test_any_text_survives_the_yaml(text):
    (document,) = documents.read("file", documents.dump([{"text": text}]).encode())
    assert document.content == {"text": text}


def test_what_kubectl_prints_is_imported_and_an_export_is_accepted_by_the_cluster(load, portal, wait_until, tmp_path):
    course, person = unique("transfer-course"), unique("transfer-person")
    portal.api.post("workspaces/", json={"name": course, "prettyName": "Zoë's", "quota": quota()}).raise_for_status()
    profile = {"firstName": "A", "lastName": "No", "email": f"{person}@example.org", "publicKeys": [make_key()]}
    entries = [{"name": course, "role": "user"}]
    portal.api.post("tenants/", json={"name": person, "workspaces": entries, **profile}).raise_for_status()
    for path in (f"workspaces/{course}/", f"tenants/{person}/"):
        wait_until(lambda path=path: not portal.api.get(path).json()["sync"]["pending"])

    printed = portal.cluster.kubectl("get", f"tenant/{person}", f"workspace/{course}", "-o", "yaml")
    assert "2 created" in load(printed.stdout)
    here, there = api_as().get(f"tenants/{person}/").json(), portal.api.get(f"tenants/{person}/").json()
    assert all(here[field] == there[field] for field in (*profile, "workspaces", "username", "sub"))
    run("export", "-o", tmp_path / "out.yaml")
    assert "server dry run" in portal.cluster.kubectl("apply", "--dry-run=server", "-f", tmp_path / "out.yaml").stdout


def test_a_gpu_in_the_wrong_place_is_refused_with_the_right_one(load):
    with pytest.raises(CommandError, match="GPUs go in `otherResources`"):
        load(SAMPLE.replace("instances: 1}", "instances: 1, gpu: 1}"))
