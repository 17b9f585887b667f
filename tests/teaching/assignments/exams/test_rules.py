import pytest
from django.utils import timezone

from core.actor import SHELL
from core.errors import Forbidden, Refused
from teaching.assignments.services import assignments, budgets, teams
from tenants.enrolment import services as enrolment
from tests.factories import actor_of, make_person, quota
from tests.pages import text_of
from tests.teaching.assignments.engine.project import in_minutes
from tests.tenants.workloads.people import signed_in
from workspaces.models import Workspace


def hold(course, hours=2, **fields):
    opens_at = in_minutes(60)
    times = {"opensAt": opens_at, "closesAt": opens_at + (in_minutes(60 * hours) - in_minutes(0))}
    fields = {"title": "Exam", "quota": quota(), "individual": True, "exclusive": True, **times, **fields}
    return assignments.create(**course.as_teacher, name="exam", fields=fields)


def allow(course):
    budgets.change(actor=SHELL, workspace=course.workspace, changes={"examiners": [course.teacher.tenant.name]})


def test_only_a_manager_whom_an_admin_allows_sets_or_lengthens_an_exam(course):
    colleague, _ = actor_of(course.join("colleague", "manager")), course.join("ada")
    with pytest.raises(Forbidden, match="an admin’s permission"):
        hold(course)
    allow(course)
    exam = hold(course)
    for changes in ({"closesAt": in_minutes(240)}, {"opensAt": in_minutes(5)}):
        with pytest.raises(Forbidden):
            assignments.update(actor=colleague, assignment=exam, changes=changes)
    with pytest.raises(Forbidden):
        teams.update(actor=colleague, team=exam.teams.get(), changes={"closesAt": in_minutes(240)})
    assignments.update(actor=colleague, assignment=exam, changes={"title": "Final", "closesAt": in_minutes(90)})
    assignments.update(actor=colleague, assignment=exam, changes={"exclusive": False})
    with pytest.raises(Forbidden):
        assignments.update(actor=colleague, assignment=exam, changes={"exclusive": True})


def test_an_exam_lasts_eight_hours_at_most_even_for_an_admin(course):
    allow(course)
    course.join("ada")
    for fields, field in [
        ({"hours": 8.02}, "closesAt"),
        ({"opensAt": None}, "opensAt"),
        ({"closesAt": None}, "closesAt"),
    ]:
        with pytest.raises(Refused) as refusal:
            hold(course, **fields)
        assert refusal.value.field == field
    exam = hold(course)
    with pytest.raises(Refused, match="8 hours at most"):
        teams.update(actor=SHELL, team=exam.teams.get(), changes={"closesAt": in_minutes(60 + 481)})
    teams.update(actor=SHELL, team=exam.teams.get(), changes={"closesAt": in_minutes(60 + 479)})
    with pytest.raises(Refused, match="extension of ada"):
        assignments.update(actor=SHELL, assignment=exam, changes={"opensAt": in_minutes(30)})


def test_the_form_asks_before_an_exam_at_short_notice(course):
    allow(course)
    browser, tab = signed_in(course.teacher), f"/workspaces/{course.workspace.name}/assignments/"

    def is_asked(page, opens_in, **more):
        times = {"opens_at": in_minutes(opens_in), "closes_at": in_minutes(opens_in + 60)}
        typed = {name: timezone.localtime(moment).strftime("%Y-%m-%dT%H:%M") for name, moment in times.items()}
        typed |= {"title": "Exam", "formation": "individual", "cpu": "1", "memory": "1Gi", "exclusive": "on", **more}
        answer = browser.post(tab + page, typed)
        assert answer.status_code == 302 or "This exam opens within a day" in text_of(answer)
        return answer.status_code != 302

    assert is_asked("_new/", 0) and not course.workspace.assignments.exists()
    assert not is_asked("_new/", 3000)
    assert is_asked("exam/edit/", 30) and not is_asked("exam/edit/", 30, short_notice="on")
    assert not is_asked("exam/edit/", 45, title="Put off") and course.workspace.assignments.get().title == "Put off"


def test_nobody_walks_into_a_running_exam_by_joining_its_course(course):
    allow(course)
    Workspace.objects.update(auto_enroll="immediate")
    exam, early, late = hold(course), make_person("early"), make_person("late")
    enrolment.join(actor=actor_of(early), tenant=early.tenant, workspace=course.workspace)
    assignments.update(actor=SHELL, assignment=exam, changes={"opensAt": in_minutes(-1)})
    with pytest.raises(Forbidden, match="holding an exam until"):
        enrolment.join(actor=actor_of(late), tenant=late.tenant, workspace=course.workspace)
    assert [team.student for team in exam.teams.all()] == [early.tenant]
    enrolment.set_role(actor=SHELL, tenant=late.tenant, workspace_name=course.workspace.name, role="user")
    assert exam.teams.count() == 2
