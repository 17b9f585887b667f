"""The page, the API and the command import alike."""

import io
import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone

from benchmarks.workbooks import ods, ods_row
from core.keycloak.client import User
from tenants.enrolment import invitation_worker
from tenants.enrolment.models import Invitation, RosterDraft
from tests.api import api_as

BASE = "/workspaces/physics/import/"
ROWS = [("Login", "Role", "Status"), ("prof", "Teacher", "Active"), ("gone", "Student", "Dropped")]
CLASS = ods(b"".join(ods_row(*row) for row in [*ROWS, ("stays@example.org", "Student", "Active")]))


def link(page, text):
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{text}<', page.content.decode())[1])


def on_page(course, client, tmp_path, staff):
    client.force_login(course.teacher)
    path = client.post(BASE, {"file": SimpleUploadedFile("class.ods", CLASS)}).url
    query = link(client.get(path), "Sync: add and remove")
    if staff:
        query = link(client.get(path + query), "Make managers")
    columns = link(client.get(path + query), "Change columns")
    preview = client.post(columns, {"username": 0}).url
    assert preview == link(client.get(columns), "Cancel") == path + query
    client.post(preview, {"digest": client.get(preview).context["plan"].digest, "expect_removals": 1})


def by_api(course, client, tmp_path, staff):
    form = {"file": SimpleUploadedFile("class.ods", CLASS), **staff}
    api_as(course.teacher).post("workspaces/physics/roster/?mode=sync&expectRemovals=1", form)


def by_command(course, client, tmp_path, staff):
    (file := tmp_path / "class.ods").write_bytes(CLASS)
    call_command("roster", "physics", str(file), sync=True, expect_removals=1, stdout=io.StringIO(), **staff)


@pytest.mark.parametrize("door", [on_page, by_api, by_command])
@pytest.mark.parametrize(("staff", "role"), [({}, "user"), ({"staff": "manager"}, "manager")])
def test_every_door_syncs_a_class_list_alike(door, staff, role, course, client, tmp_path):
    for name in ("prof", "gone", "stays"):
        course.join(name)
    door(course, client, tmp_path, staff)
    assert (course.roles, course.invited) == ({"prof": role, "stays": "user"}, [])


def test_the_progress_page_goes_on_between_a_look_up_and_the_enrolment(course, client):
    def shown():
        return client.get(BASE + "progress/").context["progress"]

    client.force_login(course.teacher)
    course.load("ada\nunknown")
    Invitation.objects.filter(username="ada").update(lookup_due=timezone.now())
    user = User("id", "ada", "ada@example.org", "Ada", "Bo", True, True)
    invitation_worker._conclude(Invitation.objects.get(username="ada"), user, needs_proof=False)
    assert (shown().members, shown().looking_up) == (1, 1)
    invitation_worker.run()
    assert (shown().members, shown().looking_up, shown().invited) == (2, 0, 1)


def test_a_draft_of_the_first_release_opens_and_says_that_its_status_was_not_read(course, client):
    lines = [[1, [], "Column headings.", None], [2, ["ada", "Dropped", ""], None, None]]
    table = {"headers": ["Username", "Status", "Password"], "lines": lines, "notes": []}
    draft = RosterDraft.objects.create(owner=course.teacher, workspace=course.workspace, table=table)
    client.force_login(course.teacher)
    shown = client.get(f"{BASE}{draft.pk}/").context
    assert (shown["plan"].additions, shown["roster"].ignored) == (1, ["Status", "Password"])
