"""The search, and the page that says why someone cannot work."""

import socket
from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.errors import Refused
from core.keycloak import client as keycloak
from core.keycloak.account_state import QuickKeycloak
from core.kube import kinds, quick, readers
from core.sync.models import ManagedNamespace
from portal.local.cluster import PORTAL_USER
from tenants import services as tenants
from tenants.accounts import sign_in
from tenants.accounts.services import Identity
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Invitation
from tenants.gpu_week import GpuWeek
from tenants.models import HELP_DESK, Tenant
from tenants.streams import reader_pods
from tenants.workloads import access
from tests.api import api_as
from tests.factories import actor_of, fresh, make_person, make_workspace, unique
from tests.pages import text_of
from tests.servers.lab import leave_claim
from tests.servers.waiting import wait_until
from tests.tenants.workloads.people import live, share, signed_in
from tests.tenants.workloads.test_cluster import cannot_pull
from workspaces.models import Workspace

HX = {"HX-Request": "true"}


def report(sam, reference):
    return api_as(sam).get(f"help-desk/people/{reference}/").json()


def part(desk, account, name):
    return text_of(desk.get(f"/help-desk/people/{account.tenant.reference}/", {"part": name}, headers=HX))


def test_the_findings_say_what_stands_in_the_way(ada, sam, desk):
    assert report(sam, ada.tenant.reference)["findings"] == []
    make_workspace("art", "withApproval")
    enrolment.set_role(actor=SHELL, tenant=ada.tenant, workspace_name="art", role="candidate")
    Workspace.objects.filter(name="physics").update(archived_at=timezone.now())
    tenants.suspend(actor=SHELL, tenant=ada.tenant)
    Tenant.objects.update(
        last_error="The `API` said no.", lapsed_at=timezone.now(), exam_until=timezone.now() + timedelta(1)
    )
    Tenant.objects.update(gpu_week=GpuWeek(5, 0, timezone.now() + timedelta(1)).stored())
    full = {"hard": {"limits.cpu": "2"}, "used": {"limits.cpu": "2"}, "refusal": "exceeded quota"}
    ManagedNamespace.objects.filter(name="tenant-ada").update(state="ready", uid="1", **full)
    assert [one["code"] for one in report(sam, ada.tenant.reference)["findings"]] == [
        *(
            "suspended",
            "lapsed",
            "exam",
            "syncError",
            "noCourse",
            "idleCourse",
            "candidate",
            "gpuHours",
            "quota",
            "podRefused",
        )
    ]
    told = text_of(desk.get(f"/help-desk/people/{ada.tenant.reference}/"))
    assert "Syncing fails: The API said no." in told and "CPU (2 of 2 cores)" in told and "Waiting for approval" in told


def test_invitations_that_just_miss_say_why(db, sam):
    course, ended = make_workspace("physics"), make_workspace("art")
    ada = make_person(
        "s123456", email="ada.rossi@example.org", email_verified=False, first_name="Ada", last_name="Rossì"
    )
    Workspace.objects.filter(pk=ended.pk).update(archived_at=timezone.now())
    for workspace, fields in [
        (course, {"username": "s123457", "email": "bob@example.org"}),
        (course, {"email": "ada.rosi@example.org"}),
        (course, {"username": "123456"}),
        (course, {"username": "arossi", "first_name": "ROSSI", "last_name": "Ada"}),
        (course, {"username": "s9", "email": "ada.rossi@example.org"}),
        (course, {"email": "ada.rossi@example.org"}),
        (ended, {"username": "s123456"}),
        (course, {"username": "s123456"}),
    ]:
        Invitation.objects.create(workspace=workspace, **fields)
    found = report(sam, ada.tenant.reference)["invitations"]
    assert [one["match"] for one in found] == [
        "exact",
        "ended",
        "unverified",
        "otherUsername",
        "sameName",
        "similar",
        "similar",
    ]


def test_the_search_finds_each_person_once_with_or_without_a_tenant(ada, sam, desk):
    for workspace in (Workspace.objects.get(), make_workspace("art")):
        Invitation.objects.create(workspace=workspace, email="bo@example.org", first_name="Bo", last_name="Mueller")

    def found(words):
        return api_as(sam).get("help-desk/people/", {"search": words}).json()["results"]

    assert [(one["tenant"], one["fullName"]) for one in found("mueller")] == [
        ("ada", "Ada Müller"),
        (None, "Bo Mueller"),
    ]
    invited = report(sam, found("bo@example.org")[0]["reference"])
    assert [one["code"] for one in invited["findings"]] == ["noTenant"] and len(invited["invitations"]) == 2
    assert [found(words) for words in ("", " , ", "T-999999", "S-0123456789", "%", "T-" + "9" * 30)] == [[]] * 6
    assert "The workspace physics" in text_of(desk.get("/help-desk/", {"q": "phys"}))


