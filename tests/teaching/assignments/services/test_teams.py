"""Forming teams, moving people and late joiners."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.actor import SHELL
from core.errors import Forbidden, Refused
from teaching.assignments.models import Team
from teaching.assignments.services import assignments, choosing, groups, placing, teams
from tenants.enrolment import services as enrolment
from tests.factories import actor_of, make_person
from tests.mail import queued
from tests.teaching.assignments.classes import as_if_opened, assign, hours, lineup, make_team, set_budget


def test_each_student_gets_one_and_staff_and_candidates_none(course, people):
    course.join("helper", "assistant"), course.join("waiting", "candidate")
    homework = assign(course, individual=True)
    assert lineup(homework) == {"ada": ["ada"], "bob": ["bob"], "cy": ["cy"]}
    enrolment.set_role(actor=SHELL, tenant=make_person("waiting").tenant, workspace_name="physics", role="user")
    assert lineup(homework)["waiting"] == ["waiting"]


def test_who_leaves_and_comes_back_has_their_team_again(course, people):
    homework, project = assign(course, "homework", individual=True), assign(course)
    make_team(course, project, "red", "ada", "bob")
    place = {"actor": SHELL, "tenant": people["ada"].tenant, "workspace_name": "physics"}
    enrolment.remove(**place)
    assert (lineup(homework)["ada"], lineup(project)["red"]) == ([], ["bob"])
    enrolment.set_role(**place, role="user")
    assert (lineup(homework)["ada"], lineup(project)["red"]) == (["ada"], ["ada", "bob"])
    assert Team.objects.count() == 4


@pytest.mark.parametrize("kind", [{"individual": True}, {"teamSize": 3}])
def test_who_is_taken_out_stays_out_when_others_join(course, people, teacher, kind):
    assignment = assign(course, **kind)
    teams.take_out(actor=teacher, assignment=assignment, tenants=[people["ada"].tenant])
    course.join("dee")
    assert sorted(name for members in lineup(assignment).values() for name in members) == ["bob", "cy", "dee"]
    count = Team.objects.count()
    assert placing.place_rest(actor=teacher, assignment=assignment) == 1
    assert Team.objects.count() == count + ("teamSize" in kind)


def test_nobody_gets_a_place_in_a_closed_assignment_until_it_is_reopened(course, people, teacher):
    homework = assign(course, actor=SHELL, individual=True, closesAt=hours(-1))
    course.join("dee")
    assert "dee" not in lineup(homework)
    assignments.update(actor=teacher, assignment=homework, changes={"closesAt": hours(1)})
    assert "dee" in lineup(homework)


def test_random_teams_are_even_and_late_joiners_fill_them_first(course):
    course.fill(10)
    project = assign(course, teamSize=4)
    assert sorted(map(len, lineup(project).values())) == [3, 3, 4]
    assert len({str(lineup(assign(course, f"other{n}", teamSize=4))) for n in range(4)}) > 1
    course.fill(2, "late")
    assert sorted(map(len, lineup(project).values())) == [4, 4, 4]
    course.join("last")
    assert lineup(project)["team-4"] == ["last"]


def test_a_large_class_takes_no_more_queries_than_a_small_one(course):
    set_budget(course, 999)

    def queries(name):
        with CaptureQueriesContext(connection) as made:
            assign(course, name, individual=True)
        return len(made)

    course.fill(20)
    queries("first")
    small = queries("small")
    course.fill(180, "more")
    assert queries("large") == small


def test_a_person_is_in_one_team_and_a_move_keeps_both(course, people, teacher):
    project = assign(course)
    red, blue = make_team(course, project, "red", "ada"), make_team(course, project, "blue", "bob")
    with pytest.raises(Refused, match="`ada` is already in the team `red`"):
        make_team(course, project, "green", "ada")
    with pytest.raises(Refused, match="`nobody` is not in this workspace"):
        make_team(course, project, "green", "nobody")
    as_if_opened(project)
    before = dict(Team.objects.values_list("name", "generation"))
    teams.update(actor=teacher, team=blue, changes={"members": ["ada", "cy"]})
    assert lineup(project) == {"red": [], "blue": ["ada", "cy"]}
    assert all(team.generation > before[team.name] for team in Team.objects.all())
    assert not Team.objects.get(pk=red.pk).namespace.purge_after
    assert "now in the team blue" in queued("team_changed", "ada")[0].body
    assert "no longer take part" in queued("team_changed", "bob")[0].body


def test_an_individual_namespace_is_nobody_elses(course, people, teacher):
    homework = assign(course, individual=True)
    for attempt in (
        lambda: teams.update(actor=teacher, team=homework.teams.get(name="ada"), changes={"members": ["bob"]}),
        lambda: teams.set_teams(actor=teacher, assignment=homework, groups={"ada": [people["bob"].tenant]}),
        lambda: assignments.update(actor=teacher, assignment=homework, changes={"individual": False}),
    ):
        with pytest.raises(Refused):
            attempt()
    assert lineup(homework)["ada"] == ["ada"]


def test_groups_make_teams_and_the_same_groups_again_write_nothing(course, people, teacher):
    project, (ada, bob, cy) = assign(course), (one.tenant for one in people.values())
    given = {"Gruppe Ä": [ada, make_person("stranger").tenant], "gruppe a": [bob], "第一组": [cy], "Empty": []}
    assert teams.set_teams(actor=teacher, assignment=project, groups=given) == 3
    assert lineup(project) == {"gruppe-a": ["ada"], "gruppe-a-2": ["bob"], "team-1": ["cy"]}
    with CaptureQueriesContext(connection) as made:
        assert teams.set_teams(actor=teacher, assignment=project, groups=given) == 0
    assert not [one for one in made if one["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    with pytest.raises(Refused, match="one team only"):
        teams.set_teams(actor=teacher, assignment=project, groups={"A": [ada], "B": [ada]})


MOODLE = (
    "First name,Last name,Email address,Groups\nA,L,ada@example.org,1\nB,L,bob@example.org,2\nC,L,cy@example.org,\n"
)


@pytest.mark.parametrize(
    "data",
    [
        MOODLE,
        MOODLE.replace("\n", "\r\n").encode("utf-8-sig"),
        MOODLE.replace(",", "\t").encode("utf-16"),
        "Vorname;Nachname;E-Mail-Adresse;Gruppen\nA;L;ada@example.org;1\nB;L;BOB@example.org;2\nC;L;cy@example.org;",
        "name,login_id,sections,group_name\nAda L,ada,S1,1\nBob L,bob,S1,2\nCy L,cy,S1,",
        "Username,Group,Team\nada,Monday,1\nbob,Monday,2\ncy,Monday,",
    ],
)
def test_a_rosters_group_column_is_read_however_it_was_saved(course, people, teacher, data):
    found = groups.read(actor=teacher, assignment=assign(course), data=data)
    assert {title: [one.name for one in listed] for title, listed in found.groups.items()} == {
        "1": ["ada"],
        "2": ["bob"],
    }
    assert len(found.passed_over) == 1 and "Line 4" in found.passed_over[0] and "No group" in found.passed_over[0]


@pytest.mark.parametrize(
    ("data", "said"),
    [("Username,Email\nada,ada@example.org", "No column names the teams"), ("Username,Team\nzed,1", "Nobody")],
)
def test_a_roster_that_makes_no_team_says_why(course, people, teacher, data, said):
    with pytest.raises(Refused, match=said):
        groups.read(actor=teacher, assignment=assign(course), data=data)


def test_someone_who_is_only_invited_joins_their_group_on_signing_in(course, teacher):
    roster = "Email,Team\nnew@example.org,Red\nother@example.org,Blue"
    course.load(roster)
    project = assign(course, teamSize=2)
    teams.set_teams(
        actor=teacher, assignment=project, groups=groups.read(actor=teacher, assignment=project, data=roster).groups
    )
    make_person("other")
    assert lineup(project) == {"red": [], "blue": ["other"]}


def test_students_form_teams_up_to_the_size(course, people):
    project = assign(course, teamSize=2, selfService=True, opensAt=hours(1))
    ada, bob, cy = ({"actor": actor_of(one), "assignment": project} for one in people.values())
    team = choosing.start(**ada, title="Owls")
    with pytest.raises(Refused, match="this name already"):
        choosing.start(**bob, title="owls")
    choosing.join(**bob, name=team.name)
    with pytest.raises(Refused, match="no room"):
        choosing.join(**cy, name=team.name)
    for number in range(3):
        choosing.start(**cy, title=f"Try {number}")
        choosing.leave(**cy)
    assert lineup(project) == {"team-1": ["ada", "bob"], "team-2": []}


def test_once_it_is_open_a_student_cannot_go_from_team_to_team(course, people, teacher):
    project = assign(course, teamSize=2, selfService=True)
    ada, bob, cy = ({"actor": actor_of(one), "assignment": project} for one in people.values())
    owls, bats = choosing.start(**ada, title="Owls"), choosing.start(**bob, title="Bats")
    for attempt in (lambda: choosing.join(**ada, name=bats.name), lambda: choosing.leave(**ada)):
        with pytest.raises(Forbidden, match="only a teacher"):
            attempt()
    teams.take_out(actor=teacher, assignment=project, tenants=[people["ada"].tenant])
    with pytest.raises(Refused):
        choosing.join(**cy, name=owls.name)  # it holds Ada's work


def test_who_is_taken_out_cannot_choose_their_way_back_in(course, people, teacher):
    project, other = (assign(course, name, teamSize=3, selfService=True) for name in ("project", "other"))
    team, ada = make_team(course, project, "red", "ada", "bob"), actor_of(people["ada"])
    teams.take_out(actor=teacher, assignment=project, tenants=[people["ada"].tenant])
    choosing.start(actor=ada, assignment=other, title="Owls")
    with pytest.raises(Forbidden, match="took you out"):
        choosing.join(actor=ada, assignment=project, name="red")
    teams.update(actor=teacher, team=team, changes={"members": ["ada"]})
    teams.delete(actor=teacher, team=team)
    choosing.start(actor=ada, assignment=project, title="Bats")
    assert lineup(project) == {"team-1": ["ada"]}


def test_who_is_taken_out_is_not_dealt_in_by_joining_the_course_again(course, people, teacher):
    project = assign(course, teamSize=3)
    teams.take_out(actor=teacher, assignment=project, tenants=[people["ada"].tenant])
    place = {"actor": SHELL, "tenant": people["ada"].tenant, "workspace_name": "physics"}
    enrolment.remove(**place)
    enrolment.set_role(**place, role="user")
    assert lineup(project) == {"team-1": ["bob", "cy"]}


def test_nobody_is_dealt_into_the_work_of_those_who_left_the_course(course):
    place = {"actor": SHELL, "tenant": course.join("ada").tenant, "workspace_name": "physics"}
    as_if_opened(project := assign(course, teamSize=2))
    enrolment.remove(**place)
    course.join("dee")
    enrolment.set_role(**place, role="user")
    assert lineup(project) == {"team-1": ["ada"], "team-2": ["dee"]}


def test_a_later_deadline_overtakes_shorter_extensions_only(course, people, teacher):
    homework = assign(course, individual=True, closesAt=hours(1))
    as_if_opened(homework)
    for name, closes in (("ada", hours(2)), ("bob", hours(9))):
        teams.update(actor=teacher, team=homework.teams.get(name=name), changes={"closesAt": closes})
    assignments.update(actor=teacher, assignment=homework, changes={"closesAt": hours(5)})
    assert {team.name: team.deadline for team in Team.objects.all()} == {
        "ada": hours(5),
        "bob": hours(9),
        "cy": hours(5),
    }
    assert [len(queued("deadline_changed", name)) for name in people] == [2, 1, 1]
