"""Opening the portal from a course: what is checked, who gets a place, and how an instructor links."""

import time

import jwt
import pytest
from django.test import Client

from addons.lms.models import CourseLink
from addons.lms.services import platforms
from core.actor import SHELL
from core.sync import lifecycle
from teaching.services import members
from tests.addons.lms.conftest import begin_launch, launch
from tests.addons.lms.platform import ASSISTANT, CLAIM, INSTRUCTOR, TITLE, member
from tests.course import Course
from tests.factories import make_person, make_workspace
from tests.pages import text_of
from tests.portal.admin.conftest import Fields

ARRIVAL = "/lti/course/"
MEMBERS_CLAIM = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"


def test_a_student_is_expected_before_signing_in_and_then_lands_in_the_workspace(linked, client, settings):
    settings.PORTAL_OPEN_SIGN_UP = False
    linked.platform.members = [member("ada")]
    answer = launch(client, linked.platform, "ada")
    assert answer.redirect_chain[-1][0] == f"/sign-in/?next={ARRIVAL}"
    assert settings.SESSION_COOKIE_NAME not in client.cookies

    client.force_login(make_person("ada"))
    assert client.get(ARRIVAL).url == "/workspaces/physics/" and linked.roles == {"ada": "user"}
    linked.sync("bob")
    assert linked.roles == {}


def test_a_launch_gives_nobody_else_the_place(linked, client):
    linked.platform.members = [member("ada", ASSISTANT)]
    form, other = begin_launch(client, linked.platform, "ada"), Client()
    other.force_login(make_person("bob", email="ada@example.org", email_verified=False))
    assert "another browser" in text_of(other.post("/lti/launch/", form))
    assert "Open the portal from your course" in text_of(other.get(ARRIVAL))
    assert "opened by ada, but you are signed in here as bob" in text_of(launch(other, linked.platform, "ada"))
    assert (linked.roles, linked.invited) == ({}, ["ada"])


def test_whoever_gets_no_place_is_told_why(linked, client):
    linked.platform.members = [
        member("blocked"),
        member("hidden", ext_user_username=None, email=None),
        member("parent", "Mentor"),
        member("prof", INSTRUCTOR),
    ]
    linked.join("blocked")
    members.change(**linked.as_teacher, action="remove", names=["blocked"], block=True)
    told = {"blocked": "removed you", "hidden": "withholds", "parent": "no place", "prof": "Ask one of its managers"}
    for username, words in told.items():
        client.force_login(make_person(username))
        assert words in text_of(launch(client, linked.platform, username))
    assert (linked.roles, linked.invited) == ({}, [])


def test_an_assistants_rights_go_to_the_username_alone(linked, client):
    linked.platform.members = [member("s123", ASSISTANT, email="tom@example.org")]
    client.force_login(make_person("tom"))
    assert "kept for the username s123, but yours is tom" in text_of(launch(client, linked.platform, "s123"))
    assert linked.roles == {}


CHANGED_CLAIMS = [
    ({"iss": "https://other.example.org"}, "another issuer"),
    ({"aud": "other-client"}, "another tool"),
    ({"aud": ["demo-client", "other-client"], "azp": "other-client"}, "another tool"),
    ({"aud": ["demo-client", "other-client"], "azp": None}, "another tool"),
    ({CLAIM + "deployment_id": "8"}, "deployment 8"),
    ({CLAIM + "deployment_id": None}, "deployment"),
    ({"nonce": "other"}, "belongs to another"),
    ({"exp": 1_000_000_000}, "expired"),
    ({"exp": None}, "not a valid message"),
    ({CLAIM + "version": "1.1"}, "not a valid message"),
    ({CLAIM + "resource_link": "text"}, "not a valid message"),
    ({CLAIM + "context": None}, "inside a course"),
]


def with_claims(platform, form, changes):
    claims = jwt.decode(form["id_token"], options={"verify_signature": False}) | changes
    token = platform.registration.platform_encode_and_sign({k: v for k, v in claims.items() if v is not None})
    return form | {"id_token": token}