def test_keycloak_tells_of_the_account(db, realm, desk, sam, monkeypatch):
    monkeypatch.setattr(QuickKeycloak, "timeout", 60)  # for a busy test machine
    user = realm.create_user(unique("ada"), verified=False)
    ada = sign_in.sign_in(Identity(user.sub, user.username))
    realm.call("PUT", "", {"bruteForceProtected": True, "failureFactor": 1})
    try:
        with pytest.raises(AssertionError, match="invalid_grant"):
            realm.k8s_token(user.username, "mistyped")
        wait_until(lambda: "locked after too many wrong passwords. 1 wrong password" in part(desk, ada, "keycloak"))
    finally:
        realm.call("PUT", "", {"bruteForceProtected": False, "failureFactor": 30})
    realm.admin.update_user(user.sub, {"enabled": False, "requiredActions": ["UPDATE_PASSWORD"]})
    told = part(desk, ada, "keycloak")
    assert "It is disabled" in told and "is not verified" in told and "asks for: UPDATE_PASSWORD" in told
    state = api_as(sam).get(f"help-desk/people/{ada.tenant.reference}/keycloak/").json()
    assert (state["enabled"], state["locked"], state["requiredActions"]) == (False, False, ["UPDATE_PASSWORD"])
    realm.admin.delete_user(user.sub)
    assert "no such account" in part(desk, ada, "keycloak")
    realm.create_user(user.username)
    assert "this new one has their username" in part(desk, ada, "keycloak")


def test_the_page_stays_up_while_keycloak_hangs_and_the_cluster_is_gone(ada, desk, settings, monkeypatch, tmp_path):
    ManagedNamespace.objects.update(state="ready", uid="1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(QuickKeycloak, "timeout", 0.1)
    monkeypatch.setattr(keycloak, "_pause", keycloak.Pause())
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.PORTAL_KEYCLOAK_URL = f"http://127.0.0.1:{silent.getsockname()[1]}"
        settings.PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET, settings.PORTAL_KUBECONFIG = "secret", str(tmp_path / "none")
        assert "Physics" in text_of(desk.get(f"/help-desk/people/{ada.tenant.reference}/"))
        assert "Keycloak does not answer" in part(desk, ada, "keycloak") and not keycloak._pause.seconds_left
    assert "The cluster could not be asked" in part(desk, ada, "pods")


def test_stuck_pods_show_at_once_and_the_space_only_while_it_is_shared(lab, sam, desk, monkeypatch):
    monkeypatch.setitem(quick.QuickClient.__init__.__kwdefaults__, "seconds", 60)
    ada = make_person(unique("ada"), {make_workspace(unique("course")).name: "user"})
    lab.settle()
    home, browser = fresh(ada.tenant).personal.name, signed_in(ada)
    pod = kinds.POD.new("web", home, spec={"containers": [{"name": "main", "image": "ngnix"}]})
    wait_until(lambda: lab.cluster.request("POST", kinds.POD.path(namespace=home), pod).ok)
    cannot_pull(lab, pod)
    wait_until(lambda: "web: The image ngnix cannot be downloaded" in part(desk, ada, "pods"))
    assert desk.get(f"/workloads/{home}/pods/web/log/").status_code == 404

    failing = kinds.POD.new("db", home, spec={"containers": [{"name": "main", "image": "db"}]})
    lab.cluster.post(kinds.POD.path(namespace=home), failing)
    cannot_pull(lab, failing)
    ended = {"terminated": {"exitCode": 128, "reason": "StartError", "message": 'exec: "db -phunter2": not found'}}
    status = lab.get(kinds.POD, "db", home)["status"]["containerStatuses"][0] | {"state": ended}
    lab.cluster.patch(f"{kinds.POD.path('db', home)}/status", {"status": {"containerStatuses": [status]}})
    wait_until(lambda: "db: Its command cannot be started" in part(desk, ada, "pods"))
    assert "hunter2" not in part(desk, ada, "pods")

    with pytest.raises(Refused, match="only look"):
        share(ada, HELP_DESK, may_write=True)
    assert "Shared with the help desk" in browser.post("/workloads/sharing/help-desk/", follow=True).text
    lab.settle()
    assert f'href="/workloads/{home}/"' in desk.get(f"/help-desk/people/{ada.tenant.reference}/").text
    wait_until(lambda: "ngnix" in live(desk, home))
    desk.get(f"/workloads/{home}/pods/web/log/")
    assert "sam Read the log of web" in text_of(browser.get("/workloads/sharing/"))
    assert "My workloads says who The help desk" in text_of(browser.get("/activity/"))
    assert not lab.may(PORTAL_USER, "get", "pods", home, subresource="log") and lab.plan() == []

    leave_claim(lab.cluster, home)
    browser.post("/workloads/sharing/help-desk/", {"files": "on"})
    reader, opened = readers.reader(home, "work"), access.require(actor_of(sam), home, files=True)
    reader_pods.start(actor_of(sam), opened, reader)
    assert lab.get(kinds.POD, kinds.name_of(reader), home) and not opened.may_write
    reader_pods.remove(reader)

    browser.post("/workloads/sharing/end/", {"workspace": HELP_DESK})
    assert desk.get(f"/workloads/{home}/").status_code == 404
