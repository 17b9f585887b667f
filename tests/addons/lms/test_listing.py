"""Reading a list: its pages, a platform that fails, and the limits on whom the portal calls and for how long."""

import itertools
import ssl
import time
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from addons.lms import client, hosts, listing, tasks
from addons.lms.models import CourseLink, Platform
from addons.lms.services import platforms
from core.actor import SHELL
from portal.local import tls
from portal.local.state import StackFolder
from tests.addons.lms.platform import Server, member
from tests.api import api_as
from tests.pages import text_of


def page(*usernames, link="", **more):
    return lambda request: (200, {"Link": link} if link else {}, {"members": [*map(member, usernames)], **more})


def test_the_librarys_own_pages(linked):
    linked.point_at(f"{linked.platform.members_url}?limit=2")
    linked.sync("a", "b", "c", "d", "e")
    assert len(linked.invited) == 5 and len(linked.platform.asked("/members")) == 3
    assert len(linked.platform.asked("/token")) == 1


@pytest.mark.parametrize(
    "link",
    [
        '<{url}/More?limit=1&from=1>; rel="next"',  # Moodle
        '<{url}/members>; rel="current",<{url}/More?page=2>; rel="next",<{url}/members>; rel="first"',  # Canvas
        "<{url}/More>; rel=next, <{url}/members?since=1>; rel=differences",  # lti1p3platform
        '</More?a=1;b=2,3>; type="application/json"; REL="last Next"',
    ],
)
def test_every_form_of_a_link_to_the_next_page_is_followed(linked, link):
    routes = linked.platform.routes
    routes["/members"], routes["/More"] = page("ada", link=link.format(url=linked.platform.url)), page("bob")
    assert (linked.sync().error, linked.invited) == ("", ["ada", "bob"])
    assert "nrps.v2.membershipcontainer" in linked.platform.asked("/More")[0].headers["Accept"]


def test_someone_who_slips_between_two_pages_is_not_removed(linked):
    linked.enrol("a", "b", "c", "d")
    linked.point_at(f"{linked.platform.members_url}?limit=2")

    def after_the_first_page_one_leaves(request):
        answer = linked.platform.list_members(request)
        linked.platform.members = [*map(member, "bcd")]
        return answer

    linked.platform.routes["/members"] = after_the_first_page_one_leaves
    linked.sync()
    assert "c" in linked.roles
    linked.sync()
    assert sorted(linked.roles) == ["b", "c", "d"]


def test_canvas_is_asked_for_logins_with_the_courses_own_id(linked):
    def members(request):
        message = {"message": [{"https://www.instructure.com/canvas_user_login_id": "ada"}]}
        entry = member("x", ext_user_username=None) | (message if request.get_data == {"rlid": "c1"} else {})
        return {"context": {"id": "c1"}, "members": [entry]}

    platforms.update(actor=SHELL, platform=linked.platform.row, changes={"usernameClaim": "canvas_user_login_id"})
    linked.platform.routes["/members"] = members
    assert (linked.sync().error, linked.invited) == ("", ["ada"])


NEXT = '</more>; rel="next"'
FAILURES = {
    "status 500": {"/members": lambda request: (500, {}, "")},
    "status 400": {"/token": lambda request: (400, {}, {"error": "invalid_client"})},
    "no access token": {"/token": lambda request: {"token_type": "bearer"}},
    "lists nobody": {"/members": page()},
    "Perhaps the course is over": {"/members": lambda request: {"members": [member("ada", status="Inactive")]}},
    "not the JSON": {"/members": page("new", link=NEXT), "/more": lambda request: '{"members": [{"user_id"'},
    "status 502": {"/members": page("new", link=NEXT), "/more": lambda request: (502, {}, "")},
    "Page 2": {"/members": page("new", link=NEXT), "/more": lambda request: {"errors": "try later"}},
    "Page 1": {"/members": lambda request: {"members": [member("new"), {"user_id": "id-ada"}]}},
    "broke off": {"/members": lambda request: (200, {"Content-Length": "999"}, {"members": [member("new")]})},
    "next page": {"/members": page("new", link='/more; rel="next"')},
    "do not come to an end": {"/members": page("new", link='</members>; rel="next"')},
    "in a circle": {"/members": lambda request: (302, {"Location": "/members"}, "")},
    "more than 3 entries": {"/members": page("a", "b", "c", "d")},
    "larger than": {"/members": lambda request: itertools.repeat(b" " * 2**20)},
}


def test_whatever_goes_wrong_removes_nobody_and_is_shown(linked, client, monkeypatch):
    monkeypatch.setattr(listing, "MAX_ENTRIES", 3)
    linked.enrol("ada", "bob")
    usual, synced_at = linked.platform.routes, linked.link.last_sync_at
    client.force_login(linked.teacher)
    for words, routes in FAILURES.items():
        linked.platform.routes = usual | routes
        link = linked.sync()
        assert words in link.error and words in text_of(client.get("/workspaces/physics/members/"))
        assert (sorted(linked.roles), linked.invited, link.last_sync_at) == (["ada", "bob"], [], synced_at)
    linked.platform.routes = usual
    assert linked.sync().error == ""


