"""Sizes that stand side by side share a kind of unit."""

from django.utils import timezone

from core import quantity
from core.actor import SHELL
from core.sync.over_quota import Overrun
from teaching.notices import over_quota
from teaching.requests import services as requests
from tenants.enrolment import services as enrolment
from tests.factories import actor_of, make_person, make_workspace, quota
from tests.mail import queued
from tests.pages import text_of


def test_a_cap_of_50_gb_on_48_gib_reads_as_a_cut(ada, client, settings):
    settings.PORTAL_CAP_MEMORY = "50G"
    make_workspace("big", quota=quota(memory="44Gi"))
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="big", role="user")
    explanation = text_of(client.get("/")).partition("Why is this my quota?")[2].partition("Your workspaces add up")[0]
    assert "Together 4 cores 51.54 GB" in explanation and "Your quota 4 cores 50 GB" in explanation
    assert "GiB" not in explanation


def test_leaving_is_told_in_the_units_of_the_present_quota(ada, client):
    make_workspace("odd", quota=quota(memory="20G"))
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="odd", role="user")
    assert "Your quota 4 cores 22.63 GiB" in text_of(client.get("/"))
    assert "drops to 2 cores, 18.63 GiB of memory" in text_of(client.get("/workspaces/physics/leave/"))


def test_a_request_is_set_beside_what_it_replaces_in_one_unit(db, client):
    make_workspace("big", quota=quota(memory="48Gi") | {"disk": "48Gi"})
    tom = actor_of(make_person("tom", {"big": "manager"}))
    fields = {"workspace": "big", "quota": quota("3", "50G") | {"disk": "50G"}, "reason": "More"}
    asked = requests.ask(actor=tom, kind="quota", fields=fields)
    client.force_login(make_person("root", is_admin=True))
    text = text_of(client.get(asked.get_absolute_url()))
    assert "50 GB storage In place of 2 cores, 51.54 GB, 1 instance, 51.54 GB storage" in text
    assert "48 GiB storage 3 cores, 50 GB, 1 instance, 46.57 GiB storage" in text


def test_a_shortfall_is_told_in_one_unit(ada, client, observe):
    message = "exceeded quota: q, requested: limits.memory=48Gi, used: limits.memory=0, limited: limits.memory=50G"
    observe(ada.personal, state="ready", refusal=message, refusal_object="Job/x", refusal_at=timezone.now())
    assert "it asked for 51.54 GB, with 50 GB free" in text_of(client.get("/"))


def test_the_answer_to_a_request_is_mailed_in_the_units_that_were_asked_for(db):
    make_workspace("big")
    fields = {"workspace": "big", "quota": quota(memory="48Gi"), "reason": "More"}
    asked = requests.ask(actor=actor_of(make_person("tom", {"big": "manager"})), kind="quota", fields=fields)
    requests.approve(actor=SHELL, request=asked, amendments={"quota": quota(memory="50G")})
    [mail] = queued("request_decided")
    assert "2 cores, 48 GiB" in mail.body and "2 cores, 46.57 GiB" in mail.body


def test_an_overrun_is_mailed_in_the_units_of_the_quota(ada):
    over_quota.post_warning(ada.personal, [Overrun("limits.memory", quantity.parse("48Gi"), quantity.parse("50G"))])
    [mail] = queued("over_quota")
    assert "51.54 GB in use and 50 GB allowed, which is 1.54 GB over" in mail.body
