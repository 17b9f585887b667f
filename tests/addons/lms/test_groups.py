"""Groups as the Course Groups service gives them. Neither Moodle's nor Canvas' member lists have any."""

import pytest
from django.utils import translation

from addons.lms.services import groups
from core.actor import SHELL
from core.errors import Refused
from core.stored_texts import translated
from teaching.assignments.models import TeamMember
from teaching.assignments.services import assignments, budgets, teams
from tests.addons.lms.platform import ASSISTANT, member
from tests.factories import make_person, quota
from tests.portal.admin.conftest import Fields

GROUPS = [
    {"id": 1, "name": "Red", "set_id": "projects"},
    {"id": "2", "name": "Blue", "set_ids": ["projects"]},
    {"id": 3, "name": "Monday"},
]


def in_groups(username, *ids, role="Learner"):
    return member(username, role, group_enrollments=[{"group_id": one} for one in ids])


def seats():
    return dict(TeamMember.objects.values_list("tenant__name", "team__title"))


@pytest.fixture
def project(linked):
    url = linked.platform.url
    linked.platform.routes["/groups"] = lambda request: {"groups": GROUPS}
    linked.platform.routes["/sets"] = lambda request: {"sets": [{"id": "projects", "name": "Projects"}]}
    linked.point_at(linked.platform.members_url, groupsUrl=f"{url}/groups", groupSetsUrl=f"{url}/sets")
    linked.enrol("ada", "bob")
    fields = {"title": "Project", "quota": quota(), "individual": False}
    return assignments.create(**linked.as_teacher, name="project", fields=fields)


def test_the_groups_of_the_chosen_set_become_teams_and_stay_in_step(linked, project, client):
    listed = [in_groups("ada", "1", 3), in_groups("bob", 2), in_groups("cy", 2), in_groups("tom", 1, role=ASSISTANT)]
    linked.sync(*listed)
    assert seats() == {} and linked.platform.asked("/members")[-1].get_data == {"groups": "true"}

    client.force_login(linked.teacher)
    shown = Fields(client.get("/workspaces/physics/lms/").text).values
    assert client.post("/workspaces/physics/lms/", shown | {"teams-project": "set:projects"}).status_code == 302
    assert linked.sync().error == ""
    cy, _tom = make_person("cy"), make_person("tom")
    assert seats() == {"ada": "Red", "bob": "Blue", "cy": "Blue"}

    linked.sync()
    teams.set_teams(actor=SHELL, assignment=project, groups={"Red": [cy.tenant]})
    linked.sync()
    assert seats()["cy"] == "Red"  # a move by hand lasts until the groups change
    linked.sync(in_groups("ada", 2), in_groups("bob", 1, 2), in_groups("cy"))
    assert seats() == {"ada": "Blue", "bob": "Blue", "cy": "Red"}


def test_trouble_with_groups_does_not_keep_back_the_members(linked, project):
    with pytest.raises(Refused):
        groups.choose(**linked.as_teacher, sets={"project": "unknown"})
    groups.choose(**linked.as_teacher, sets={"project": groups.EVERY_GROUP})
    budgets.change(actor=SHELL, workspace=linked.workspace, changes={"quota": quota()})
    link = linked.sync(in_groups("ada", 1), in_groups("bob", 2), "cy")
    assert "The teams of “Project” were left as they are" in link.error and (seats(), linked.invited) == ({}, ["cy"])

    linked.platform.routes["/groups"] = lambda request: (500, {}, "")
    with translation.override("de"):  # the teacher's language is not stored for the next reader
        error = linked.sync("ada").error
        assert translated(error) != error
    assert "status 500" in error and linked.roles == {"ada": "user"}