def test_each_part_of_a_launch_is_checked(linked, client):
    platform = linked.platform
    platform.members = [member("ada")]
    platforms.update(actor=SHELL, platform=platform.row, changes={"deploymentIds": ["7"]})
    form = begin_launch(client, platform, "ada")
    head, body, signature = form["id_token"].split(".")
    changed_body = with_claims(platform, form, {"sub": "other"})["id_token"].split(".")[1]
    wrong = [
        *((with_claims(platform, form, changes), words) for changes, words in CHANGED_CLAIMS),
        *((form | {"id_token": token}, "not a valid") for token in ("", "a.b.c", f"{head}.{body}.", "e30.W10.")),
        (form | {"id_token": f"{head}.{changed_body}.{signature}"}, "not a valid"),
        (form | {"state": "0" * 32}, "another browser"),
        (form | {"state": begin_launch(client, platform, "ada")["state"]}, "belongs to another"),
        ({"error": "login_required", "state": form["state"]}, "login_required"),
    ]
    for sent, words in wrong:
        answer = client.post("/lti/launch/", sent)
        assert answer.status_code == 400 and words in text_of(answer), words
    assert linked.invited == []

    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    fine = with_claims(platform, form, {"aud": ["other-client", "demo-client"], "iat": int(time.time()) + 30})
    assert client.post("/lti/launch/", fine).url == ARRIVAL and linked.invited == ["ada"]
    client.cookies.load(cookies)
    assert "used before" in text_of(client.post("/lti/launch/", fine))


def test_the_platforms_keys_are_kept_until_it_signs_with_a_new_one(linked, client):
    platform = linked.platform
    platform.members = [member("ada")]
    for owner, fetched in (("platform", 1), ("platform", 1), ("next year", 2)):
        platform.sign_with(owner)
        assert (launch(client, platform, "ada").status_code, len(platform.asked("/keys"))) == (200, fetched)


def test_in_a_frame_it_sets_no_cookie_and_offers_a_tab(platform, client, settings):
    asked = {"iss": platform.url, "login_hint": "a&b", "lti_message_hint": '{"cmid":1}'}  # as Moodle posts it
    framed = client.post("/lti/login/", asked, headers={"Sec-Fetch-Dest": "iframe"})
    assert 'target="_blank"' in framed.text and not framed.cookies
    assert "X-Frame-Options" not in framed and "frame-ancestors *" in framed["Content-Security-Policy"]

    settings.SESSION_COOKIE_SECURE = True
    onward = client.get(framed.context["address"])
    assert "login_hint=a%26b&lti_message_hint=%7B%22cmid%22%3A1%7D" in onward.url
    [cookie] = onward.cookies.values()
    assert cookie.key.startswith("__Host-") and (cookie["samesite"], cookie["secure"]) == ("None", True)


@pytest.mark.parametrize("address", ["/lti/login/", "/lti/launch/", "/lti/register/"])
def test_a_refusal_in_a_frame_offers_no_form_that_needs_a_cookie(platform, client, address):
    refused = client.get(address, headers={"Sec-Fetch-Dest": "iframe"})
    assert refused.status_code == 400
    assert "<form" not in refused.text and not refused.cookies


def test_two_registrations_under_canvas_one_issuer_are_told_apart_by_their_client(platform, client):
    platforms.create(actor=SHELL, fields=platform.fields | {"name": "Other", "clientId": "other-client"})
    asked = {"iss": platform.url, "login_hint": "1"}
    assert "client_id=other-client" in client.get("/lti/login/", asked | {"client_id": "other-client"}).url
    for wrong in (asked, asked | {"client_id": "unknown"}, asked | {"iss": "https://other.example.org"}):
        assert "not registered" in text_of(client.get("/lti/login/", wrong))


def submit(client, page, address=None, **typed):
    return client.post(address or page.request["PATH_INFO"], Fields(page.text).values | typed, follow=True)


