"""Whichever entry point a student is removed through, the cluster and the audit trail end up the same."""

import re
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from core.audit.models import AuditEntry
from core.kube import kinds
from tests.api import api_as
from tests.factories import fresh, make_person, make_workspace, quota, unique
from tests.portal.admin.conftest import AdminSite


def bindings(lab, tenant):
    """The roles that are bound to this person anywhere, with their own name masked."""
    listed = (lab.get(kind, "")["items"] for kind in (kinds.ROLE_BINDING, kinds.CLUSTER_ROLE_BINDING))
    return sorted(
        f"{item['metadata'].get('namespace')} {item['roleRef']['name']}".replace(tenant.name, "*")
        for items in listed
        for item in items
        if any(subject["name"] == tenant.username for subject in item.get("subjects", ()))
    )


def test_removing_a_student_leaves_the_same_bindings_quota_and_audit_entry_at_every_entry_point(lab, client):
    course, other = make_workspace(unique("course"), quota=quota("3")).name, make_workspace(unique("other")).name
    boss = make_person(unique("boss"), is_admin=True)
    students = {
        door: make_person(unique("leaver"), {course: "user", other: "user"}).tenant
        for door in ("page", "api", "admin", "roster")
    }
    never_in, stays = (make_person(unique("peer"), {name: "user"}).tenant for name in (other, course))
    lab.settle()
    assert {lab.granted(tenant) for tenant in students.values()} == {("5", "8Gi", "2")}

    client.force_login(boss)
    api = api_as(boss)
    client.post(
        reverse("change-members", args=[course]), {"action": f"remove {students['page'].name}", "confirm": "yes"}
    )
    api.delete(f"workspaces/{course}/members/{students['api'].name}/")
    AdminSite(client).submit(
        AdminSite(client).preview("remove", students["admin"].memberships.get(workspace_id=course))
    )
    file = SimpleUploadedFile("class.csv", f"Username\n{stays.username}".encode())
    api.post(f"workspaces/{course}/roster/?mode=sync&expectRemovals=1", {"file": file})
    lab.settle()

    assert bindings(lab, never_in)
    for door, tenant in students.items():
        assert lab.granted(fresh(tenant)) == lab.granted(never_in) == ("2", "4Gi", "1"), door
        assert bindings(lab, tenant) == bindings(lab, never_in), door
        assert lab.tenant(tenant.name)["spec"]["workspaces"] == [{"name": other, "role": "user"}], door
        assert not any(course in label for label in lab.tenant(tenant.name)["metadata"]["labels"]), door
        entries = AuditEntry.objects.filter(name=tenant.name, actor=boss.username)
        assert list(entries.values_list("door", "action", "kind", "workspace", "before", "after", "note")) == [
            (door, "remove member", "tenant", course, {"role": "user"}, {"role": None}, "")
        ]


MAC_ROSTER = "Username;First name;Last name\njw;Jörg;Weiß\nnm;Nicolò;Müller\n".encode("mac_roman")


def preview_on_page(course, client, tmp_path, **options):
    client.force_login(course.teacher)
    form = {"file": SimpleUploadedFile("class.csv", MAC_ROSTER), **options}
    return client.post(reverse("roster", args=[course.workspace.name]), form, follow=True).content.decode()


def preview_by_api(course, client, tmp_path, **options):
    form = {"file": SimpleUploadedFile("class.csv", MAC_ROSTER), **options}
    return str(api_as(course.teacher).post(f"workspaces/{course.workspace.name}/roster/?dryRun=true", form).json())


def preview_by_command(course, client, tmp_path, **options):
    (file := tmp_path / "class.csv").write_bytes(MAC_ROSTER)
    call_command("roster", course.workspace.name, str(file), dry_run=True, stdout=(output := StringIO()), **options)
    return output.getvalue()


@pytest.mark.parametrize("preview", [preview_on_page, preview_by_api, preview_by_command])
def test_a_preview_names_the_guessed_encoding_and_takes_another(preview, course, client, tmp_path):
    guessed = preview(course, client, tmp_path)
    assert re.search(r"was read as [\w-]+\. If names look wrong", guessed) and "Müller" not in guessed
    stated = preview(course, client, tmp_path, encoding="macintosh")
    assert "read as macintosh" in stated and "Müller" in stated and "Weiß" in stated