@pytest.mark.parametrize("start", [b"Server: ", b"\r\n", b"Transfer-Encoding: chunked\r\n\r\n1"])
def test_an_answer_that_trickles_is_given_up_wherever_it_does(platform, start):
    ended = []

    def trickle():
        yield b"HTTP/1.1 200 OK\r\n" + start
        for _ in range(500):
            time.sleep(0.02)
            yield b" "
        ended.append(True)

    platform.routes["/members"] = lambda request: (None, {}, trickle())
    with client.PlatformSession([platform.host], 0.2) as session, pytest.raises(client.PlatformSilent):
        session.get(platform.members_url)
    assert not ended


@pytest.mark.parametrize("way", ["link", "redirect", "token redirect"])
def test_another_host_is_called_only_once_an_admin_has_added_it(linked, elsewhere, way):
    routes = linked.platform.routes
    elsewhere.routes = routes | {"/more": page("ada")}
    if way == "token redirect":
        routes["/token"] = lambda request: (307, {"Location": f"{elsewhere.url}/token"}, "")
    elif way == "redirect":
        routes["/members"] = lambda request: (302, {"Location": f"{elsewhere.url}/more"}, "")
    else:
        routes["/members"] = page(link=f'<{elsewhere.url}/more>; rel="next"')
    assert f"`{elsewhere.host}` is not one of the platform’s hosts" in linked.sync("ada").error
    assert elsewhere.requests == []
    platforms.update(actor=SHELL, platform=linked.platform.row, changes={"hosts": [elsewhere.host]})
    assert (linked.sync().error, linked.invited) == ("", ["ada"])


def test_a_link_to_a_list_on_another_host_is_refused(linked, elsewhere):
    body = {"platform": "Demo LMS", "membershipsUrl": f"{elsewhere.url}/members"}
    assert "not one of the platform’s hosts" in api_as().put("workspaces/physics/lms/", json=body).text
    api_as().patch("lms/platforms/Demo LMS/", json={"hosts": [elsewhere.url]})
    assert api_as().put("workspaces/physics/lms/", json=body).json().items() >= body.items()


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://LMS.example.org/a?b", True),
        ("https://lms.example.org:443/", True),
        ("https://any-port.example.org:8443/", True),
        ("https://lms.example.org:8443/", False),
        ("http://any-port.example.org/", False),
        ("https://lms.example.org.example.net/", False),
        ("https://lms.example.org@example.net/", False),
        ("https://someone@lms.example.org/", False),
        ("https://lms.example.org\\@example.net/", False),
        ("https://[broken/", False),
        ("lms.example.org", False),
    ],
)
def test_which_addresses_count_as_a_platforms(url, allowed):
    """Only text is compared here. Nothing is called."""
    assert (hosts.why_not(url, ["lms.example.org:443", "any-port.example.org"]) == "") == allowed


def test_over_https_a_platforms_certificate_must_be_trusted(settings, tmp_path):
    certificate, server = tls.issue(StackFolder(tmp_path), "platform"), Server()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.file, certificate.key_file)
    server.http.socket = context.wrap_socket(server.http.socket, server_side=True)
    server.routes["/keys"], address = lambda request: {"keys": []}, f"https://{server.host}/keys"
    with server, client.PlatformSession([server.host], 30) as session:
        with pytest.raises(client.PlatformSilent, match="not trusted"):
            session.get(address)
        settings.PORTAL_LMS_CA_FILE = str(certificate.ca_file)
        assert session.get(address).json() == {"keys": []}


def test_production_calls_nothing_without_tls(settings):
    settings.LOCAL_STACK = False
    assert "https" in hosts.why_not("http://127.0.0.1:8000/", ["127.0.0.1"])


@pytest.mark.parametrize(
    ("path", "answer", "seconds"),
    [
        ("/members", lambda: (429, {"Retry-After": "7200"}, ""), 7200),
        ("/token", lambda: (429, {"Retry-After": http_date(time.time() + 900)}, ""), 900),
        ("/members", lambda: (429, {}, "429 Forbidden (Rate Limit Exceeded)"), 60),  # Canvas names no time
        ("/members", lambda: (403, {}, "403 Forbidden (Rate Limit Exceeded)"), 60),
    ],
)
def test_a_platform_that_asks_for_a_pause_gets_it(linked, path, answer, seconds):
    platform, usual = linked.platform, dict(linked.platform.routes)
    platform.routes[path] = lambda request: answer()
    link = linked.sync("ada")
    assert "asks the portal to wait" in link.error
    assert abs(link.due_at - timezone.now() - timedelta(seconds=seconds)) < timedelta(seconds=30)

    platform.routes, asked = usual, len(platform.requests)
    linked.sync()
    CourseLink.objects.update(due_at=timezone.now())
    tasks.sync_due()
    assert len(platform.requests) == asked
    Platform.objects.update(paused_until=timezone.now())
    tasks.sync_due()
    assert (linked.link.error, linked.invited) == ("", ["ada"])


def test_a_brief_pause_is_waited_out(linked):
    answers = iter([lambda request: (429, {"Retry-After": "0"}, ""), page("ada")])
    linked.platform.routes["/members"] = lambda request: next(answers)(request)
    assert (linked.sync().error, linked.invited) == ("", ["ada"])


def test_a_token_that_has_run_out_is_replaced(linked):
    answers = iter([page("ada", link=NEXT), lambda request: (401, {}, ""), page("bob")])
    linked.platform.routes |= dict.fromkeys(["/members", "/more"], lambda request: next(answers)(request))
    assert (linked.sync().error, linked.invited, len(linked.platform.asked("/token"))) == ("", ["ada", "bob"], 2)
