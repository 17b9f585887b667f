"""Making, deleting and restoring, a new term, mail and personal data."""

import json
from datetime import timedelta

import pytest
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from core.actor import SHELL
from core.errors import Forbidden, Refused
from portal.privacy import exporter
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import assignments, budgets, teams
from teaching.notices.tasks import post_digests
from teaching.terms import services as terms
from tests.factories import quota
from tests.mail import queued
from tests.teaching.assignments.classes import as_if_opened, assign, hours, lineup, make_team


@pytest.mark.parametrize(
    ("fields", "field", "said"),
    [
        ({"name": "a.b"}, "name", "no dot"),
        ({"name": "My Lab"}, "name", "Did you mean `my-lab`"),
        ({"title": " "}, "title", "empty"),
        ({"quota": quota("1", "2gi")}, "quota.memory", "Did you mean `2Gi`"),
        ({"opensAt": "2100-01-02T00:00:00Z", "closesAt": "2100-01-01T00:00:00Z"}, "closesAt", "after it opens"),
        ({"closesAt": "2001-01-01T00:00:00Z"}, "closesAt", "has passed"),
        ({"selfService": True}, "teamSize", "how many"),
        ({"individual": True, "teamSize": 2}, "teamSize", "no team size"),
        ({"teamSize": 0}, "teamSize", "from 1"),
        ({"starter": "a: [1"}, "starter", ""),
    ],
)
def test_bad_input_is_refused_by_field(course, fields, field, said):
    with pytest.raises(Refused, match=said or None) as refusal:
        assign(course, **fields)
    assert refusal.value.field == field and not Assignment.objects.exists()


def test_deleting_keeps_the_work_and_the_name_and_restoring_brings_all_back(course, people, teacher):
    homework = assign(course, individual=True)
    as_if_opened(homework)
    assignments.delete(actor=teacher, assignment=homework)
    assert all(not team.active and team.namespace.purge_after > timezone.now() for team in Team.objects.all())
    assert "ask your teacher to restore it" in queued("team_deleted", "ada")[0].body
    with pytest.raises(Refused, match="Restore it"):
        assign(course)
    course.join("dee")
    assignments.restore(actor=teacher, assignment=homework)
    assert sorted(lineup(homework)) == ["ada", "bob", "cy", "dee"]
    assert not any(team.namespace.purge_after for team in Team.objects.all())
    assert len(queued("team_restored")) == 3


def test_an_exam_needs_an_admins_word_also_to_be_restored(course, people, teacher):
    exam = {"individual": True, "exclusive": True, "opensAt": hours(1), "closesAt": hours(3)}
    with pytest.raises(Forbidden):
        assign(course, **exam)
    budgets.change(actor=SHELL, workspace=course.workspace, changes={"examiners": ["physics-teacher"]})
    assignments.delete(actor=teacher, assignment=(made := assign(course, **exam)))
    budgets.change(actor=SHELL, workspace=course.workspace, changes={"examiners": []})
    with pytest.raises(Forbidden):
        assignments.restore(actor=teacher, assignment=made)


def test_a_new_term_closes_what_is_open_and_hands_it_to_nobody(course, people):
    old, coming = assign(course, "old", individual=True), assign(course, "coming", individual=True, opensAt=hours(9))
    teams.update(actor=SHELL, team=old.teams.get(name="ada"), changes={"closesAt": hours(5)})
    terms.start_new_term(**course.as_teacher, expect_removals=3)
    course.join("dee")
    assert lineup(old) == {"ada": [], "bob": [], "cy": []} and lineup(coming) == {"dee": ["dee"]}
    assert {(team.phase, team.namespace.purge_after) for team in Team.objects.filter(assignment=old)} == {
        ("closed", None)
    }


def test_members_are_told_once_that_it_is_open_and_once_that_it_closes(course, people, settings, monkeypatch):
    settings.PORTAL_DIGEST_SECONDS = 0
    project = assign(course, closesAt=hours(100))
    make_team(course, project, "red", "ada", title="Reds")
    post_digests()
    assert not queued("assignment_news")
    as_if_opened(project)
    start = timezone.now()
    for later in (0, 1, 50, 80, 81, 101):
        monkeypatch.setattr(timezone, "now", lambda later=later: start + timedelta(hours=later, seconds=5))
        post_digests()
    mails = queued("assignment_news")
    assert [(one.to, one.subject) for one in mails] == [
        ("ada@example.org", "Project is open"),
        ("ada@example.org", "Project closes soon"),
    ]
    assert "Your team is Reds." in mails[0].body and "/workspaces/physics/assignments/project/" in mails[0].body


def test_a_persons_export_has_their_teams_and_no_teammate(course, people):
    make_team(course, assign(course), "red", "ada", "bob")
    Team.objects.update(starter_error="`ConfigMap questions` was refused.")
    document = exporter.of_tenant(SHELL, people["ada"].tenant)
    assert "questions" not in str(document)
    assert [team["name"] for team in document["records"]["teams"]] == ["red"]
    assert "join team" in [change["action"] for change in document["changes"]]
    assert "bob" not in json.dumps(document, cls=DjangoJSONEncoder)
