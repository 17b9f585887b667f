"""GPUs, storage and permissions through the API, requests and pages."""

import pytest
from django.urls import reverse
from django.utils import timezone

from core.actor import SHELL
from core.quota import GPU
from core.sync.models import ManagedNamespace
from teaching.requests import services as requests
from teaching.requests.models import Request
from tenants import services as tenants
from tenants.views import pod_errors
from tests.api import api_as
from tests.factories import actor_of, make_person, make_workspace, quota
from tests.pages import text_of
from workspaces.models import Workspace

EXTRAS = {"disk": "50Gi", "otherResources": {GPU: "1", "example.org/fpga": "2"}}
PERMISSIONS = {"ingress": True, "tolerations": ["example.org/exam"], "storageClasses": ["fast"]}
URL = "workspaces/vision/"


@pytest.fixture(autouse=True)
def vision(db, settings):
    settings.PORTAL_INGRESS_DOMAIN, settings.PORTAL_CLUSTER_URL = "labs.example.org", "https://cluster.example.org"
    return make_workspace("vision", quota=quota() | EXTRAS, permissions=PERMISSIONS)


@pytest.fixture
def ada(client):
    account = make_person("ada", {"vision": "user"})
    client.force_login(account)
    return account


@pytest.fixture
def tom():
    return make_person("tom", {"vision": "manager"})


def test_a_patch_keeps_what_it_does_not_name_and_null_removes():
    admin = api_as()
    kept = admin.patch(URL, json={"quota": {"cpu": 3}, "permissions": {"ingress": False}}).json()
    assert (kept["quota"], kept["permissions"]) == (quota("3") | EXTRAS, PERMISSIONS | {"ingress": False})
    gone = admin.patch(URL, json={"quota": {"disk": None, "otherResources": {}}, "permissions": None}).json()
    assert gone["quota"] == quota("3")
    assert gone["permissions"] == {"ingress": False, "tolerations": [], "storageClasses": []}


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"quota": {"gpu": 1}}, "quota.gpu", '`otherResources`, as in `{"nvidia.com/gpu"'),
        ({"quota": {"otherResources": {GPU: 0.5}}}, "quota.otherResources", "whole numbers"),
        ({"permissions": {"tolerations": ["a=b:NoSchedule"]}}, "permissions.tolerations", "Leave out its value"),
        ({"permissions": {"storageClasses": ["a,b"]}}, "permissions.storageClasses", "not the name of a StorageClass"),
        ({"permissions": {"ingres": True}}, "permissions.ingres", "Did you mean `ingress`?"),
    ],
)
def test_the_api_names_what_is_wrong(body, field, words):
    (error,) = api_as().patch(URL, json=body).json()["errors"]
    assert error["field"] == field and words in error["message"]


def test_a_manager_can_send_the_grants_back_but_not_change_them(tom, ada):
    teacher = api_as(tom)
    assert teacher.put(URL, json=teacher.get(URL).json() | {"prettyName": "Sight"}).status_code == 200
    for body in ({"permissions": None}, {"permissions": {"tolerations": ["*"]}}, {"quota": {"disk": None}}):
        assert teacher.patch(URL, json=body).status_code == 403
    assert api_as(ada).get(URL).json()["permissions"] == PERMISSIONS
    assert "permissions" not in api_as(make_person("eve")).get(URL).json()


def test_caps_hold_for_what_a_personal_quota_leaves_to_the_workspaces(ada, settings, client):
    settings.PORTAL_CAP_DISK, settings.PORTAL_CAP_OTHER_RESOURCES = "30Gi", {"requests.example.org/fpga": "1", GPU: "1"}
    tenants.update(actor=SHELL, tenant=ada.tenant, changes={"quota": quota("9") | {"otherResources": {GPU: "4"}}})
    granted = api_as().get("tenants/ada/quota/").json()["granted"]
    assert granted == quota("9") | {"disk": "30Gi", "otherResources": {GPU: "4", "example.org/fpga": "1"}}
    assert "9 cores 4 GiB 1 4 1 30 GiB" in text_of(client.get("/"))


