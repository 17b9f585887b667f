"""From the cluster to the portal, and both at once."""

import pytest

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Forbidden
from core.kube import metadata
from core.kube.client import Client
from core.sync import lifecycle
from core.sync.models import IssuedSpec
from tenants import services, specs
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tenants.manifests import TENANT
from tenants.models import SshKey, Tenant
from tests.factories import actor_of, fresh, make_key, make_person, make_tenant, make_workspace, quota, unique
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace

BOTH_APPLIES = pytest.mark.parametrize("flags", [(), ("--server-side", "--force-conflicts")], ids=["client", "server"])


def test_applied_files_are_adopted_and_take_effect(lab):
    course, name, key = unique("course"), unique("ada"), make_key()
    lab.apply(lab.tenant_file(name, publicKeys=[key], workspaces=[{"name": course, "role": "user"}]))
    lab.apply(lab.workspace_file(course))
    assert lab.plan() == [f"adopt Workspace {course}", f"adopt Tenant {name}"]
    lab.sync()
    tenant = Tenant.objects.get()
    assert (tenant.name, tenant.keys.get().line, lab.granted(tenant)) == (name, key, ("2", "4Gi", "1"))

    lab.patch(WORKSPACE, course, {"spec": {"prettyName": "Renamed", "quota": {"cpu": "3"}}})
    lab.sync()
    assert (Workspace.objects.get().pretty_name, lab.granted(tenant)[0]) == ("Renamed", "3")
    assert AuditEntry.objects.filter(name=course, door="cluster", after__prettyName="Renamed").exists()


def test_edits_from_both_sides_at_once_both_survive(lab):
    one, two = (make_workspace(unique("course")).name for _ in range(2))
    old, mine, theirs = make_key(), make_key(), make_key()
    tenant = make_tenant(unique("ada"), publicKeys=[old])
    lab.settle()

    services.update(
        actor=SHELL, tenant=tenant, changes={"publicKeys": [mine], "workspaces": [{"name": one, "role": "user"}]}
    )
    lab.edit(tenant.name, publicKeys=[old, theirs], workspaces=[{"name": two, "role": "manager"}], lastName="Rossi")
    lab.settle()

    spec = lab.tenant(tenant.name)["spec"]
    assert (spec["publicKeys"], spec["lastName"]) == ([mine, theirs], "Rossi")
    assert specs.of(fresh(tenant))["workspaces"] == {one: "user", two: "manager"}
    assert len(spec["workspaces"]) == 2


def test_an_edit_between_our_read_and_our_write_survives(lab, monkeypatch):
    tenant, mine, theirs = make_tenant(unique("ada")), make_key(), make_key()
    lab.settle()
    patch = Client.patch

    def overtaken(*arguments):
        monkeypatch.setattr(Client, "patch", patch)
        lab.edit(tenant.name, publicKeys=[theirs])
        return patch(*arguments)

    monkeypatch.setattr(Client, "patch", overtaken)
    keys.add(actor=SHELL, tenant=tenant, key=mine)
    lab.settle()
    assert lab.tenant(tenant.name)["spec"]["publicKeys"] == [mine, theirs]


def test_the_cluster_wins_a_conflict_and_the_audit_trail_says_so(lab):
    tenant = make_tenant(unique("ada"))
    lab.settle()
    services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Portal"})
    lab.edit(tenant.name, lastName="Cluster")
    lab.settle()
    entry = AuditEntry.objects.get(action="conflict")
    assert (fresh(tenant).last_name, entry.before, entry.after) == (
        "Cluster",
        {"lastName": "Portal"},
        {"lastName": "Cluster"},
    )


@BOTH_APPLIES
def test_applying_the_same_file_again_causes_no_write(lab, flags):
    name = unique("ada")
    file = lab.tenant_file(
        name, email="Ada@Example.org", lastLogin="2030-01-01T10:00:00+01:00", quota=quota("2", "4.1Gi")
    )
    lab.apply(file, *flags)
    lab.sync()
    version = lab.tenant(name)["metadata"]["resourceVersion"]
    for _ in range(2):
        lab.apply(file, *flags)
        lab.sync()
    assert lab.tenant(name)["metadata"]["resourceVersion"] == version
    assert lab.plan() == []


@BOTH_APPLIES
def test_under_gitops_a_students_own_key_and_enrolment_survive_a_new_apply(lab, flags):
    given, chosen = (make_workspace(unique("course")) for _ in range(2))
    name, key = unique("ada"), make_key()
    owned = {metadata.GITOPS: f"firstName, lastName, quota, workspaces.{given.name}"}
    file = lab.tenant_file(name, owned, publicKeys=[], workspaces=[{"name": given.name, "role": "user"}])
    lab.apply(file, *flags)
    lab.sync()
    account = make_person(name)
    keys.add(actor=actor_of(account), tenant=account.tenant, key=key)
    enrolment.join(actor=actor_of(account), tenant=account.tenant, workspace=chosen)
    lab.settle()

    file["spec"]["lastName"] = "Changed"
    lab.apply(file, *flags)
    lab.sync()
    spec = lab.tenant(name)["spec"]
    assert (spec["publicKeys"], fresh(account.tenant).last_name) == ([key], "Changed")
    assert {entry["name"] for entry in spec["workspaces"]} == {given.name, chosen.name}
    assert lab.plan() == []

    for forbidden in (
        lambda: services.update(actor=SHELL, tenant=account.tenant, changes={"quota": quota()}),
        lambda: enrolment.remove(actor=actor_of(account), tenant=account.tenant, workspace_name=given.name),
        lambda: lifecycle.delete(actor=SHELL, row=account.tenant),
    ):
        with pytest.raises(Forbidden, match="GitOps"):
            forbidden()


