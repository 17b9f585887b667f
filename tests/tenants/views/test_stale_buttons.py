"""Join, Withdraw and Remove, pressed on a page that no longer holds."""

import html
import re

import pytest

from core.actor import SHELL
from core.errors import Refused
from tenants.enrolment import services as enrolment
from tests.factories import actor_of, make_person
from tests.pages import text_of
from workspaces import services as workspaces


def target(page, ending):
    return html.unescape(re.search(rf'(?:href|action)="(/workspaces/physics/{ending}/[^"]*)"', page.text)[1])


@pytest.fixture
def candidate(client, course):
    account = course.join("cand", "candidate")
    client.force_login(account)
    return account


@pytest.mark.parametrize("page", ["/workspaces/", "/workspaces/physics/", "/workspaces/physics/leave/"])
def test_withdrawing_an_approved_request_does_not_leave_the_course(client, course, candidate, page):
    address = target(client.get(page), "leave")
    enrolment.set_role(actor=SHELL, tenant=candidate.tenant, workspace_name="physics", role="user")
    for answer in (client.get(address, follow=True), client.post(address, {"confirm": "yes"}, follow=True)):
        assert "approved meanwhile, so you are in Physics" in text_of(answer)
    with pytest.raises(Refused):
        enrolment.leave(actor=actor_of(candidate), tenant=candidate.tenant, workspace_name="physics", role="candidate")
    assert course.roles == {"cand": "user"}


def test_a_workspace_that_has_closed_is_explained_like_one_that_never_was(client, course, candidate):
    withdraw = target(client.get("/workspaces/"), "leave")
    client.force_login(make_person("other"))
    join = target(client.get("/workspaces/"), "join")
    workspaces.update(actor=SHELL, workspace=course.workspace, changes={"autoEnroll": ""})
    for name in ("physics", "never"):
        assert "no longer open to join" in text_of(client.post(join.replace("physics", name), follow=True))
    client.force_login(candidate)
    assert "nothing to withdraw" in text_of(client.post(withdraw, {"confirm": "yes"}, follow=True))
    assert course.roles == {}


def test_any_other_form_about_something_gone_says_so(client, candidate):
    answer = client.post("/keys/999/remove/", {"confirm": "yes"})
    assert answer.status_code == 404 and "That is no longer there Nothing was changed" in text_of(answer)
