"""Who sees which hours, in pages, the API and CSV, and what time and erasure leave of them."""

import csv
import io
import random
from collections import Counter
from datetime import date, timedelta
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.quota import GPU
from core.sync import lifecycle
from core.text import timestamp
from portal.privacy import exporter
from teaching.usage import export, tasks
from teaching.usage.models import GpuPod, TenantDay, TenantMonth, UsageCursor, UsageGap, WorkspaceMonth
from teaching.usage.periods import Period
from teaching.usage.reports import UsageRow
from teaching.usage.timeline import start_of
from tests.api import api_as
from tests.factories import make_person, make_workspace
from tests.pages import text_of
from tests.teaching.usage.meter import days_ago, give, hours


class Term:
    def __init__(self):
        self.physics, self.art = make_workspace("physics"), make_workspace("art")
        roles = {"ada": "user", "bob": "user", "teacher": "manager", "helper": "assistant"}
        self.people = {name: make_person(name, {"physics": role}) for name, role in roles.items()}
        self.people["admin"] = make_person("admin", is_admin=True)
        self.ada, bob = self.people["ada"].tenant, self.people["bob"].tenant
        give(days_ago(30), self.physics, self.ada, cpu=1.5, memory=3, disk=10, **{GPU: 0.25})
        give(days_ago(1), self.physics, bob, cpu=2)
        give(days_ago(0), self.physics, cpu=4)
        give(days_ago(0), self.art, self.ada, cpu=8)
        give(days_ago(0), None, self.ada, cpu=7777)

    def get(self, who, query=""):
        return api_as(self.people[who]).get(f"usage/?{query}")

    def cpu(self, who, query=""):
        return {row["name"]: row["cpuHours"] for row in self.get(who, query).json()["results"]}

    def page(self, client, who, address, **headers):
        client.force_login(self.people[who])
        return client.get(address, headers=headers)


@pytest.fixture
def term(db):
    return Term()