def test_a_cr_without_the_selector_label_is_left_alone(lab):
    name = unique("theirs")
    file = lab.tenant_file(name)
    file["metadata"]["labels"] = {"test": "another-portal"}
    theirs = lab.cluster.post(TENANT.path(), file)
    lab.sync()
    assert not Tenant.objects.exists()

    tenant = make_tenant(name)
    lab.attempt()
    assert "lacks the label" in fresh(tenant).last_error
    assert (lab.tenant(name), lab.namespace(tenant.personal.name)) == (theirs, None)


def test_an_unacceptable_cr_gets_an_event_and_holds_up_nobody(lab):
    broken, sound = unique("broken"), unique("sound")
    lab.apply(lab.tenant_file(broken, quota=quota("-5")))
    lab.apply(lab.tenant_file(sound))
    lab.sync()
    lab.sync()
    assert lab.events(broken) == ["InvalidSpec: spec.quota.cpu: CPU `-5` must be between 0 and 1000000."]
    assert [lab.tenant(name)["status"]["ready"] for name in (broken, sound)] == [False, True]

    lab.edit(broken, quota=quota("5"))
    lab.sync()
    assert lab.tenant(broken)["status"]["ready"]


def test_a_bad_field_keeps_its_last_good_value_while_the_rest_syncs(lab):
    tenant = make_tenant(unique("ada"), quota=quota("5"), publicKeys=[make_key()])
    lab.settle()
    lab.edit(tenant.name, quota={"memory": "512m"}, lastName="Rossi")
    keys.remove(actor=SHELL, key=tenant.keys.get())
    lab.sync()
    cr = lab.tenant(tenant.name)
    assert (cr["spec"]["publicKeys"], cr["spec"]["quota"]["memory"], cr["status"]["ready"]) == ([], "512m", False)
    assert (fresh(tenant).last_name, lab.granted(tenant)[1]) == ("Rossi", "4Gi")
    assert "512Mi" in fresh(tenant).last_error
    assert lab.plan() == []

    lab.edit(tenant.name, quota={"memory": "4Gi"})
    lab.sync()
    assert lab.tenant(tenant.name)["status"]["ready"] and not fresh(tenant).last_error


def test_bad_keys_stay_in_the_spec_flagged_and_a_private_one_is_never_stored(lab):
    taken, good = make_key(), make_key()
    owner = make_tenant(unique("owner"), publicKeys=[taken])
    private = "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n-----END OPENSSH PRIVATE KEY-----"
    name, lines = unique("ada"), [f'command="x" {make_key()}', taken, private, good]
    lab.apply(lab.tenant_file(name, publicKeys=lines))
    lab.sync()

    cr, served = lab.tenant(name), SshKey.objects.filter(tenant__name=name, problem="")
    assert (cr["spec"]["publicKeys"], cr["status"]["ready"]) == (lines, True)
    assert [key.line for key in served.all()] == [good]
    assert len([event for event in lab.events(name) if event.startswith("BadKey")]) == 3
    assert "c2VjcmV0" not in repr([list(model.objects.values()) for model in (SshKey, IssuedSpec, AuditEntry)])

    keys.remove(actor=SHELL, key=owner.keys.get())
    assert {key.line for key in served.all()} == {taken, good}


def test_others_labels_and_annotations_survive_but_a_forged_role_label_does_not(lab):
    tenant = make_tenant(unique("ada"))
    lab.settle()
    forged = {"labels": {"team": "blue", metadata.WORKSPACE_ROLE + "exam": "manager"}, "annotations": {"note": "hello"}}
    lab.patch(TENANT, tenant.name, {"metadata": forged})
    lab.sync()
    live = lab.tenant(tenant.name)["metadata"]
    assert (live["labels"]["team"], live["annotations"]["note"]) == ("blue", "hello")
    assert metadata.WORKSPACE_ROLE + "exam" not in live["labels"]


@pytest.mark.parametrize(("mode", "roles", "cpu"), [("immediate", ["user"], "2"), ("", [], "0")])
def test_candidates_are_let_in_or_dropped_when_the_mode_changes(lab, mode, roles, cpu):
    course = make_workspace(unique("course"), "withApproval")
    tenant = make_person(unique("ada"), {course.name: "candidate"}).tenant
    lab.settle()
    lab.patch(WORKSPACE, course.name, {"spec": {"autoEnroll": mode}})
    lab.sync()
    cr = lab.tenant(tenant.name)
    assert [entry["role"] for entry in cr["spec"]["workspaces"]] == roles
    assert (cr["status"]["ready"], lab.granted(tenant)[0]) == (True, cpu)
