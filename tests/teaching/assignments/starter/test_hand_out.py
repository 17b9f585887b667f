"""Handing out, resetting and pushing, seen at the API server."""

import json

import pytest

from core.actor import SHELL
from core.errors import Forbidden, NotFound, Refused
from core.kube import kinds
from core.kube.client import Client
from core.sync import engine
from teaching.assignments.models import Team
from teaching.assignments.services import starters
from teaching.assignments.starter import receipts
from tenants.models import Account
from tests.factories import actor_of
from tests.pages import text_of
from tests.servers.lab import deployment
from tests.teaching.assignments.engine.project import Project, in_minutes, stored
from tests.tenants.workloads.people import signed_in

CLAIM = kinds.CLAIM.new("work", spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})


def notes(name, text):
    return kinds.CONFIG_MAP.new(name, data={"text": text})


def web(image="busybox"):
    return kinds.DEPLOYMENT.new("web", spec=deployment("web", image=image)["spec"] | {"replicas": 0})


def job(image):
    template = {"spec": {"containers": [{"name": "main", "image": image}], "restartPolicy": "Never"}}
    return kinds.JOB.new("seed", spec={"suspend": True, "template": template})


def text(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def texts(lab, team):
    found = lab.cluster.get(kinds.CONFIG_MAP.path(namespace=team.namespace.name))["items"]
    return {kinds.name_of(one): one["data"]["text"] for one in found if "text" in one["data"]}


def edit(lab, team, name, words):
    lab.patch(kinds.CONFIG_MAP, name, {"data": {"text": words}}, team.namespace.name)


def actor(tenant):
    return actor_of(Account.objects.get(sub=tenant.sub))


class Killed(BaseException):
    pass


def test_it_is_applied_once_though_a_worker_dies_before_or_after_the_receipt(lab, monkeypatch):
    project = Project(lab, starter=text(notes("task", "For {{team}}"), notes("hints", "None")))
    ada = project.student()
    lab.settle()
    team, real, deaths = project.team("123", ada), Client.patch, ["after", "before"]

    def patch(client, kind, live, change, subresource=""):
        if receipts.ANNOTATION not in str(change):
            return real(client, kind, live, change, subresource)
        if deaths.pop() == "after":
            real(client, kind, live, change, subresource)
        raise Killed

    with monkeypatch.context() as patches:
        patches.setattr(Client, "patch", patch)
        for _ in range(2):
            with pytest.raises(Killed):
                lab.settle()
            Team.objects.update(lease="", lease_until=None)  # as when it runs out
            assert texts(lab, team) == {"task": "For 123", "hints": "None"} and project.rights(ada, team) == ""
    edit(lab, team, "task", "Solved")
    lab.cluster.delete(kinds.CONFIG_MAP.path("hints", team.namespace.name))
    project.expect(team, {ada: "write"})
    Team.objects.update(written={}, starter_applied_at=None)
    project.change(starter=text(notes("task", "Saved, and not pushed")))
    lab.sync()
    assert texts(lab, team) == {"task": "Solved"} and stored(team).starter_applied_at and lab.plan() == []
    assert not [write for write in lab.cluster.portal_writes() if f"{team.namespace.name}/configmaps" in write]

    late = project.team("late")
    lab.settle()
    assert texts(lab, late) == {"task": "Saved, and not pushed"}


def test_until_the_opening_the_namespaces_follow_the_starter(lab):
    project = Project(lab, opens_at=in_minutes(60), starter=text(notes("task", "Draft"), notes("answers", "42"), CLAIM))
    team = project.team("red")
    lab.settle()
    project.change(starter=text(notes("task", "Final"), kinds.RESOURCE_QUOTA.new("more", spec={"hard": {"pods": "x"}})))
    Team.objects.update(attempts=4)
    engine.drain()
    assert texts(lab, team) == {"task": "Final"} and lab.get(kinds.CLAIM, "work", team.namespace.name)
    assert "`ResourceQuota more`" in stored(team).starter_error


def test_a_reset_puts_the_starter_back_and_keeps_volumes_and_own_objects(lab):
    project = Project(lab, starter=text(notes("task", "Do it"), notes("hints", "None"), web(), CLAIM))
    ada, bob = project.student(), project.student()
    team, _ = project.team("red", ada), project.team("blue", bob)
    lab.settle()
    home = team.namespace.name
    claim, before = lab.get(kinds.CLAIM, "work", home), lab.get(kinds.DEPLOYMENT, "web", home)
    lab.patch(kinds.CONFIG_MAP, "task", {"data": {"text": "Broken", "added": "x"}}, home)
    lab.patch(kinds.CLAIM, "work", {"metadata": {"labels": {"mine": "yes"}}}, home)
    lab.cluster.delete(kinds.CONFIG_MAP.path("hints", home))
    lab.cluster.kubectl("-n", home, "set", "env", "deployment/web", "BROKEN=yes")
    project.makes(ada, team, kinds.CONFIG_MAP, notes("own", "Mine"))

    with pytest.raises(NotFound):
        starters.reset(actor=actor(bob), team=team)
    starters.reset(actor=actor(ada), team=team)
    lab.settle()
    assert texts(lab, team) == {"task": "Do it", "hints": "None", "own": "Mine"} and not stored(team).starter_error
    assert lab.get(kinds.CONFIG_MAP, "task", home)["data"] == {"text": "Do it"}
    assert lab.get(kinds.DEPLOYMENT, "web", home)["spec"] == before["spec"]
    assert kinds.uid_of(lab.get(kinds.CLAIM, "work", home)) == kinds.uid_of(claim)

    edit(lab, team, "task", "Solved")
    project.change(closes_at=in_minutes(0))
    lab.settle()
    with pytest.raises(Forbidden, match="closed"):
        starters.reset(actor=SHELL, team=team)
    assert texts(lab, team)["task"] == "Solved"


def test_a_push_overwrites_only_what_was_previewed_and_ticked(lab):
    first = text(notes("task", "Typo"), notes("same", "As ever"), notes("old", "Obsolete"), job("busybox"))
    project = Project(lab, starter=first)
    teams = {name: project.team(name) for name in ("idle", "ticked", "spared", "slow", "closed")}
    lab.settle()
    for name in ("ticked", "spared"):
        edit(lab, teams[name], "task", "Ours")
        edit(lab, teams[name], "same", "Ours")
    edit(lab, teams["spared"], "old", "Ours")
    lab.cluster.post(kinds.CONFIG_MAP.path(namespace=teams["spared"].namespace.name), notes("new", "Ours"))
    project.change(teams["closed"], closes_at=in_minutes(0))
    project.change(starter=text(notes("task", "Fixed"), notes("same", "As ever"), notes("new", "More"), job("alpine")))
    lab.settle()

    teacher, address = (
        signed_in(project.course.teacher),
        f"/workspaces/{project.course.workspace}/assignments/lab/push/",
    )
    preview = teacher.get(address + "?preview", headers={"HX-Request": "true"})
    assert {one.team.name: one.overwritten for one in preview.context["conflicts"]} == {
        "ticked": ["ConfigMap task"],
        "spared": ["ConfigMap task", "ConfigMap new"],
    }
    assert "2 teams have not touched these" in text_of(preview) and "ConfigMap old" in text_of(preview)
    edit(lab, teams["slow"], "task", "After the preview")
    with pytest.raises(Refused, match="has changed since this preview"):
        starters.push(actor=SHELL, assignment=project.assignment, version=receipts.digest(first), overwrite=[])
    teacher.post(address, {"version": preview.context["version"], "overwrite": ["ticked", "closed"]})
    project.change(teams["closed"], marking_until=in_minutes(60))
    lab.settle()

    assert {name: texts(lab, team) for name, team in teams.items()} == {
        "idle": {"task": "Fixed", "same": "As ever", "new": "More"},
        "ticked": {"task": "Fixed", "same": "Ours", "new": "More"},
        "spared": {"task": "Ours", "same": "Ours", "old": "Ours", "new": "Ours"},
        "slow": {"task": "After the preview", "same": "As ever", "new": "More"},
        "closed": {"task": "Typo", "same": "As ever", "old": "Obsolete"},
    }
    seed = lab.get(kinds.JOB, "seed", teams["idle"].namespace.name)
    assert seed["spec"]["template"]["spec"]["containers"][0]["image"] == "alpine"
    again = starters.preview_push(actor=SHELL, assignment=project.assignment)
    assert [one.team.name for one in again if one.overwritten or one.corrected] == ["spared", "slow"]
