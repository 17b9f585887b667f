"""The pages and the API reach the same rules."""

from django.urls import reverse

from core.actor import SHELL
from teaching.requests import services
from teaching.requests.models import Request
from tests.api import api_as
from tests.factories import fresh, quota
from tests.teaching.requests.test_services import ask, in_days

AMOUNTS = {"cpu": "4", "memory": "8Gi", "instances": "2"}


def test_a_refused_form_keeps_what_was_typed(client, student):
    client.force_login(student)
    typed = AMOUNTS | {"memory": "8gb", "ends_at": in_days(9).date(), "reason": "My <thesis>"}
    page = client.post(reverse("request-override"), typed).text
    assert "Did you mean <code>8G</code>" in page and "My &lt;thesis&gt;" in page and str(typed["ends_at"]) in page
    assert not Request.objects.exists()


def test_only_an_admin_gets_the_decision_form_or_can_post_it(client, teacher, student):
    url = ask(student, "override").get_absolute_url()
    decision = AMOUNTS | {"ends_at": in_days(9).date(), "decision": "approve"}
    client.force_login(student)
    assert "Approve" not in client.get(url).text
    assert client.post(url, decision).status_code == 403
    client.force_login(teacher)
    assert [client.get(url).status_code, client.post(url, decision).status_code] == [404, 404]
    assert Request.objects.get().is_open


def test_an_admin_tries_an_amendment_without_deciding(client, teacher, admin):
    client.force_login(admin)
    page = client.post(ask(teacher, "quota").get_absolute_url(), AMOUNTS).text
    assert "4 cores, 8 GiB, 2 instances" in page.partition("Who gains what")[2]
    assert Request.objects.get().is_open


def test_approving_the_form_as_it_stands_amends_nothing_and_a_second_admin_is_told(client, student, admin):
    request = ask(student, "override")
    client.force_login(admin)
    untouched = request.quota | {"ends_at": request.ends_at.date(), "decision": "approve"}
    assert client.post(request.get_absolute_url(), untouched).status_code == 302
    assert not Request.objects.get().amended
    assert "already approved" in client.post(request.get_absolute_url(), untouched).text


def test_an_approved_workspace_leads_its_manager_to_the_members(client, student):
    request = ask(student, "workspace")
    services.approve(actor=SHELL, request=request)
    client.force_login(student)
    assert reverse("members", args=["reseaux-2"]) in client.get(request.get_absolute_url()).text


def test_the_api_takes_a_request_from_asking_to_its_decision(student, teacher):
    ada, admin = api_as(student), api_as()
    body = {"kind": "override", "quota": quota("8"), "reason": "Thesis", "endsAt": in_days(9).isoformat()}
    first = ada.post("requests/", json=body)
    assert first.status_code == 201
    assert ada.post(f"{first['Location']}withdraw/").json()["state"] == "withdrawn"
    second = ada.post("requests/", json=body)["Location"]
    assert admin.post(f"{second}decline/", json={"answer": "No"}).json()["answer"] == "No"

    url = ada.post("requests/", json=body)["Location"]
    assert api_as(teacher).get(url).status_code == 404
    assert [ada.post(f"{url}{verb}/").status_code for verb in ("preview", "approve")] == [403, 403]
    assert admin.get("requests/?state=open").json()["count"] == 1
    amended = {"quota": quota("6")}
    assert admin.post(f"{url}preview/", json=amended).json()["after"] == quota("6")
    approved = admin.post(f"{url}approve/", json=amended).json()
    assert (approved["quota"], approved["grantedQuota"]) == (quota("8"), quota("6"))
    assert fresh(student.tenant).quota == quota("6")
    assert admin.get(f"requests/{10**30}/").status_code == 404
