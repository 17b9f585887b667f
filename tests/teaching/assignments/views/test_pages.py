"""The pages, without a cluster."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.actor import SHELL
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import assignments, budgets, teams
from tenants.views import polls
from tenants.workloads import access as workloads
from tests.factories import actor_of, make_person, quota
from tests.pages import text_of
from tests.portal.admin.conftest import Fields
from tests.teaching.assignments.classes import as_if_opened, assign, hours, lineup, make_team, set_budget

TAB, HTMX = "/workspaces/physics/assignments/", {"HX-Request": "true"}
PAGE = f"{TAB}project/"


def browser_of(account):
    client = Client()
    client.force_login(account)
    return client


@pytest.fixture
def staff(course):
    return browser_of(course.teacher)


def untouched(client, address):
    page = client.get(address).text
    checked = re.findall(r'name="formation" value="(\w+)"[^>]* checked', page)
    return Fields(page).values | ({"formation": checked} if checked else {})


def test_the_form_makes_an_assignment_in_the_sites_time_zone(staff, people, settings):
    settings.TIME_ZONE = "Europe/Rome"
    typed = {"title": "Lab 1: Ünits", "closes_at": "2100-01-31T18:00", "formation": "random", "team_size": "2"}
    done = staff.post(f"{TAB}_new/", untouched(staff, f"{TAB}_new/") | typed, follow=True)
    made = Assignment.objects.get()
    assert (made.name, made.closes_at.hour, made.internet, made.quota) == (
        "lab-1-units",
        17,
        True,
        quota("1", "2Gi", 0),
    )
    assert "Open until Sun 31 Jan 2100, 18:00 CET" in text_of(done) and len(lineup(made)) == 2


def test_the_form_says_whether_it_fits_and_a_refusal_keeps_what_was_typed(course, staff, people):
    set_budget(course, 8)
    assign(course, "earlier", individual=True, closesAt="2100-01-01T00:00:00Z")
    typed = {"cpu": "2", "memory": "1Gi", "formation": "individual"}

    def said(**changed):
        return text_of(staff.get(f"{TAB}_fit/", typed | changed, headers=HTMX))

    assert all(
        part in said() for part in ("not fit", "3 students", "Earlier", "9 cores of 8 cores", "Ask for a larger")
    )
    assert "It fits" in said(opens_at="2100-01-02T00:00") and "It fits" in said(edit="earlier")
    assert "Did you mean 1Gi?" in said(memory="1gi")
    refused = staff.post(f"{TAB}_new/", typed | {"title": "Big", "description": "Long text", "internet": "on"})
    assert "more than the course’s budget" in text_of(refused) and "Long text" in refused.text


def test_an_old_form_saves_only_what_its_user_changed(course, staff, people):
    project = assign(course, teamSize=2, closesAt="2100-01-01T23:59:59Z", description="a\nb")
    form = untouched(staff, f"{PAGE}edit/")
    assignments.update(actor=SHELL, assignment=project, changes={"title": "Theirs", "quota": quota("1", "3Gi", 0)})
    assert staff.post(f"{PAGE}edit/", form | {"cpu": "2"}).status_code == 302
    project.refresh_from_db()
    assert (project.title, project.quota, project.closes_at.second) == ("Theirs", quota("2", "3Gi", 0), 59)
    assert (project.team_size, project.internet, project.description) == (2, True, "a\nb")


def test_a_teacher_who_puts_it_off_is_told_that_extra_time_is_dropped(course, staff, people, teacher):
    exam = assign(course, individual=True, opensAt=hours(1), closesAt=hours(3))
    teams.update(actor=teacher, team=exam.teams.get(name="ada"), changes={"closesAt": hours(4)})

    def said(**typed):
        return text_of(staff.post(f"{PAGE}edit/", untouched(staff, f"{PAGE}edit/") | typed, follow=True))

    assert "is dropped" not in said(title="Exam")
    assert "1 extension ended before" in said(opens_at="2100-01-01T09:00", closes_at="2100-01-01T11:00")


def test_a_copy_has_the_settings_and_none_of_the_times_or_work(course, staff, people):
    make_team(course, assign(course, description="Build.", closesAt=hours(1), rbac=True), "red", "ada")
    staff.post(f"{TAB}_new/?copy=project", untouched(staff, f"{TAB}_new/?copy=project"))
    copy = Assignment.objects.get(name="project-2")
    assert (copy.description, copy.rbac, copy.closes_at, lineup(copy)) == ("Build.", True, None, {})


def test_an_admin_sets_the_budget_and_the_examiners_on_the_page(course):
    admin = browser_of(make_person("root", is_admin=True))
    admin.post(f"{TAB}_budget/", untouched(admin, f"{TAB}_budget/") | {"gpus": "4", "examiner-physics-teacher": "on"})
    assert budgets.of(course.workspace) == quota("32", "64Gi", 1000) | {"otherResources": {"nvidia.com/gpu": "4"}}
    assert budgets.examiners(course.workspace) == ["physics-teacher"]


def test_teams_by_hand_and_from_a_roster_after_a_preview(course, staff, people):
    project = assign(course)
    staff.post(f"{PAGE}people/", {"members": ["ada", "bob"], "team": "<b>Owls</b>", "action": "add"})
    preview = staff.post(f"{PAGE}people/roster/", {"text": "Username,Team\nbob,Bats\ncy,Bats\nzed,Bats"})
    assert "bob (leaves <b>Owls</b>)" in text_of(preview) and "Line 4 (zed): Not in this course." in text_of(preview)
    assert lineup(project) == {"b-owls-b": ["ada", "bob"]}
    staff.post(f"{PAGE}people/roster/", Fields(preview.text).values)
    assert lineup(project) == {"b-owls-b": ["ada"], "bats": ["bob", "cy"]}
    assert "<b>Owls" not in staff.get(f"{PAGE}board/").text


def test_the_board_shows_when_each_team_really_closed(course, staff, people):
    homework = assign(course, actor=SHELL, individual=True, closesAt=hours(-1))
    as_if_opened(homework)
    Team.objects.filter(name="ada").update(closed_at=homework.closes_at + timedelta(seconds=2))
    Team.objects.filter(name="bob").update(closed_at=homework.closes_at + timedelta(minutes=17))
    ada, bob, cy = (text_of(staff.get(f"{PAGE}board/", {"q": name})).partition("Last activity")[2] for name in people)
    assert "Closed at" in ada and "after its deadline" not in ada
    assert "17 minutes after its deadline" in bob
    assert "Not closed yet" in cy


def test_the_board_asks_the_database_as_often_for_many_as_for_few(course, staff, people):
    set_budget(course, 999)
    assign(course, individual=True)

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert staff.get(f"{PAGE}board/").status_code == 200
        return len(made)

    queries()
    few = queries()
    course.fill(80)
    assert queries() == few


def test_the_board_stays_up_without_a_cluster(course, staff, people, settings, tmp_path):
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    as_if_opened(assign(course, individual=True))
    said = text_of(staff.get(f"{PAGE}board/", headers=HTMX))
    assert "The cluster does not answer" in said and "Test ada" in said


def test_a_student_sees_the_task_once_it_opens_and_who_came_in(course, people, teacher):
    project = assign(course, description="Secret <i>questions</i>", opensAt=hours(1))
    team, ada = make_team(course, project, "red", "ada", "bob"), browser_of(people["ada"])
    said = text_of(ada.get(PAGE))
    assert "Not open yet" in said and "Test bob" in said and "Secret" not in said and team.namespace.name not in said
    assignments.update(actor=teacher, assignment=project, changes={"opensAt": None})
    as_if_opened(project)
    helper = actor_of(course.join("helper", "assistant"))
    workloads.note_visit(helper, workloads.require(helper, team.namespace.name), "log web-0")
    said = text_of(ada.get(PAGE))
    assert "Secret <i>questions</i>" in said and team.namespace.name in said
    assert "Read the log of web-0" in said and "Test helper (helper)" in said
    assert "Secret" not in browser_of(people["cy"]).get(PAGE).text


def test_a_student_starts_a_team_and_another_joins(course, people):
    project = assign(course, teamSize=2, selfService=True)
    ada, bob = browser_of(people["ada"]), browser_of(people["bob"])
    assert "Choose a team" in text_of(ada.get("/"))
    ada.post(f"{PAGE}choose/", {"title": "Owls"})
    assert "Teams with room Owls Test ada" in text_of(bob.get(PAGE))
    assert "Your team: Owls" in text_of(bob.post(f"{PAGE}choose/", {"join": "team-1"}, follow=True))
    assert lineup(project) == {"team-1": ["ada", "bob"]}


CHANGES = {
    "new": lambda course, team: assign(course, "other"),
    "title": lambda course, team: assignments.update(actor=SHELL, assignment=team.assignment, changes={"title": "X"}),
    "extension": lambda course, team: teams.update(actor=SHELL, team=team, changes={"closesAt": hours(50)}),
    "removal": lambda course, team: teams.update(actor=SHELL, team=team, changes={"members": []}),
    "opening": lambda course, team: as_if_opened(team.assignment),
    "deletion": lambda course, team: assignments.delete(actor=SHELL, assignment=team.assignment),
}


def open_overview(account):
    polls.versions.clear()
    client = browser_of(account)
    address = re.search(r'hx-get="(/\?seen=[^"]+)"', client.get("/").text)[1]
    assert [client.get(address, headers=HTMX).status_code for _ in range(2)] == [204, 204]
    return lambda: client.get(address, headers=HTMX)


@pytest.mark.parametrize("change", CHANGES)
def test_the_overview_is_not_drawn_for_a_poll_until_something_changes(course, change):
    ada = course.join("ada")
    team = make_team(course, assign(course, closesAt=hours(9)), "red", "ada")
    poll = open_overview(ada)
    assert "tenants/dashboard_live.html" not in [template.name for template in poll().templates]
    CHANGES[change](course, team)
    assert poll().status_code == 200


def test_the_overview_shows_a_deadline_pass(course, monkeypatch):
    ada, start = course.join("ada"), timezone.now()
    as_if_opened(assign(course, individual=True, closesAt=start + timedelta(seconds=100)))
    poll = open_overview(ada)
    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(seconds=101))
    monkeypatch.setattr("time.time", lambda: start.timestamp() + 101)
    assert "The deadline was" in text_of(poll())
