import re
from datetime import timedelta

from django.utils import timezone

from addons.apps import specs
from addons.apps.models import App, AppInstance, StartStep
from addons.apps.presets import PRESETS
from addons.apps.services import apps
from core.actor import SHELL
from core.quota import GPU
from tests.addons.apps.factories import make_app, make_running, stored
from tests.addons.pools.factories import make_pool, make_server
from tests.factories import make_person
from tests.pages import text_of
from tests.portal.admin.conftest import Fields
from workspaces.models import Workspace

APPS = "/workspaces/physics/apps/"


def send(client, address, page=None, **typed):
    return client.post(address, Fields((page or client.get(address)).text).values | typed, follow=True)


def test_each_presets_form_saves_untouched_as_the_preset(client, teacher):
    client.force_login(teacher)
    for name, preset in PRESETS.items():
        assert "Try it yourself first" in text_of(send(client, f"{APPS}new/?preset={name}"))
        assert preset.fields.items() <= specs.of(App.objects.get(title=preset.title)).items()


def test_a_refusal_is_beside_its_field_and_keeps_what_was_typed(client, teacher):
    client.force_login(teacher)
    typed = {"title": "Lab <b>", "image": "lab:1", "command": "serve --name 'a b' \\\r\n --quiet", "gpus": 1}
    for wrong, said in (
        ({"memory": "2 GB"}, "Did you mean 2G?"),
        ({"home_size": "5"}, "Did you mean 5Gi?"),
        ({"home_path": "work"}, "full path"),
        ({"command": "sh -c 'a"}, "not closed"),
        ({"runAsUser": 0}, "whole number from 1"),
    ):
        page = send(client, f"{APPS}new/", **typed | wrong)
        assert said in text_of(page) and list(page.context["form"].errors) == list(wrong)
        assert Fields(page.text).values["title"] == [typed["title"]]
    for _ in range(2):
        page = text_of(send(client, f"{APPS}new/", **typed))
    assert "Lab <b>" in page and "more than this course gives a student (GPUs)" in page
    first, second = App.objects.all()
    assert (first.name, second.name, first.other_resources) == ("lab-b", "lab-b-2", {GPU: "1"})
    assert first.command == ["serve", "--name", "a b", "--quiet"]


def test_the_form_changes_only_what_was_changed_in_it(client, physics, teacher):
    client.force_login(teacher)
    app = make_app(physics, preset="rstudio", otherResources={"example.org/fpga": "1"})
    page = client.get(f"{APPS}notebook/edit/")
    app = apps.update(actor=SHELL, app=app, changes={"cpu": "2", "home": {"path": "/work", "size": "5Gi"}})
    send(client, f"{APPS}notebook/edit/", page, home_size="9Gi", gpus=1)
    changed = {"home": {"path": "/work", "size": "9Gi"}, "otherResources": {"example.org/fpga": "1", GPU: "1"}}
    assert specs.of(App.objects.get()) == specs.of(app) | changed


def test_start_is_on_the_first_page_and_where_joining_leads(client, notebook):
    client.force_login(make_person("ada"))
    assert "Start JupyterLab" not in text_of(client.get("/workspaces/physics/"))
    assert "Start JupyterLab" in text_of(client.post("/workspaces/physics/join/", follow=True))
    for path in ("/", "/workspaces/physics/", "/apps/"):
        assert "Start JupyterLab" in text_of(client.get(path))


def test_the_progress_page_leads_on_only_once_it_is_ready(client, notebook, student):
    client.force_login(student)
    page = client.post("/apps/start/physics/notebook/", follow=True)
    instance = AppInstance.objects.get()
    assert re.search(r'aria-current="step">.*Preparing your space', page.text) and "data-go-on" not in page.text
    assert client.get(f"/apps/{instance.pk}/open/").url == page.wsgi_request.path

    AppInstance.objects.update(step=StartStep.FETCHING, reason="The image `<b>` cannot be downloaded.")
    assert "The image <b> cannot be downloaded" in text_of(client.get(page.wsgi_request.path))
    AppInstance.objects.update(step=StartStep.READY, reason="")
    assert "data-go-on" in client.get(page.wsgi_request.path).text
    assert client.get(f"/apps/{instance.pk}/open/").url == f"/open/tenant-ada/{instance.name}/8888/"


def test_apps_and_lab_servers_are_on_one_page(client, physics, notebook, student):
    make_server(make_pool(physics, titleID="Week 1"))
    client.force_login(student)
    page = client.post("/servers/start/physics/shell/", follow=True)
    assert page.wsgi_request.path == "/apps/"
    assert "Start JupyterLab" in text_of(page) and "Release Week 1" in text_of(page)
    assert 'href="/servers/"' not in page.text


def test_the_pages_warn_before_the_clock_stops_it_and_before_the_course_ends(client, notebook, student):
    soon = timezone.now() + timedelta(minutes=10)
    instance = make_running(student, notebook, idle_stop_at=soon)
    client.force_login(student)
    for path in ("/", "/apps/"):
        assert f"Nobody is using “JupyterLab”, so it stops at {soon:%H:%M}" in text_of(client.get(path))
    assert "Nobody is using" not in text_of(client.post(f"/apps/{instance.pk}/keep/", follow=True))
    AppInstance.objects.update(expires_at=soon)
    Workspace.objects.update(ends_at=soon + timedelta(days=3))
    page = text_of(client.get("/apps/"))
    assert "Save your work before then" in page and "Download your files before that day" in page


def test_files_can_be_downloaded_after_the_course(client, notebook, student):
    instance = make_running(student, notebook)
    Workspace.objects.update(archived_at=timezone.now())
    client.force_login(student)
    page = client.get("/apps/")
    assert "Files from earlier apps" in page.text and f"/volumes/{instance.name}/download/" in page.text
    assert "Start JupyterLab" not in text_of(page)


def test_a_teacher_sees_who_runs_what_and_stops_it_after_a_question(client, notebook, student, teacher):
    instance = make_running(student, notebook)
    client.force_login(teacher)
    assert re.search("Running now .*ada JupyterLab · since", text_of(client.get(APPS)))
    assert "Its home folder is kept" in text_of(client.post(f"/apps/{instance.pk}/stop/"))
    assert not stored(instance).stopped_at
    assert "Nobody runs an app" in text_of(client.post(f"/apps/{instance.pk}/stop/", {"confirm": "yes"}, follow=True))
    client.force_login(student)
    assert "A teacher or an administrator stopped it." in text_of(client.get("/apps/"))
    assert "App “JupyterLab” stopped" in text_of(client.get("/activity/"))


def test_an_open_overview_is_drawn_only_when_its_apps_change(client, physics, notebook, student):
    client.force_login(student)

    def is_followed(change):
        address = re.search(r'hx-get="(.+?)"', client.get("/").text)[1]
        polls = [client.get(address, headers={"HX-Request": "true"}) for _ in range(2)]
        assert [poll.status_code for poll in polls] == [204, 204]
        assert "tenants/dashboard_live.html" not in [one.name for one in polls[1].templates]
        change()
        return client.get(address, headers={"HX-Request": "true"}).status_code == 200

    assert is_followed(lambda: make_app(physics, "second"))
    assert is_followed(lambda: make_running(student, notebook))
    assert is_followed(lambda: AppInstance.objects.update(idle_stop_at=timezone.now()))