def lines(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def purge(row):
    lifecycle.delete(actor=SHELL, row=row)
    lifecycle.finish_purge(row)


def test_each_sees_their_own_their_courses_or_all(term):
    assert term.cpu("admin") == {"art": 8, "personal": 7777, "physics": 7.5}
    assert term.cpu("admin", "by=tenant") == {"ada": 7786.5, "bob": 2}
    assert term.cpu("admin", "by=tenant&workspace=art") == {"ada": 8}
    assert (term.cpu("teacher"), term.cpu("teacher", "by=tenant")) == ({"physics": 7.5}, {"ada": 1.5, "bob": 2})
    assert term.cpu("ada") == {"art": 8, "personal": 7777, "physics": 1.5}
    assert (term.cpu("bob"), term.cpu("bob", "by=tenant")) == ({"physics": 2}, {"bob": 2})
    assert term.cpu("helper") == term.cpu("helper", "by=tenant") == {}
    refused = [("teacher", "art"), ("helper", "physics"), ("ada", "physics")]
    assert {term.get(who, f"workspace={name}").status_code for who, name in refused} == {404}


def test_a_managers_own_hours_in_their_course_are_not_added_twice(term):
    teacher = term.people["teacher"].tenant
    give(days_ago(0), term.physics, teacher, cpu=10)
    give(days_ago(0), None, teacher, cpu=100)
    assert term.cpu("teacher") == {"personal": 100, "physics": 17.5}
    assert term.cpu("teacher", "by=tenant")["teacher"] == 110


def test_the_answer_and_its_csv(term):
    amounts = {"cpuHours": 7.5, "memoryGiBHours": 3, "diskGiBHours": 10}
    answer = term.get("teacher", "from=&to=").json()
    assert answer["results"] == [{"name": "physics", "kind": "workspace", **amounts, "otherHours": {GPU: 0.25}}]
    assert (answer["gaps"], answer["gapHours"], answer["count"], answer["next"]) == ([], 0, 1, None)
    assert term.get("teacher", "format=csv").text.splitlines() == [
        "name,cpuHours,memoryGiBHours,diskGiBHours,otherHours.nvidia.com/gpu,gapHours,kind",
        "physics,7.5,3,10,0.25,0,workspace",
    ]
    assert [row["name"] for row in lines(term.get("teacher", "format=csv&by=tenant&limit=1"))] == ["ada", "bob"]


def test_both_ends_are_included(term):
    assert term.cpu("teacher", f"from={days_ago(30)}&to={days_ago(1)}") == {"physics": 3.5}
    assert term.cpu("teacher", f"from={days_ago(29)}") == {"physics": 6}
    assert term.cpu("teacher", "from=0001-01-01&to=9999-12-31") == {"physics": 7.5}
    assert term.cpu("admin", f"by=tenant&from={days_ago(1)}&to={days_ago(1)}") == {"bob": 2}
    assert term.cpu("admin", "by=tenant&to=2000-01-01") == {}
    assert term.cpu("teacher", "from=9999-12-31") == term.cpu("teacher", "to=0001-01-01") == {}


def test_a_time_stands_for_its_day_at_the_site(term, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    for ago in (3, 4, 5):
        give(days_ago(ago), term.physics, cpu=10**ago)
    midnight, second = start_of(days_ago(4)), timedelta(seconds=1)

    def between(since, until):
        return term.cpu("teacher", urlencode({"from": timestamp(since), "to": until.isoformat()}))["physics"]

    assert between(midnight, midnight + second) == between(midnight, start_of(days_ago(3))) == 10_000
    assert between(midnight - second, start_of(days_ago(3)) + second) == 111_000


@pytest.mark.parametrize(
    "query",
    [
        "from=yesterday",
        "to=2026-01-01T25:00:00Z",
        "to=2026-02-30",
        "to=2026-01-01&from=2026-01-02",
        "by=pod",
        "format=xml",
        "form=1",
    ],
)
def test_a_bad_parameter_is_refused_by_name(db, query):
    answer = api_as().get(f"usage/?{query}")
    assert answer.status_code == 400 and f'"{query.partition("=")[0]}"' in answer.text


@pytest.mark.parametrize(("by", "names"), [("workspace", ["art", "personal", "physics"]), ("tenant", ["ada", "bob"])])
def test_pages_of_the_api_have_each_row_once(term, by, names):
    api, address, found = api_as(), f"usage/?by={by}&limit=1", []
    while address:
        page = api.get(address).json()
        found, address = [*found, *(row["name"] for row in page["results"])], page["next"]
    assert found == names and page["count"] == len(names)


def test_people_are_counted_whichever_month_they_have_hours_in(term):
    give(days_ago(100), None, term.people["helper"].tenant, cpu=1)
    counts = [term.get("admin", f"by=tenant&{days}").json()["count"] for days in ("", f"to={days_ago(31)}")]
    assert counts == [3, 1]


def test_any_period_is_the_sum_of_its_days(db):
    chance, ada, given = random.Random(1), make_person("ada").tenant, Counter()
    for day in map(days_ago, range(0, 130, 3)):
        given[day] = chance.randint(1, 99)
        give(day, None, ada, cpu=given[day])
    edges = [day for day in map(days_ago, range(140)) if day.day in (1, 2, 28, 30, 31)] + [days_ago(0)]
    for first, last in (sorted(chance.choices(edges, k=2)) for _ in range(40)):
        expected, period = sum(value for day, value in given.items() if first <= day <= last), Period(first, last)
        assert [sum(hours(by=by, period=period).values()) for by in ("workspace", "tenant")] == [expected] * 2


def test_a_gap_is_shown_as_a_gap_everywhere(term, client):
    monday = days_ago(14 + timezone.localdate().weekday())
    since, until = start_of(monday), start_of(monday + timedelta(days=7))
    UsageGap.objects.create(since=since, until=until)
    answer = term.get("teacher").json()
    assert (answer["gaps"], answer["gapHours"]) == ([{"since": timestamp(since), "until": timestamp(until)}], 168)
    assert lines(term.get("teacher", "format=csv"))[0]["gapHours"] == "168"
    [only] = lines(term.get("teacher", f"format=csv&from={monday}&to={monday}"))
    assert (only["cpuHours"], only["gapHours"], only["kind"]) == ("", "24", "gap")

    page = term.page(client, "teacher", "/workspaces/physics/usage/")
    assert "not recorded (168 h)" in text_of(page) and "– – – – 168" in text_of(page)
    assert page.text.count('class="week-gap"') == 1
    weeks = {row["name"]: row for row in lines(client.get("/workspaces/physics/usage/?csv=week"))}
    assert [weeks[str(one)]["cpuHours"] for one in (monday, monday + timedelta(days=7))] in (["", "0"], ["", "2"])
    assert "CPU hours –" in text_of(client.get(f"/workspaces/physics/usage/?from={monday}&to={monday}"))


def test_so_is_the_time_before_the_records_and_since_the_watcher_stopped(term):
    UsageCursor.objects.update(until=timezone.now() - timedelta(minutes=30))
    assert term.get("ada", f"from={days_ago(32)}").json()["gapHours"] == pytest.approx(48.5, abs=0.02)
    UsageCursor.objects.all().delete()
    assert term.get("ada", f"from={days_ago(2)}&to={days_ago(1)}").json()["gapHours"] == 48


def test_pages_show_each_only_what_is_theirs_to_see(term, client):
    for name, workspace in (("private-pod", 0), ("course-pod", term.physics.pk)):
        since = UsageCursor.objects.get().until - timedelta(hours=len(name))
        facts = {"namespace": term.ada.personal, "tenant": term.ada, "gpus": 2, "since": since}
        GpuPod.objects.create(uid=name, name=name, workspace_id=workspace, **facts)
    own = text_of(term.page(client, "ada", "/usage/"))
    assert "Personal use 7,777" in own and "Physics physics 1.5 3 10 0.25" in own
    assert "private-pod ada 2 GPUs for 11 hours course-pod ada 2 GPUs for 10 hours" in own
    course = text_of(term.page(client, "teacher", "/workspaces/physics/usage/"))
    assert "CPU hours 7.5" in course and "Test bob bob 2 0 0 0 Test ada ada 1.5" in course and "course-pod" in course
    assert "7,7" not in course and "private-pod" not in course
    for by, expected in (("tenant", ["1.5", "2"]), ("workspace", ["7.5"])):
        assert [row["cpuHours"] for row in lines(client.get(f"/workspaces/physics/usage/?csv={by}"))] == expected
    assert "-pod" not in text_of(term.page(client, "bob", "/usage/"))
    assert "CPU hours 7,792" in text_of(term.page(client, "admin", "/site-usage/"))
    found = text_of(client.get("/site-usage/?by=tenant&q=BOB"))
    assert "Test bob bob 2" in found and "Test ada" not in found
    listed = {who: api_as(term.people[who]).get("usage/gpus/").json()["results"] for who in ("admin", "teacher", "bob")}
    assert [[pod["name"] for pod in pods] for pods in listed.values()] == [
        ["private-pod", "course-pod"],
        ["course-pod"],
        [],
    ]


def test_a_page_says_what_is_wrong_with_the_days_and_keeps_them(term, client):
    page = term.page(client, "ada", "/usage/?from=2026-02-02&to=2026-02-01")
    assert page.status_code == 400 and "cannot be before the first" in page.text and 'value="2026-02-02"' in page.text
    assert client.get("/usage/?from=soon").status_code == 400
    assert client.get("/usage/?from=9999-01-01&resource=none&page=x&csv=none").status_code == 200


def test_a_decimal_comma_reaches_neither_the_chart_nor_the_csv(term, client, settings):
    settings.LANGUAGES = [("en", "English"), ("de", "Deutsch")]
    english, german = (term.page(client, "ada", "/usage/", accept_language=one).text for one in ("en", "de"))
    assert "<td>1.5</td>" in english and "<td>1,5</td>" in german
    bars = [
        [line.partition("<title>")[0] for line in page.splitlines() if "<rect" in line] for page in (english, german)
    ]
    assert bars[0] == bars[1] and len(bars[0]) == 3
    files = [client.get("/usage/?csv=workspace", headers={"accept-language": one}).content for one in ("en", "de")]
    assert files[0] == files[1]


def test_no_cell_of_a_csv_is_a_formula(term):
    [row] = lines(export.as_csv([UsageRow("=1+1", "tenant", amounts={"cpu": 1})], Period(), "tenant"))
    assert row["name"] == "'=1+1"


def test_a_purged_person_leaves_only_totals_and_their_name_inherits_nothing(term):
    document = exporter.of_tenant(SHELL, term.ada)["records"]
    assert sorted(row["cpuHours"] for row in document["usage by day"]) == [0, 1.5, 8, 7777]
    pk = term.ada.pk
    purge(term.ada)
    assert not TenantDay.objects.filter(tenant=pk).exists() and not TenantMonth.objects.filter(tenant=pk).exists()
    give(days_ago(0), term.art, term.ada.__class__(pk=pk), cpu=1)  # what a watcher still had
    make_person("ada")
    assert term.cpu("admin", "by=tenant") == {"bob": 2}
    assert term.cpu("admin") == {"art": 9, "personal": 7777, "physics": 7.5}


def test_a_purged_course_keeps_its_totals_and_its_name_inherits_nothing(term, client):
    pk = term.physics.pk
    purge(term.physics)
    assert term.cpu("admin")["physics"] == 7.5
    again = make_workspace("physics")
    term.people["new"] = make_person("new", {"physics": "manager"})
    assert term.cpu("new") == term.cpu("new", "by=tenant") == {}
    give(days_ago(0), again, cpu=1)
    give(days_ago(0), make_workspace("personal"), cpu=2)
    expected = {"art": 8, "(personal)": 7777, "personal": 2, "physics": 1, f"physics (purged, {pk})": 7.5}
    assert term.cpu("admin") == expected
    assert "Physics No longer exists 7.5" in text_of(term.page(client, "admin", "/site-usage/"))


def test_old_days_are_forgotten_and_the_rest_still_adds_up(db, settings):
    ada = make_person("ada").tenant
    for ago in range(70):
        give(days_ago(ago), None, ada, cpu=1)
    UsageGap.objects.create(since=start_of(days_ago(60)), until=start_of(days_ago(59)))
    for days, left in ((0, 70), (40, 41), (730, 41)):
        settings.PORTAL_USAGE_DAYS = days
        tasks.forget_old_usage()
        assert hours(by="tenant", period=Period(date(2000, 1, 1))) == {"ada": left} and hours() == {"personal": left}
    assert TenantDay.objects.count() == 41 and not UsageGap.objects.exists()
    assert not any(model.objects.filter(day__lt=days_ago(40)).exists() for model in (TenantMonth, WorkspaceMonth))