@pytest.mark.parametrize(("mode", "staying"), [("", ["ada", "own"]), ("?mode=sync", [])])
def test_an_instructor_links_and_the_first_sync_is_a_preview(platform, course, client, mode, staying):
    course.join("own"), course.join("ada"), make_person("bob"), make_workspace("not-theirs")
    platform.members = [member("physics-teacher", INSTRUCTOR), member("ada"), member("bob")]
    client.force_login(course.teacher)
    choice = launch(client, platform, "physics-teacher")
    assert TITLE in text_of(choice) and "not-theirs" not in choice.text
    assert submit(client, choice, workspace="not-theirs").context["form"].errors

    address = submit(client, choice).request["PATH_INFO"] + mode
    preview = client.get(address)
    assert "1 person is added" in text_of(preview) and sorted(course.roles) == ["ada", "own"]
    assert CourseLink.objects.get().due_at is None
    if mode:
        assert "exactly that number" in text_of(submit(client, preview, address, expect_removals=2))
    assert "1 enrolled" in text_of(submit(client, preview, address, expect_removals=1))
    assert "Last sync on" in text_of(client.get("/workspaces/physics/members/"))

    platform.members = [member("cy")]
    client.post("/workspaces/physics/lms/sync/")
    assert sorted(course.roles) == staying


def test_nobody_gets_in_by_a_link_whose_preview_was_discarded(platform, course, client):
    platform.members = [member("physics-teacher", INSTRUCTOR), member("tom", ASSISTANT)]
    client.force_login(course.teacher)
    submit(client, submit(client, launch(client, platform, "physics-teacher")), discard="yes")
    client.force_login(make_person("tom"))
    assert "has not finished linking" in text_of(launch(client, platform, "tom"))
    assert (course.roles, course.invited) == ({}, [])


def test_an_instructor_without_a_workspace_asks_for_one_with_the_title_filled_in(platform, client):
    platform.members = [member("prof", INSTRUCTOR)]
    client.force_login(make_person("prof"))
    asking = client.get(launch(client, platform, "prof").context["ask_url"])
    assert Fields(asking.text).values["pretty_name"] == [TITLE]


def test_a_course_whose_workspace_was_deleted_can_be_linked_to_another(linked, client):
    linked.enrol("ada")
    other = Course.make("optics")
    linked.platform.members = [member("optics-teacher", INSTRUCTOR)]
    lifecycle.delete(actor=SHELL, row=linked.workspace)
    client.force_login(other.teacher)
    submit(client, launch(client, linked.platform, "optics-teacher"))
    assert CourseLink.objects.get().workspace == other.workspace
    assert not linked.workspace.memberships.filter(synced_place=True).exists()


def test_only_the_courses_instructor_links_and_only_a_list_on_the_platform(platform, course, client, elsewhere):
    client.force_login(course.teacher)
    own = member("physics-teacher", INSTRUCTOR)
    for person, claims, words in [
        (member("physics-teacher"), {}, "not linked to a workspace yet"),
        (member("physics-teacher", ASSISTANT, INSTRUCTOR), {}, "not linked to a workspace yet"),
        (member("prof", INSTRUCTOR), {}, "opened by prof"),
        (own, {MEMBERS_CLAIM: {}}, "does not share this course’s members"),
        (own, {MEMBERS_CLAIM: {"context_memberships_url": elsewhere.url}}, "not one of the platform’s hosts"),
    ]:
        platform.members, platform.extra_claims = [person], claims
        assert words in text_of(launch(client, platform, person["ext_user_username"]))
        assert words in text_of(client.post(ARRIVAL, {"workspace": "physics"}))
    assert not CourseLink.objects.exists() and elsewhere.requests == []


def test_a_form_that_was_drawn_for_an_earlier_launch_links_nothing(platform, course, client):
    client.force_login(course.teacher)
    platform.members = [member("physics-teacher", INSTRUCTOR)]
    earlier = launch(client, platform, "physics-teacher")
    launch(client, platform, "physics-teacher")
    assert "nothing was linked" in text_of(submit(client, earlier)) and not CourseLink.objects.exists()