def test_a_request_and_its_approval_keep_what_their_forms_do_not_show(client, tom):
    client.force_login(tom)
    typed = {"cpu": "2", "memory": "4Gi", "instances": "1", "gpus": "4", "disk": "50Gi"}
    client.post(reverse("request-quota", args=["vision"]), typed | {"reason": "Larger models"})
    client.force_login(make_person("boss", is_admin=True))
    url = Request.objects.get().get_absolute_url()
    assert "1 instance, 4 GPUs, 2 example.org/fpga, 50 GiB storage" in text_of(client.get(url))
    client.post(url, typed | {"gpus": "2", "disk": "", "decision": "approve"})
    assert Workspace.objects.get().quota == quota() | {"otherResources": {GPU: "2", "example.org/fpga": "2"}}


def test_a_request_that_names_no_gpu_takes_none_away(tom):
    fields = {"workspace": "vision", "quota": quota("4"), "reason": "More"}
    asked = requests.ask(actor=actor_of(tom), kind="quota", fields=fields)
    Request.objects.update(quota=quota("4"))  # as one from release 0.1 is stored
    requests.approve(actor=SHELL, request=asked, amendments={"quota": quota("3")})
    assert Workspace.objects.get().quota == quota("3") | EXTRAS


def test_the_form_for_a_personal_quota_does_not_copy_a_courses_gpu(ada, client):
    form = client.get(reverse("request-override")).context["form"]
    assert (form["cpu"].value(), form["gpus"].value(), form["disk"].value()) == ("2", None, None)


def test_pages_say_what_a_course_grants(ada, client):
    hard = {f"requests.{GPU}": "1", "requests.amd.com/gpu": "0"}
    ManagedNamespace.objects.update(state="ready", hard=hard, used=dict.fromkeys(hard, "0"))
    overview = text_of(client.get("/"))
    assert "GPUs 0 of 1" in overview and "amd.com" not in overview and "left with no GPU" in overview
    about = text_of(client.get("/workspaces/vision/"))
    assert "1 GPU" in about and "50 GiB storage" in about and "a toleration for example.org/exam" in about
    connect = text_of(client.get("/connect/"))
    assert "must end in .tenant-ada.labs.example.org" in connect and "NodePort and LoadBalancer" in connect
    client.force_login(make_person("eve"))
    assert "toleration" not in text_of(client.get("/workspaces/vision/"))
    assert "must end in" not in text_of(client.get("/connect/"))


def test_the_sandbox_states_the_cores_that_a_pod_can_get(ada, client, settings):
    assert "It has 4 cores" in text_of(client.get("/sandbox/"))
    settings.PORTAL_SANDBOX_QUOTA = settings.PORTAL_SANDBOX_QUOTA | {"requests.cpu": "2"}
    assert "It has 2 cores" in text_of(client.get("/sandbox/"))


def exceeded(key, asked, used, limit):
    return f"exceeded quota: q, requested: {key}={asked}, used: {key}={used}, limited: {key}={limit}"


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (exceeded(f"requests.{GPU}", 1, 0, 0), "this space has none"),
        (exceeded(f"requests.{GPU}", 2, 1, 2), "GPUs: it asked for 2, with 1 free."),
        (exceeded("requests.storage", "30Gi", 0, "20Gi"), "Ask for a smaller volume"),
        ("ValidatingAdmissionPolicy 'tenant-portal-pods' with binding 'b' denied request: Remove it.", "Remove it."),
    ],
)
def test_a_refusal_is_explained(message, words):
    found = pod_errors.latest([ManagedNamespace(state="ready", refusal=message, refusal_at=timezone.now())])
    assert words in " ".join(map(str, [found.cause.meaning, *found.shortfalls, found.cause.advice]))
