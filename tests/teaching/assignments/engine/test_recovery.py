"""A database that is empty, or older than the cluster."""

import io

from django.core.management import call_command

from core.kube import kinds, metadata
from core.sync import brake
from core.sync.models import Hold
from core.transactions import writing
from teaching.assignments import changes, records
from teaching.assignments.models import Assignment, AssignmentBudget, Team
from tests.factories import quota
from tests.servers.lab import pod
from tests.teaching.assignments.engine.project import Project, in_minutes, stored
from tests.tenants.test_recovery import deletions, forgotten

STARTER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: task}\ndata: {text: 'Grüße'}\n"


def everything():
    budgets = [(one.quota, [*map(str, one.examiners.all())]) for one in AssignmentBudget.objects.all()]
    assignments = {str(one): (records.of_assignment(one, None), one.starter) for one in Assignment.objects.all()}
    teams = {one.key: (records.of_team(one), one.namespace.name, one.opened_at) for one in Team.objects.all()}
    return budgets, assignments, teams


def test_an_empty_database_finds_assignments_and_teams_and_deletes_nothing(lab, settings):
    settings.PORTAL_GRACE_SECONDS = 0
    with forgotten():
        exam = {"internet": False, "allowed_traffic": ["dns"], "starter": STARTER, "description": "Two\nlines"}
        project = Project(lab, closes_at=in_minutes(60), **exam)
        course, ada, bob = project.course.workspace, project.student(), project.student()
        AssignmentBudget.objects.create(workspace=course, quota=quota("40")).examiners.add(project.teacher)
        changes.assignment_changed(Assignment.objects.create(workspace=course, name="bare", title="-", quota=quota()))
        red, blue = project.team("red", ada, title="Röd", student_id=ada.pk), project.team("blue", bob)
        gone = project.team("gone")
        lab.settle()
        work = [lab.leave_work(team.namespace.name) for team in (red, blue, gone)]
        project.makes(ada, red, kinds.POD, pod("work"))
        lab.patch(kinds.CONFIG_MAP, "task", {"data": {"text": "Solved"}}, red.namespace.name)
        project.change(blue, closes_at=in_minutes(0))
        with writing():
            changes.delete(gone)
        lab.settle()
        before, writes = everything(), len(lab.cluster.portal_writes())

    call_command("plan", stdout=(output := io.StringIO()))
    assert f"adopt Namespace {red.namespace.name}" in output.getvalue() and output.getvalue().count("adopt Config") == 2
    lab.sync()
    brake.review_purges()
    lab.sync()
    assert everything() == before and lab.plan() == [] and deletions(lab, writes) == []
    assert all(is_there() for is_there in work) and project.pods(red) == ["work"]
    assert lab.get(kinds.CONFIG_MAP, "task", red.namespace.name)["data"] == {"text": "Solved"}
    assert brake.open_hold(Hold.Action.PURGE).subjects == [f"namespace/{gone.namespace}"]
    project.expect(red, {ada: "write", bob: ""})
    project.expect(blue, {bob: "read"})


def test_an_older_backup_takes_what_the_cluster_knows(lab, settings):
    settings.PORTAL_GRACE_SECONDS = 0
    project = Project(lab, closes_at=in_minutes(60))
    ada, bob = project.student(), project.student()
    red, blue, back = project.team("red", ada, bob), project.team("blue"), project.team("back")
    lab.settle()
    with writing():
        changes.delete(back)
    lab.settle()
    with forgotten():
        project.change(closes_at=in_minutes(120))
        project.put(bob, blue)
        project.team("late", project.student("eve"))
        with writing():
            changes.restore(back)
        lab.settle()
        project.makes(ada, red, kinds.POD, pod("work"))
        before = everything()

    # The backup's deadline has passed, and its purge is due. Workers are quicker than the drift check.
    Assignment.objects.update(closes_at=in_minutes(-1))
    changes.teams_changed(Team.objects.all())
    brake.review_purges()
    lab.settle()
    lab.sync()
    assert everything() == before and lab.is_alive(back.namespace.name) and project.pods(red) == ["work"]
    project.expect(red, {ada: "write", bob: ""})
    project.expect(blue, {bob: "write"})


def test_a_garbled_record_is_written_again_and_adopts_nothing(lab):
    garbled = {"metadata": {"annotations": {metadata.RECORD: '{"members": 7}', metadata.SERIAL: "9" * 15}}}
    with forgotten():
        project = Project(lab)
        red = project.team("red", project.student())
        lab.settle()
        lab.patch(kinds.NAMESPACE, red.namespace.name, garbled)
        lab.sync()
        assert kinds.annotations_of(lab.namespace(red.namespace.name))[metadata.RECORD] == records.of_team(stored(red))
        lab.patch(kinds.NAMESPACE, red.namespace.name, garbled)
    lab.sync()
    assert not Team.objects.exists() and lab.is_alive(red.namespace.name)
    assert [line.split()[0] for line in lab.plan()] == ["report"]
