"""Who has how many hours, what they are told, and what they may start. No cluster."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from addons.pools.models import Claim, Ending
from addons.pools.services import budgets, claims
from core.actor import SHELL
from core.errors import Forbidden
from core.kube import metadata
from core.kube.kinds import annotations_of
from core.quota import GPU
from core.sync import brake, queue
from core.sync.models import Hold, ManagedNamespace
from core.text import timestamp
from teaching import tasks
from tenants import exams, manifests
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.tasks import housekeeping
from tests.addons.apps.factories import DOMAIN, make_app, start
from tests.addons.pools.factories import make_claim, make_pool, make_server, template
from tests.api import api_as
from tests.factories import actor_of, fresh, make_person, make_workspace, quota
from tests.mail import queued
from tests.pages import text_of
from tests.teaching.assignments.engine.project import Project, in_minutes
from tests.teaching.gpu_hours.week import gpu_course, observe, review, set_hours
from workspaces import services as workspaces

URL = "workspaces/vision/"


@pytest.fixture
def vision(clock):
    return gpu_course(10, name="vision")


@pytest.fixture
def ada(vision, client):
    account = make_person("ada", {"vision": "user"})
    client.force_login(account)
    return account


def without_gpus():
    return set(ManagedNamespace.objects.exclude(no_gpu_until=None).values_list("name", flat=True))


def test_only_admins_set_the_hours_and_a_patch_keeps_them(vision, client):
    tom = make_person("tom", {"vision": "manager"})
    admin, teacher = api_as(), api_as(tom)
    assert admin.patch(URL, json={"quota": {"cpu": 3}, "permissions": None}).json()["gpuHoursPerWeek"] == 10
    assert teacher.put(URL, json=teacher.get(URL).json() | {"prettyName": "Sight"}).status_code == 200
    assert [teacher.patch(URL, json={"gpuHoursPerWeek": hours}).status_code for hours in (11, None)] == [403, 403]
    client.force_login(tom)
    for page in ("/workspaces/vision/", "/workspaces/vision/settings/"):
        assert "10 GPU hours a week" in text_of(client.get(page))
    for hours in (0, None):
        assert admin.patch(URL, json={"gpuHoursPerWeek": hours}).json()["gpuHoursPerWeek"] == hours


@pytest.mark.parametrize("hours", [-1, 1.5, "10", True, 10**12])
def test_the_api_says_that_hours_are_a_whole_number(vision, hours):
    (error,) = api_as().patch(URL, json={"gpuHoursPerWeek": hours}).json()["errors"]
    assert error["field"] == "gpuHoursPerWeek" and re.search("whole number|integer", error["message"])


def test_a_change_is_reviewed_at_once(vision, monkeypatch, django_capture_on_commit_callbacks):
    sent = []
    monkeypatch.setattr(queue, "send", lambda task, *_, **__: sent.append(task))
    with django_capture_on_commit_callbacks(execute=True):
        set_hours(vision, 20)
    assert tasks.review_gpu_hours.name in sent


def test_hours_add_up_and_a_gpu_without_hours_lifts_no_limit(vision, ada):
    tenant = ada.tenant
    for course, role in ((gpu_course(5), "manager"), (gpu_course(None), "user")):
        enrolment.set_role(actor=SHELL, tenant=tenant, workspace_name=course.name, role=role)
    asked = make_workspace("robots", "withApproval", gpuHoursPerWeek=100)
    enrolment.join(actor=actor_of(ada), tenant=tenant, workspace=asked)
    tenants.update(actor=SHELL, tenant=tenant, changes={"quota": quota() | {"otherResources": {GPU: "4"}}})
    assert review(tenant).allowed == 15
    workspaces.set_archived(actor=SHELL, workspace=vision, archived=True)
    assert review(tenant).allowed == 5


def test_without_hours_there_is_no_limit_and_no_card(vision, ada, client):
    assert observe(ada.tenant, used=500, held=1).is_spent and without_gpus()
    set_hours(vision, None)
    assert review(ada.tenant) is None and not without_gpus()
    assert "GPU hours" not in text_of(client.get("/"))


def enrol(tenant, role):
    if role:
        enrolment.set_role(actor=SHELL, tenant=tenant, workspace_name="vision", role=role)
    else:
        enrolment.remove(actor=SHELL, tenant=tenant, workspace_name="vision")
    return review(tenant)


@pytest.mark.parametrize("ending", ["turn", "no hours"])
def test_leaving_and_joining_at_zero_neither_puts_the_stop_off_nor_frees_a_gpu(vision, ada, clock, ending):
    observe(ada.tenant, used=0)
    spent = observe(ada.tenant, used=10, held=1)
    for role in (None, "user", None):
        clock.wait(minutes=4)
        assert enrol(ada.tenant, role) == spent and without_gpus() == {"tenant-ada", "sandbox-ada"}
    if ending == "turn":
        clock.wait(days=5)
    else:
        set_hours(vision, None)
    assert review(ada.tenant) is None and not without_gpus()


@pytest.mark.parametrize("held", [0, 1])
def test_whoever_is_put_at_zero_by_joining_is_freed_by_leaving(vision, held):
    tenant = make_person("bob", {gpu_course(None).name: "user"}).tenant
    observe(tenant, used=50, held=held)
    assert enrol(tenant, "user").is_spent and review(tenant).is_spent
    assert enrol(tenant, None) is None and not without_gpus()


def test_the_overview_shows_what_is_left_at_no_query_and_polls_follow(ada, clock, client, django_assert_num_queries):
    client.get("/")
    with django_assert_num_queries(50, exact=False) as before:
        client.get("/")
    observe(ada.tenant, used=2.5, held=1)
    with django_assert_num_queries(len(before)):
        page = client.get("/")
    assert "7.5 of 10 hours left" in text_of(page) and f"begins on Mon {clock.turn.day} " in text_of(page)
    address = re.search(r'hx-get="([^"]+)"', page.text)[1]
    assert [client.get(address, headers={"HX-Request": "true"}).status_code for _ in range(2)] == [204, 204]
    observe(ada.tenant, used=9.5, held=1)
    assert "Your GPU hours are running out" in text_of(client.get(address, headers={"HX-Request": "true"}))


def test_one_mail_warns_an_hour_ahead_and_the_stop_is_at_zero(ada, clock):
    observe(ada.tenant, used=8.9, held=1)
    assert queued("gpu_hours") == []
    observe(ada.tenant, used=9.25, held=1)
    [mail] = queued("gpu_hours", "ada")
    assert "12:45" in mail.subject and "running out" in mail.body and not without_gpus()
    clock.wait(minutes=45)
    assert observe(ada.tenant, used=10, held=1).stop_at <= timezone.now()
    assert without_gpus() == {"tenant-ada", "sandbox-ada"} and len(queued("gpu_hours")) == 1


def test_the_week_turns_with_no_worker_and_no_watcher(ada, clock, client):
    observe(ada.tenant, used=10)
    assert "Your GPU hours are used up until Mon" in text_of(client.get("/")) and queued("gpu_hours") == []
    clock.wait(days=4, hours=13)
    client.force_login(ada)
    assert "10 of 10 hours left" in text_of(client.get("/"))
    assert manifests.personal_plan(fresh(ada.tenant)).guards[0]["spec"]["hard"][f"requests.{GPU}"] == "2"
    assert review(ada.tenant).left == 10 and not without_gpus()


@pytest.mark.parametrize("crownlabs", [False, True])
def test_every_kind_of_gpu_goes_in_both_layouts_and_nothing_else(clock, settings, crownlabs):
    settings.PORTAL_CROWNLABS = crownlabs
    settings.PORTAL_SANDBOX_QUOTA = settings.PORTAL_SANDBOX_QUOTA | {GPU: "1"}
    gpus = {"amd.com/gpu": "1", "nvidia.com/mig-1g.5gb": "3"}
    tenant = make_person("bob", {gpu_course(1, gpus | {"example.org/fpga": "1"}).name: "user"}).tenant
    observe(tenant, used=1, resource="amd.com/gpu")
    for plan, names in ((manifests.personal_plan(fresh(tenant)), gpus), (manifests.sandbox_plan(fresh(tenant)), [GPU])):
        assert {plan.guards[0]["spec"]["hard"][f"requests.{name}"] for name in names} == {"0"}
        assert annotations_of(plan.namespace)[metadata.NO_HOURS_FOR] == ",".join(names)
    assert manifests.personal_plan(fresh(tenant)).guards[0]["spec"]["hard"]["requests.example.org/fpga"] == "1"


@pytest.mark.parametrize(
    ("fields", "is_own", "loses"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"exclusive": True}, True, False),
        ({"internet": False}, True, False),
        ({"closes_at": -1}, True, False),
    ],
)
def test_only_an_open_individual_assignment_that_is_no_exam_loses_its_gpus(ada, fields, is_own, loses):
    project = Project(individual=is_own, **fields | ({"closes_at": in_minutes(-1)} if "closes_at" in fields else {}))
    team = project.team("one", ada.tenant, **({"student_id": ada.tenant.pk} if is_own else {}))
    observe(ada.tenant, used=10, held=1)
    assert (team.namespace.name in without_gpus()) == loses


def test_no_stop_is_announced_during_an_exam_and_the_whole_notice_follows_it(ada, clock):
    exams.store({ada.tenant: ("team-exam", in_minutes(60))})
    assert observe(ada.tenant, used=10, held=1).stop_at is None and queued("gpu_hours") == []
    clock.wait(minutes=61)
    assert review(ada.tenant).stop_at > in_minutes(14) and len(queued("gpu_hours")) == 1


def test_a_site_that_only_warns_promises_no_stop(ada, settings):
    settings.PORTAL_STOP_OVER_QUOTA = False
    assert observe(ada.tenant, used=10, held=1).stop_at is None and without_gpus() and queued("gpu_hours") == []


def test_an_app_with_a_gpu_is_refused_and_its_page_says_why(vision, ada, client, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    plain, heavy = make_app(vision), make_app(vision, "trainer", otherResources={GPU: "1"})
    observe(ada.tenant, used=10)
    with pytest.raises(Forbidden, match=r"GPU hours for this week are used up\. The next week begins on Mon"):
        start(ada, heavy)
    assert start(ada, plain).state == "starting"
    page = client.get(reverse("apps"))
    assert [text_of(page).count(words) for words in ("are used up until Mon", "It needs a GPU")] == [1, 1]
    assert re.search(rf'id="start-app-{heavy.pk}-0"[^>]* disabled>', page.text)


@pytest.mark.parametrize("is_cut", [False, True])
def test_the_brake_holds_a_class_whose_hours_were_cut_but_not_one_that_used_them_up(vision, clock, settings, is_cut):
    settings.PORTAL_BRAKE = 2
    students = [make_person(name, {"vision": "user"}).tenant for name in ("ada", "bob", "cleo")]
    for tenant in students:
        observe(tenant, used=5, held=1)
    set_hours(vision, 4 if is_cut else 9)
    review(students[0])
    stops = [(one.personal_id, f"requests.{GPU}", observe(one, used=9, held=1).stop_at) for one in students]
    stops.append((make_person("dan").tenant.personal_id, "limits.cpu", timezone.now()))
    for pk, key, at in stops:
        warning = {"limit": "0", "stopping": True, "stop_at": timestamp(at), "approved": False}
        ManagedNamespace.objects.filter(pk=pk).update(state="ready", enforced=True, quota_warnings={key: warning})
    clock.wait(minutes=15)
    review(students[0])
    brake.review_stops()
    due = [row for row in ManagedNamespace.objects.all() if row.due_to_stop]
    assert (len(due), Hold.objects.count()) == ((0, 1) if is_cut else (4, 0))


@pytest.fixture
def gpu_pool(vision):
    budgets.change(actor=SHELL, workspace=vision, quota=quota("8", "32Gi", 8) | {"otherResources": {GPU: "4"}})
    return make_pool(vision, "trainer", template=template(resources={"limits": {GPU: "1"}}))


def test_a_lab_server_with_a_gpu_is_refused_and_its_page_says_why(vision, gpu_pool, ada, client):
    plain = make_pool(vision)
    make_server(gpu_pool), make_server(plain)
    observe(ada.tenant, used=10)
    page = text_of(client.get(reverse("lab-servers")))
    assert "used up until Mon" in page and page.count("It needs a GPU") == 1
    with pytest.raises(Forbidden, match="GPU hours for this week are used up"):
        claims.claim(actor=actor_of(ada), pool=gpu_pool, wait=False)
    assert claims.claim(actor=actor_of(ada), pool=plain, wait=False).state == "starting"


def test_a_lab_server_with_a_gpu_ends_after_the_warning_unless_the_brake_says_no(
    vision, gpu_pool, ada, clock, settings
):
    def endings():
        housekeeping.send(None)
        return list(Claim.objects.values_list("ending", flat=True))

    make_claim(gpu_pool, ada, size=budgets.server_size(gpu_pool.plan).spec())
    make_claim(make_pool(vision), ada)
    week = observe(ada.tenant, used=10, held=1)
    assert week.stop_at - week.warned_at == timedelta(minutes=15) and endings() == ["", ""]
    clock.wait(minutes=15)
    settings.PORTAL_BRAKE = 0
    assert endings() == ["", ""]
    settings.PORTAL_BRAKE = 1
    brake.hold(Hold.Action.STOP, "Too many.", [])
    assert endings() == ["", ""]
    brake.release(actor=SHELL, action=Hold.Action.STOP)
    assert endings() == [Ending.GPU_HOURS, ""]


def test_a_lab_server_whose_holder_used_the_hours_up_ends_whatever_the_brake_holds(gpu_pool, ada, clock, settings):
    settings.PORTAL_BRAKE = 0
    brake.hold(Hold.Action.STOP, "Too many.", [])
    claim = make_claim(gpu_pool, ada, size=budgets.server_size(gpu_pool.plan).spec())
    for used, ending in ((0, ""), (9.75, ""), (10, Ending.GPU_HOURS)):
        clock.wait(minutes=15)
        observe(ada.tenant, used=used, held=1)
        housekeeping.send(None)
        assert Claim.objects.get(pk=claim.pk).ending == ending
