import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from teaching.services import join_links
from tenants.enrolment.models import RosterDraft
from tests.api import api_as
from tests.course import Course, class_list
from tests.factories import make_person

BASE = "/workspaces/physics/"
PAGES = ["members/", "members/invited/", "members/blocked/", "members/export.csv", "members/add/", "import/"]
PAGES += ["import/progress/", "ready/", "settings/"]


@pytest.fixture
def teacher(course, client):
    client.force_login(course.teacher)
    return client


def test_only_managers_and_admins_find_the_pages(course, client):
    visitors = [(course.join("s1"), 404), (Course.make("maths").teacher, 404), (course.teacher, 200)]
    for account, status in [*visitors, (make_person("root", is_admin=True), 200)]:
        client.force_login(account)
        assert {client.get(BASE + page).status_code for page in PAGES} == {status}


def test_the_list_is_searched_filtered_sorted_and_paged(course, teacher):
    course.fill(60)
    course.join("oz", "candidate", last_name="Özil")

    def listed(query):
        return [member.tenant.name for member in teacher.get(f"{BASE}members/?{query}").context["page"]]

    assert listed("q=özil+test") == listed("role=candidate") == ["oz"]
    assert listed("role=user&sort=-username")[0] == "s00059"
    assert len(listed("role=user&page=2")) == 10
    assert len(listed("q=%00&sort=--x&page=x&role=y")) == 50
    counted = {"": 62, "role=user": 60, "role=manager": 1, "q=s0005": 10, "role=candidate&q=s0005": 0}
    pages = {query: teacher.get(f"{BASE}members/?{query}").context["page"] for query in counted}
    assert {query: page.paginator.count for query, page in pages.items()} == counted


def test_adding_someone_tells_a_manager_nothing_about_them_until_they_sign_in(course, teacher):
    profile = {"last_name": "Hidden", "email": "hidden@example.org"}
    make_person("s1", **profile)
    make_person("s2", **profile)
    api = api_as(course.teacher)
    teacher.post(f"{BASE}members/add/", {"people": "s1", "role": "user"})
    api.put("workspaces/physics/members/s2/", json={"role": "manager"})
    assert course.roles == {"s1": "user", "s2": "manager"}

    def revealing():
        answers = {page: teacher.get(BASE + page) for page in (*PAGES, "", "term/", "term/new/", "term/archive/")}
        answers |= {page: teacher.get(page) for page in ("/workspaces/", "/activity/")}
        answers |= {f"api {path}": api.get(f"workspaces/physics/{path}") for path in ("members/", "readiness/")}
        answers["confirm"] = teacher.post(f"{BASE}members/change/", {"action": "remove s1"})
        return {
            place for place, answer in answers.items() if b"hidden@" in answer.content or b"Hidden" in answer.content
        }

    assert not revealing()
    assert not teacher.get(f"{BASE}members/?q=hidden").context["page"]
    assert not api.get("workspaces/physics/members/?search=hidden").json()["results"]
    make_person("s1", **profile)
    assert {"members/", "members/export.csv", "api members/", "confirm"} <= revealing()


def test_a_refused_addition_adds_nobody_and_keeps_the_text(course, teacher):
    answer = teacher.post(f"{BASE}members/add/", {"people": "s1\nbad@@address", "role": "user"})
    assert b"not an e-mail address" in answer.content and b"s1\nbad@@address" in answer.content
    assert not course.invited


def test_acting_on_everyone_reaches_only_those_who_were_shown(course, teacher):
    course.fill(60)
    asked = teacher.post(f"{BASE}members/change/?role=user", {"action": "remove", "everyone": "on"})
    shown = " ".join(effect.name for effect in asked.context["outcome"].effects)
    course.join("newcomer")
    teacher.post(f"{BASE}members/change/?role=user", {"action": "remove", "members": shown, "confirm": "yes"})
    assert course.roles == {"newcomer": "user"}


def test_withdrawing_asks_first(course, teacher):
    course.load("s1\ns2")
    asked = teacher.post(f"{BASE}members/invited/withdraw/?q=s1", {"everyone": "on"})
    assert len(course.invited) == 2
    teacher.post(f"{BASE}members/invited/withdraw/", {"invitations": asked.context["shown"][0].pk, "confirm": "yes"})
    assert course.invited == ["s2"]


def test_a_draft_holds_no_password_is_private_and_goes_once_applied(course, teacher):
    text = b"Email Address [Required],Password [Required]\nada@example.org,Tr0ub4dor!"
    preview = teacher.post(f"{BASE}import/", {"file": SimpleUploadedFile("users.csv", text)}).url
    assert "Tr0ub4dor" not in str(RosterDraft.objects.get().table)
    teacher.force_login(course.join("tutor", "manager"))
    assert teacher.get(preview).url == f"{BASE}import/"
    teacher.force_login(course.teacher)
    teacher.post(preview, {"digest": teacher.get(preview).context["plan"].digest})
    assert course.invited == ["ada@example.org"] and not RosterDraft.objects.exists()


def test_a_stale_preview_is_shown_afresh(course, teacher):
    course.join("stays")
    preview = teacher.post(f"{BASE}import/", {"text": "stays\ns1"}).url + "?mode=sync"
    digest = teacher.get(preview).context["plan"].digest
    course.join("newcomer")
    for form in ({"digest": digest}, {"digest": digest, "expect_removals": 1}, {"expect_removals": 1}):
        assert b"changed since the preview" in teacher.post(preview, form).content
    assert len(course.roles) == 2 and not course.invited


def test_closing_a_workspace_shows_whose_requests_it_rejects(course, teacher):
    course.join("asks", "candidate")
    form = {"prettyName": "Optics", "autoEnroll": ""}
    assert b"asks@example.org" in teacher.post(f"{BASE}settings/", form).content and course.roles
    teacher.post(f"{BASE}settings/", form | {"confirm": "1"})
    course.workspace.refresh_from_db()
    assert (course.roles, course.workspace.pretty_name) == ({}, "Optics")


def test_opening_a_join_link_does_not_join(course, client):
    path = f"/join/{join_links.issue(**course.as_teacher).secret}/"
    client.force_login(make_person("s1"))
    assert client.get(path).status_code == 200 and not course.roles
    client.post(path)
    assert course.roles == {"s1": "user"}


def test_queries_do_not_grow_with_the_class(db, client):
    def counts(size):
        name = f"class{size}"
        course, base, found = Course.make(name), f"/workspaces/{name}/", {}
        client.force_login(course.teacher)
        api, names = api_as(course.teacher), [f"{name}-{number:05}" for number in range(size)]
        client.get(f"{base}members/")
        api.get("me/")

        def count(label, call, *arguments, **options):
            with CaptureQueriesContext(connection) as queries:
                answer = call(*arguments, **options)
            assert getattr(answer, "status_code", 200) < 400
            found[label] = len(queries)
            return answer

        count("create", course.fill, size, f"{name}-")
        count("invite", course.load, class_list(size, f"new{size}-"))
        for page in PAGES:
            count(page, client.get, base + page)
        count("readiness", api.get, f"workspaces/{name}/readiness/")
        count("prepare", client.post, f"{base}ready/prepare/")
        draft = client.post(f"{base}import/", {"text": "someone"}).url
        count("preview", client.get, f"{draft}?mode=sync")
        count("ask", client.post, f"{base}members/change/", {"action": "remove", "members": " ".join(names)})
        removal = {"action": "remove", "members": names, "block": True}
        count("remove", api.post, f"workspaces/{name}/member-changes/", json=removal)
        assert not course.roles
        return found

    assert counts(10) == counts(400)
