from datetime import timedelta

import pytest
from django.utils import timezone

from addons.apps import checks
from addons.apps.models import App
from addons.apps.services import apps, instances
from addons.pools.services import claims
from core import losses, names
from core.actor import SHELL
from core.errors import Forbidden, Refused
from core.quota import GPU
from teaching.notices.tasks import post_digests
from tenants import exams
from tests.addons.apps.factories import make_app, start
from tests.addons.pools.factories import make_claim, make_pool, make_server
from tests.factories import actor_of, fresh, make_person, make_workspace
from tests.mail import queued


@pytest.mark.parametrize(
    ("fields", "field", "said"),
    [
        ({"image": "a b"}, "image", "not the name of an image"),
        ({"image": "https://example.org/a"}, "image", "not the name of an image"),
        ({"title": "a\nb"}, "title", "line break"),
        ({"port": 0}, "port", "from 1 to 65535"),
        ({"cpu": "0"}, "cpu", "more than 0"),
        ({"memory": "2gi"}, "memory", "Did you mean `2Gi`"),
        ({"memory": "512m"}, "memory", "Did you mean `512Mi`"),
        ({"otherResources": {"pods": "1"}}, "otherResources", "not a device"),
        ({"otherResources": {GPU: "0.5"}}, "otherResources", "whole numbers"),
        ({"home": {"path": "work", "size": "1Gi"}}, "home.path", "full path"),
        ({"home": {"path": "//home/..", "size": "1Gi"}}, "home.path", "full path"),
        ({"home": {"path": "/dev/shm", "size": "1Gi"}}, "home.path", "full path"),
        ({"home": {"path": "/work", "size": "5"}}, "home.size", "Did you mean `5Gi`"),
        ({"home": {"path": "/work"}}, "home", "`path` and a `size`"),
        ({"command": "sh"}, "command", "as a list"),
        ({"command": ["a\0"]}, "command", "control character"),
        ({"runAsUser": 0}, "runAsUser", "from 1 to"),
        ({"idleMinutes": None}, "idleMinutes", "from 5 to"),
        ({"maxMinutes": 10**9}, "maxMinutes", "from 5 to"),
        ({"gpus": 1}, "gpus", "no such field"),
    ],
)
def test_a_bad_field_is_refused_by_name(physics, fields, field, said):
    with pytest.raises(Refused, match=said) as refusal:
        make_app(physics, **fields)
    assert (refusal.value.field, App.objects.count()) == (field, 0)


def test_objects_names_are_valid_and_tell_courses_apart(db):
    pairs = [("a-b", "c"), ("a", "b-c"), ("a.b", "c"), ("x" * 200, "9" * 63), ("x" * 199, "9" * 63)]
    found = {make_app(make_workspace(course), name).object_name for course, name in pairs}
    assert len(found) == len(pairs)
    assert all(names.is_label_value(name) and name.startswith("app-") and "." not in name for name in found)


def test_only_an_admin_chooses_what_runs_with_a_students_rights(physics, teacher):
    manager = {"actor": actor_of(teacher), "workspace": physics, "name": "shell"}
    with pytest.raises(Forbidden, match="only an admin"):
        apps.create(**manager, fields={"image": "example.org/mine:1", "port": None, "kubectl": True})
    own = apps.create(**manager, fields={"image": "example.org/mine:1", "port": None})
    with pytest.raises(Refused, match="cannot be changed"):
        apps.update(actor=manager["actor"], app=own, changes={"kubectl": True})
    apps.delete(actor=manager["actor"], app=own)

    shell = apps.create(**manager, preset="kubectl", fields={})
    assert shell.object_name != own.object_name
    for changes in ({"image": "example.org/mine:1"}, {"command": ["sh"]}, {"home": {"path": "/root", "size": "1Gi"}}):
        with pytest.raises(Forbidden, match="only an admin"):
            apps.update(actor=manager["actor"], app=shell, changes=changes)
    apps.update(actor=SHELL, app=shell, changes={"image": "example.org/tools:1"})
    larger = {"home": shell.home | {"size": "2Gi"}}
    assert apps.update(actor=manager["actor"], app=shell, changes=larger).image == "example.org/tools:1"


def test_apps_and_lab_servers_share_the_instances(physics, notebook, student):
    pool = make_pool(physics)
    claim, instance = make_claim(pool, student), start(student, notebook)
    assert start(student, notebook).started_at == instance.started_at
    assert fresh(student.tenant).servers_held == 2
    second = make_app(physics, "second")
    with pytest.raises(Forbidden, match=r"2 of 2 are in use\. Stop “JupyterLab” first"):
        start(student, second)

    claims.release(actor=actor_of(student), claim=claim)
    start(student, second)
    make_server(pool)
    with pytest.raises(Forbidden, match="2 of your 2 instances"):
        claims.claim(actor=actor_of(student), pool=pool, wait=False)
    instances.stop(actor=actor_of(student), instance=instance)
    assert fresh(student.tenant).servers_held == 1


def test_under_crownlabs_start_switches_the_sandbox_on_and_uses_it(notebook, student, settings):
    settings.PORTAL_CROWNLABS = True
    assert start(student, notebook).namespace == student.tenant.sandbox
    assert fresh(student.tenant).create_sandbox


def test_nothing_starts_during_an_exam_or_without_the_gateway(physics, notebook, student, settings):
    settings.PORTAL_APPS_DOMAIN = ""
    with pytest.raises(Refused, match="PORTAL_APPS_DOMAIN"):
        start(student, notebook)
    exams.store({student.tenant: ("team-exam", timezone.now() + timedelta(hours=1))})
    with pytest.raises(Forbidden, match="while you sit an exam"):
        start(student, make_app(physics, "shell", "kubectl"))


def test_leaving_says_what_is_stopped_and_the_mail_before_the_end_says_to_download(
    physics, notebook, student, settings
):
    assert losses.of(workspace="physics", tenants=["ada"]) == []
    start(student, notebook)
    assert "1 running app is stopped" in losses.of(workspace="physics", tenants=["ada"])[0]

    settings.PORTAL_DIGEST_SECONDS = 0
    make_workspace("art", endsAt=timezone.now() + timedelta(days=2))
    make_person("bob", {"art": "user"})
    type(physics).objects.update(ends_at=timezone.now() + timedelta(days=2))
    post_digests()
    assert f"download yours beforehand at {settings.PORTAL_URL}/apps/" in queued("coming_up", "ada")[0].body
    assert "download" not in queued("coming_up", "bob")[0].body


def test_the_sites_images_replace_the_presets_and_are_checked(physics, settings):
    settings.PORTAL_APP_IMAGES = {"jupyterlab": "example.org/lab:1"}
    assert (make_app(physics).image, checks.check()) == ("example.org/lab:1", [])
    settings.PORTAL_APP_IMAGES = {"jupyter": "a b"}
    assert ["`jupyter`" in error.msg for error in checks.check()] == [True, True]
