"""No way of changing assignments grants more than the course has."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from core.actor import SHELL
from core.errors import Forbidden, NotFound, Refused
from teaching.assignments import access
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import assignments, budgets, choosing, placing, teams
from teaching.requests import preview
from teaching.requests import services as requests
from tests.factories import actor_of, quota
from tests.mail import queued
from tests.teaching.assignments.classes import assign, hours, lineup, make_team, set_budget

OVER = "more than the course’s budget"


def test_teams_times_quota_must_fit_and_the_refusal_says_by_how_much(course, people):
    set_budget(course, 5)
    with pytest.raises(Refused, match="CPU: 6 cores of 5 cores"):
        assign(course, individual=True, quota=quota("2", "1Gi", 0))
    assert not Assignment.objects.exists() and not Team.objects.exists()


def test_only_assignments_that_overlap_share_the_budget(course, people, teacher):
    set_budget(course, 3)
    assign(course, "first", individual=True, closesAt=hours(2))
    second = assign(course, "second", individual=True, opensAt=hours(2), closesAt=hours(4))
    with pytest.raises(Refused, match=OVER):
        assignments.update(actor=teacher, assignment=second, changes={"opensAt": hours(1)})
    assert Assignment.objects.get(name="second").opens_at == hours(2)


def test_gpus_and_large_volumes_need_a_budget_that_names_them(course, people):
    wish = quota("1", "1Gi", 0)
    for extra, said in (({"otherResources": {"nvidia.com/gpu": "1"}}, "GPUs: 3 of 0"), ({"disk": "1Ti"}, "Storage")):
        with pytest.raises(Refused, match=said):
            assign(course, individual=True, quota=wish | extra)
    set_budget(course, 3, otherResources={"nvidia.com/gpu": "3"})
    assert assign(course, individual=True, quota=wish | {"otherResources": {"nvidia.com/gpu": "1"}}).teams.count() == 3


def test_naming_a_usual_part_again_does_not_hide_it(course, people):
    with pytest.raises(Refused, match=OVER):
        assign(course, individual=True, quota=quota("999", "1Gi", 0) | {"otherResources": {"cpu": "1"}})


def test_extending_reopening_running_and_restoring_need_room(course, people, teacher):
    set_budget(course, 3)
    closed = assign(course, "closed", actor=SHELL, individual=True, closesAt=hours(-1))
    deleted = assign(course, "deleted", individual=True)
    assignments.delete(actor=teacher, assignment=deleted)
    current = assign(course, "current")
    teams.delete(actor=teacher, team=(gone := make_team(course, current, "gone")))
    placing.place_rest(actor=teacher, assignment=current, size=1)
    team = closed.teams.first()
    for attempt in (
        lambda: teams.update(actor=teacher, team=team, changes={"closesAt": hours(1)}),
        lambda: teams.set_running(actor=teacher, team=team, running=True),
        lambda: assignments.update(actor=teacher, assignment=closed, changes={"closesAt": None}),
        lambda: assignments.update(actor=teacher, assignment=current, changes={"quota": quota("1001m", "1Gi", 0)}),
        lambda: assignments.restore(actor=teacher, assignment=deleted),
        lambda: teams.restore(actor=teacher, team=gone),
        lambda: make_team(course, current, "more"),
        lambda: teams.set_teams(actor=teacher, assignment=current, groups={"More": [people["ada"].tenant]}),
    ):
        with pytest.raises(Refused, match=OVER):
            attempt()
    assert budgets.use(course.workspace)[0].needed == 3


def test_a_late_joiner_without_room_is_enrolled_and_gets_theirs_when_there_is_some(course, people):
    set_budget(course, 3)
    homework = assign(course, individual=True)
    course.join("dee"), course.join("eve")
    assert course.roles["dee"] == "user" and sorted(lineup(homework)) == ["ada", "bob", "cy"]
    assert len(queued("assignment_full", "physics-teacher")) == 1
    set_budget(course, 4)
    assert len(lineup(homework)) == 4 and access.without_team(homework).count() == 1


def test_a_budget_cannot_go_below_what_is_granted_and_only_an_admin_sets_it(course, people, teacher):
    assign(course, individual=True)
    with pytest.raises(Refused, match="already take more"):
        set_budget(course, 2)
    with pytest.raises(Forbidden):
        budgets.change(actor=teacher, workspace=course.workspace, changes={"quota": quota("999")})
    with pytest.raises(Refused, match="`ada` is not a manager"):
        budgets.change(actor=SHELL, workspace=course.workspace, changes={"examiners": ["ada"]})


def test_after_the_sites_default_was_lowered_all_but_taking_more_still_works(course, people, teacher, settings):
    homework = assign(course, individual=True, closesAt=hours(5))
    settings.PORTAL_ASSIGNMENT_BUDGET = {"cpu": "1", "memory": "1Gi", "instances": "0"}
    assignments.update(actor=teacher, assignment=homework, changes={"title": "Other", "closesAt": hours(4)})
    with pytest.raises(Refused, match=OVER):
        assignments.update(actor=teacher, assignment=homework, changes={"closesAt": hours(5)})
    assert (homework.title, homework.closes_at) == ("Other", hours(4))


def test_a_manager_asks_for_more_and_an_admin_grants_it(course, people, teacher):
    set_budget(course, 3)
    homework = assign(course, individual=True)
    course.join("dee")
    wish = {"workspace": "physics", "reason": "A fourth student."}
    with pytest.raises(Refused, match="no more than there is now"):
        requests.ask(actor=teacher, kind="budget", fields=wish | {"quota": quota("3", "1Ti", 0)})
    asked = requests.ask(actor=teacher, kind="budget", fields=wish | {"quota": quota("9", "1Ti", 0)})
    effect = preview.of(actor=SHELL, request=asked)
    assert (effect.before.cpu, effect.after.cpu) == (3, 9)
    requests.approve(actor=SHELL, request=asked, amendments={"quota": quota("4", "1Ti", 0)})
    assert budgets.of(course.workspace)["cpu"] == "4" and "dee" in lineup(homework)
    assert "Larger budget for assignments in Physics" in queued("request_decided")[0].subject
    course.workspace.refresh_from_db()
    assert course.workspace.quota == quota()


def test_no_sequence_of_changes_overdraws_the_budget(course, people, teacher):
    rng, done = random.Random(5), Counter()
    set_budget(course, 7)

    def one(model):
        return rng.choice(list(model.objects.all()))

    def time():
        return rng.choice([None, *map(hours, (1, 2, 3, 4))])

    def kind():
        return rng.choice([{"individual": True}, {"teamSize": 2}, {"teamSize": 2, "selfService": True}, {}])

    def change(**changes):
        assignments.update(actor=teacher, assignment=one(Assignment), changes=changes)

    moves = {
        "create": lambda n: assign(course, f"a{n}", opensAt=time(), closesAt=time(), **kind()),
        "times": lambda n: change(opensAt=time(), closesAt=time()),
        "quota": lambda n: change(quota=quota(rng.choice(["500m", "1", "2"]), "1Gi", 0)),
        "delete": lambda n: assignments.delete(actor=teacher, assignment=one(Assignment)),
        "restore": lambda n: assignments.restore(actor=teacher, assignment=one(Assignment)),
        "join": lambda n: rng.random() < 0.3 and course.join(f"s{n}"),
        "extend": lambda n: teams.update(actor=teacher, team=one(Team), changes={"closesAt": time()}),
        "delete team": lambda n: teams.delete(actor=teacher, team=one(Team)),
        "restore team": lambda n: teams.restore(actor=teacher, team=one(Team)),
        "rest": lambda n: placing.place_rest(actor=teacher, assignment=one(Assignment), size=1),
        "start": lambda n: choosing.start(actor=actor_of(people["ada"]), assignment=one(Assignment), title=f"T{n}"),
    }
    assign(course, individual=True, closesAt=hours(2))
    for number in range(150):
        name = rng.choice(list(moves))
        with suppress(Refused, Forbidden, NotFound):
            moves[name](number)
            done[name] += 1
        living = Team.objects.filter(deleted_at=None, assignment__deleted_at=None).select_related("assignment")
        for moment in (hours(hour + 0.5) for hour in range(5)):
            cores = [one.assignment.quota["cpu"] for one in living if one.phase_at(moment) == "open"]
            assert sum(0.5 if text == "500m" else int(text) for text in cores) <= 7, (number, name)
    assert len(done) >= 10 and done.total() < 150
