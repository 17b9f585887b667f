import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.actor import SHELL
from core.kube.manifests import INSTANCES
from portal.tokens.services import operator_account
from tenants import services
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tests.factories import make_key, make_person, make_workspace, quota
from tests.pages import text_of

HARD = {"limits.cpu": "2", "requests.cpu": "2", "limits.memory": "4Gi", "pods": "50", INSTANCES: "1"}
USED = {"limits.cpu": "500m", "requests.cpu": "10m", "limits.memory": "1Gi", "pods": "1"}


def enrol(tenant, name, role="user", mode="immediate", **fields):
    make_workspace(name, mode, **fields)
    enrolment.set_role(actor=SHELL, tenant=tenant, workspace_name=name, role=role)


def test_each_step_leads_to_the_next_until_all_are_done(ada, client, settings, observe):
    settings.PORTAL_CLUSTER_OIDC_ISSUER = "https://sso.example.org"
    settings.PORTAL_SSH_KEYS_REQUIRED = True
    assert "1 of 3 done" in text_of(client.get("/"))
    assert "kubectl" not in text_of(client.get("/")).partition("Personal space")[0]
    assert "Next: Work in the browser" in text_of(client.get("/workspaces/"))
    observe(ada.personal, state="ready")
    client.get("/workloads/", follow=True)
    assert "Next: Add an SSH key" in text_of(client.get("/workspaces/"))
    client.post("/keys/", {"key": make_key()})
    assert "Get started" not in text_of(client.get("/"))


def test_a_poll_is_empty_until_something_changes(ada, client, observe):
    page = client.get("/")
    assert "Being prepared" in text_of(page)
    poll = re.search(r'hx-get="([^"]+)"', page.text)[1]
    assert client.get(poll, headers={"HX-Request": "true"}).status_code == 204
    observe(ada.personal, state="ready")
    changed = client.get(poll, headers={"HX-Request": "true"})
    assert "tenant-ada Ready" in text_of(changed) and "<html" not in changed.text


def test_a_long_wait_and_a_failure_are_explained(ada, client, observe):
    assert "longer than usual" not in text_of(client.get("/"))
    observe(ada, pending_since=timezone.now() - timedelta(minutes=5))
    assert "are saved and have been waiting since" in text_of(client.get("/"))
    observe(ada, last_error="The cluster does not <b>answer</b>.")
    text = text_of(client.get("/"))
    assert "Delayed" in text and "The cluster does not <b>answer</b>." in text


def test_an_idle_space_rests_on_an_open_page_and_comes_back_with_a_visit(ada, client, observe):
    observe(ada, idle=True, status={"ready": True})
    assert "Resting" in text_of(client.get("/", headers={"HX-Request": "true"}))
    assert "Coming back" in text_of(client.get("/"))


def test_bars_show_usage_and_instances_only_where_they_are_counted(ada, client, observe):
    observe(ada.personal, state="ready", hard=HARD, used=USED)
    assert "CPU 0.5 of 2 cores Memory 1 of 4 GiB Your latest" in text_of(client.get("/"))
    observe(ada.personal, used=USED | {INSTANCES: "1", "pods": "45"})
    assert "Instances 1 of 1 Running pods 45 of 50" in text_of(client.get("/"))


def test_being_over_quota_names_what_is_exceeded(ada, client, observe):
    observe(ada.personal, state="ready", hard=HARD, used=USED | {"limits.cpu": "3", "requests.cpu": "3"})
    text = text_of(client.get("/"))
    assert "Over quota You use more than your quota allows (CPU)." in text and "3 of 2 cores" in text


def test_the_quota_is_explained_by_shares_caps_and_an_override(ada, client, settings):
    settings.PORTAL_CAP_CPU, settings.PORTAL_CAP_MEMORY, settings.PORTAL_CAP_INSTANCES = "5", "0", 3
    enrol(ada, "big", quota=quota("10", "8Gi", 4))
    enrol(ada, "asked", "candidate", "withApproval")
    text = text_of(client.get("/"))
    assert "Big 10 cores 8 GiB 4 Without it you would have 2 cores, 4 GiB and 1 instance." in text
    assert "Together 12 cores 12 GiB 5 The most that anyone gets 5 cores no limit 3 Your quota 5 cores 12 GiB 3" in text
    services.update(actor=SHELL, tenant=ada, changes={"quota": quota("40", "100G", 9)})
    text = text_of(client.get("/"))
    assert "Your quota 40 cores 100 GB 9 An administrator gave you" in text
    assert "Leaving it would not change your quota" in text and "The most that anyone gets" not in text


@pytest.mark.parametrize(
    ("message", "explanation"),
    [
        (
            "exceeded quota: q, requested: limits.memory=8Gi, used: limits.memory=1Gi, limited: limits.memory=4Gi",
            "left of your quota. Memory: it asked for 8 GiB, with 3 GiB free.",
        ),
        ("exceeded quota: q, requested: a=b, used: c=d, limited: e=f", "left of your quota. Delete something"),
        ("denied by <i>a webhook</i>", "Show them to your teacher. denied by <i>a webhook</i>"),
    ],
)
def test_a_recent_refusal_is_explained_and_an_old_one_is_not_shown(ada, client, observe, message, explanation):
    observe(ada.personal, state="ready", refusal=message, refusal_object="Job/x", refusal_at=timezone.now())
    assert explanation in text_of(client.get("/"))
    observe(ada.personal, refusal_at=timezone.now() - timedelta(days=2))
    assert "refused a pod" not in text_of(client.get("/"))


def test_failing_workspaces_and_flagged_keys_are_pointed_out(ada, client, observe):
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="ghost", role="user")
    enrol(ada, "shut", "candidate", "")
    observe(keys.add(actor=SHELL, tenant=ada, key=make_key()), problem="Too weak.")
    text = text_of(client.get("/"))
    assert "listed for ghost, which does not exist" in text and "shut no longer takes requests" in text
    assert "An SSH key cannot be used" in text


def test_only_a_manager_learns_how_many_are_waiting(ada, client):
    enrol(ada, "seminar", mode="withApproval")
    make_person("bob", {"seminar": "candidate"})
    assert "asks to join" not in text_of(client.get("/"))
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="seminar", role="manager")
    assert "1 person asks to join" in text_of(client.get("/"))


def test_an_account_without_a_tenant_is_told_why_there_is_nothing(db, client):
    client.force_login(operator_account())
    assert "This account runs the lab" in text_of(client.get("/"))
    assert client.post("/sandbox/on/").status_code == 404
    assert client.get("/workspaces/").status_code == 200


@pytest.mark.parametrize("path", ["/", "/keys/", "/connect/", "/sandbox/", "/activity/", "/workspaces/"])
def test_a_page_needs_sign_in_and_no_more_queries_for_more_workspaces(ada, client, path):
    def count():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        return len(queries)

    few = count()
    for number in range(4):
        enrol(ada, f"course{number}")
        make_workspace(f"open{number}")
        make_person(f"teacher{number}", {f"course{number}": "manager"})
    assert count() == few
    client.logout()
    assert client.get(path).url.startswith("/sign-in/")


def test_a_page_does_not_claim_a_language_that_it_is_not_translated_into(ada, client):
    assert '<html lang="en">' in client.get("/", headers={"Accept-Language": "fr"}).text
