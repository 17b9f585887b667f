"""On PostgreSQL: races, an import beside edits, a process that stalls, and a server that does."""

import os
import re
import signal
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager, suppress
from functools import partial

import pytest

from core.transactions import EDIT_LOCK, IMPORT_LOCK
from tests.factories import make_key, quota, unique
from tests.servers.folders import skip_if_unavailable
from tests.servers.pgbouncer import pgbouncer
from tests.servers.portal import Api
from tests.servers.waiting import wait_until
from tests.system.database import WebOnPostgres

pytestmark = pytest.mark.xdist_group("database")
either_first = pytest.mark.parametrize("order", [1, -1])
BLOCKER = "LOCK TABLE enrolment_invitation IN SHARE MODE"  # a roster stores its invitations last


@pytest.fixture(scope="module")
def site(server_folder):
    with skip_if_unavailable():
        site = WebOnPostgres(server_folder("database"))
    try:
        site.start()
        yield site
    finally:
        site.stop()


@pytest.fixture
def pooled(site, tmp_path):
    with pgbouncer(tmp_path, site.postgres.url) as url:
        yield {"PORTAL_DATABASE_URL": url}


@pytest.fixture(params=["direct", "pooled"])
def route(request):
    """A process's settings for reaching the database."""
    return request.getfixturevalue("pooled") if request.param == "pooled" else {}


def ok(response):
    assert response.status_code < 400, response.text
    return response.json() if response.content and "json" in response.headers["Content-Type"] else None


def course(site, **roles):
    name = unique("course")
    ok(
        site.api().post(
            "workspaces/", json={"name": name, "prettyName": name, "quota": quota(), "autoEnroll": "immediate"}
        )
    )
    for who, role in roles.items():
        ok(site.api().put(f"workspaces/{name}/members/{who}/", json={"role": role}))
    return name


def person(name):
    return {"name": name, "firstName": "Test", "lastName": name, "email": f"{name}@example.org"}


def roles(site, name):
    return sorted(site.sql("SELECT role FROM enrolment_membership WHERE workspace_id = %s", name))


def actions(site, name):
    return site.sql("SELECT action FROM core_auditentry WHERE name = %s OR workspace = %s ORDER BY id", name, name)


def statuses(answers):
    return sorted(answer.status_code for answer in answers)


def import_roster(site, name, *lines):
    text = "\n".join(["Username,Email,First name,Last name", *lines])
    return site.api().post(f"workspaces/{name}/roster/", files={"file": ("roster.csv", text)})


def line(name):
    return f"{name},{name}@example.org,Test,Person"


# Races


def test_of_two_managers_who_demote_each_other_one_stays(site):
    name = course(site, ada="manager", bob="manager")
    answers = site.race(
        lambda: site.api("ada").put(f"workspaces/{name}/members/bob/", json={"role": "user"}),
        lambda: site.api("bob").put(f"workspaces/{name}/members/ada/", json={"role": "user"}),
    )
    assert statuses(answers) == [200, 403]
    assert roles(site, name) == ["manager", "user"]


@either_first
def test_nobody_joins_a_workspace_after_its_deletion(site, order):
    name = course(site)
    calls = [lambda: site.api("ada").post(f"workspaces/{name}/join/"), lambda: site.api().delete(f"workspaces/{name}/")]
    joined, deleted = site.race(*calls[::order])[::order]
    assert deleted.status_code == 204
    outcome = (joined.status_code, roles(site, name), actions(site, name))
    assert outcome in [(200, ["user"], ["create", "add member", "delete"]), (404, [], ["create", "delete"])]


def test_a_roster_that_is_confirmed_in_two_tabs_is_imported_once(site):
    name, student = course(site), unique("student")
    text = f"Username,Email,First name,Last name\n{line(student)}"
    preview = site.page("admin", f"/workspaces/{name}/import/", {"text": text}).headers["Location"]
    digest = re.search(r'name="digest" value="(\w+)"', site.page("admin", preview).text)[1]
    answers = site.race(*(partial(site.page, "admin", preview, {"digest": digest, "tab": tab}) for tab in "12"))
    assert statuses(answers) == [200, 302]
    assert (roles(site, name), actions(site, student)) == (["user"], ["create", "add member"])


def test_of_two_tenants_with_one_name_the_second_is_refused(site):
    name = unique("twin")
    answers = site.race(*[partial(site.api().post, "tenants/", json=person(name))] * 2)
    assert statuses(answers) == [201, 400]
    assert actions(site, name) == ["create"]


@either_first
def test_usernames_that_want_the_same_names_each_get_their_own(site, order):
    stem, name = unique("pair"), course(site)
    calls = [
        lambda: import_roster(site, name, line(f"{stem}.x")),
        lambda: site.api().post("tenants/", json=person(f"{stem}-x")),
    ]
    assert statuses(site.race(*calls[::order])) == [200, 201]
    namespaces = site.sql("SELECT name FROM core_managednamespace WHERE owner_name ^@ %s", stem)
    assert len(set(namespaces)) == 4


@either_first
def test_a_key_that_races_with_a_suspension_is_not_served(site, order):
    who, key = {1: "dan", -1: "eve"}[order], make_key()
    calls = [
        lambda: site.api(who).post(f"tenants/{who}/keys/", json={"key": key}),
        lambda: site.api().post(f"tenants/{who}/suspend/", json={}),
    ]
    added, suspended = site.race(*calls[::order])[::order]
    tenant = ok(site.api().get(f"tenants/{who}/"))
    assert suspended.ok and tenant["suspendedAt"] and site.api(who).get("me/").status_code == 401
    assert tenant["publicKeys"] == ([key] if added.ok else [])
    assert key.split()[1] not in site.application.manage("authorized_keys").stdout


@either_first
def test_of_a_restore_and_a_purge_only_one_happens(site, order):
    name = unique("gone")
    ok(site.api().post("tenants/", json=person(name)))
    ok(site.api().delete(f"tenants/{name}/"))
    calls = [partial(site.api().post, f"tenants/{name}/{verb}/") for verb in ("restore", "purge")]
    restored, purged = site.race(*calls[::order])[::order]
    assert statuses([restored, purged]) == [200, 400]
    state = site.sql("SELECT ARRAY[deleted_at IS NOT NULL, purge_approved] FROM tenants_tenant WHERE name = %s", name)
    assert state == [[purged.ok, purged.ok]]


# An import


@contextmanager
def held_at_its_end(site, call):
    """The import has made and enrolled its tenants, and waits to invite the others. Yields its future."""
    with site.holding(BLOCKER):
        importing = site.threads.submit(call)
        site.wait_for_waiters(1)
        yield importing
        assert not importing.done()


def test_edits_go_ahead_while_another_course_is_imported(site):
    own, other, student = course(site, bob="manager"), course(site), unique("student")
    ada, admin = site.api("ada"), site.api()
    with held_at_its_end(site, partial(import_roster, site, other, line(student), "stranger,,,")) as importing:
        key = ok(ada.post("tenants/ada/keys/", json={"key": make_key()}))
        ok(ada.delete(f"tenants/ada/keys/{key['id']}/"))
        ok(ada.post(f"workspaces/{own}/join/"))
        ok(ada.patch("me/", json={"createSandbox": True}))
        ok(site.page("ada", "/keys/", {"key": make_key()}))
        ok(site.api("bob").put(f"workspaces/{own}/members/ada/", json={"role": "manager"}))
        ok(admin.patch("tenants/ada/", json={"quota": quota(instances=3)}))
        assert admin.get(f"tenants/{student}/").status_code == 404
    ok(importing.result())
    assert (roles(site, own), roles(site, other)) == (["manager", "manager"], ["user"])


def test_signing_in_and_other_short_changes_wait_for_no_import(site):
    name = course(site, bob="manager")
    script = f"""
        from core.actor import SHELL
        from portal.tokens import services as tokens
        from teaching.requests import services as requests
        from teaching.services import join_links, members
        from tests.factories import actor_of, make_person, quota
        from workspaces.models import Workspace

        ada, bob, course = make_person("ada"), actor_of(make_person("bob")), Workspace.objects.get(name="{name}")
        join_links.join(actor=actor_of(ada), secret=join_links.issue(actor=bob, workspace=course).secret)
        members.change(actor=bob, workspace=course, action="remove", names=["ada"], block=True)
        tokens.revoke(actor=SHELL, token=tokens.issue(actor=SHELL, account=ada, name="brief")[0])
        wish = {{"prettyName": "Optics", "quota": quota(), "reason": "A new course."}}
        requests.withdraw(actor=bob, request=requests.ask(actor=bob, kind="workspace", fields=wish))
    """
    with site.holding(f"SELECT pg_advisory_xact_lock({IMPORT_LOCK})"):
        site.python(script)
    assert actions(site, name)[-3:] == ["add member", "remove member", "block"]


def test_a_persons_own_pages_wait_for_no_import(site):
    name = course(site, bob="manager")

    def press(who, path, **form):
        assert site.page(who, path, {"confirm": "yes", **form}).status_code in (200, 302), path

    with site.holding(f"SELECT pg_advisory_xact_lock({IMPORT_LOCK})"):
        press("cleo", f"/workspaces/{name}/join/")
        press("cleo", "/sandbox/on/")
        press("cleo", "/sandbox/off/")
        press("cleo", f"/workspaces/{name}/leave/?shown=user")
        press("cleo", "/tokens/", name=name, access="read", days="7")
        press("cleo", f"/tokens/{site.sql('SELECT id FROM tokens_apitoken WHERE name = %s', name)[0]}/revoke/")
        press("cleo", "/keys/", key=make_key(), name=name)
        press("cleo", f"/keys/{site.sql('SELECT id FROM tenants_sshkey WHERE name = %s', name)[0]}/remove/")
    done = {"add member", "remove member", "sandbox on", "sandbox off", "add key", "remove key"}
    assert done <= set(actions(site, "cleo")) and roles(site, name) == ["manager"]


def test_a_key_that_is_imported_while_its_owner_removes_it_passes_to_the_imported_tenant(site):
    name, key = unique("heir"), make_key()
    owned = ok(site.api("ada").post("tenants/ada/keys/", json={"key": key}))
    ok(site.api().post("tenants/", json=person(name)))
    script = f"""
        from django.db import connection
        from core.actor import CLUSTER
        from core.transactions import importing
        from tenants.keys import services
        from tenants.models import Tenant

        heir = Tenant.objects.get(name="{name}")
        with importing(heir):
            services.replace_all(actor=CLUSTER, tenant=heir, lines=["{key}"])
            connection.cursor().execute("LOCK TABLE enrolment_invitation")
    """
    with held_at_its_end(site, partial(site.python, script)) as importing:
        removing = site.threads.submit(site.api("ada").delete, f"tenants/ada/keys/{owned['id']}/")
        wait_until(lambda: removing.done() or site.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == [2])
    importing.result()
    ok(removing.result())
    assert site.sql("SELECT problem FROM tenants_sshkey WHERE line = %s", key) == [""]


def test_lifting_the_block_of_someone_who_is_being_imported_waits_for_the_import(site):
    own, other, name = course(site, bob="manager"), course(site), unique("blocked")
    ok(site.api().post("tenants/", json=person(name) | {"workspaces": [{"name": own, "role": "user"}]}))
    site.python(f"""
        from core.actor import SHELL
        from teaching.services import members
        from workspaces.models import Workspace

        course = Workspace.objects.get(name="{own}")
        members.change(actor=SHELL, workspace=course, action="remove", names=["{name}"], block=True)
    """)
    with held_at_its_end(site, partial(import_roster, site, other, line(name), "stranger,,,")):
        lifting = site.threads.submit(site.page, "bob", f"/workspaces/{own}/members/blocked/lift/", {"name": name})
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'advisory'"
        wait_until(lambda: lifting.done() or site.sql(waiting) == [1])
    assert lifting.result().status_code == 302 and "unblock" in actions(site, name)


def test_the_other_imports_leave_the_edit_lock_free(site):
    name, student = course(site, bob="manager"), unique("student")
    entry = person(student) | {"workspaces": [{"name": name, "role": "user"}]}
    with site.holding(f"SELECT pg_advisory_xact_lock({EDIT_LOCK})"):
        ok(site.api().post("bulk/tenants/", json={"tenants": [entry]}))
        exported = site.application.manage("export").stdout
        site.application.manage("import", "-", input=exported.replace(f"lastName: {student}", "lastName: Renamed"))
    assert ok(site.api().get(f"tenants/{student}/"))["lastName"] == "Renamed"
    assert roles(site, name) == ["manager", "user"]


def test_an_edit_of_what_is_being_imported_waits_and_is_in_nobodys_way(site):
    name = course(site)
    with held_at_its_end(site, partial(import_roster, site, name, line("cleo"), "stranger,,,")) as importing:
        leaving = site.threads.submit(site.api("cleo").post, f"workspaces/{name}/leave/")
        joining = site.threads.submit(site.api("bob").post, f"workspaces/{name}/join/")
        site.wait_for_waiters(3)
        ok(site.api("ada").post("tenants/ada/keys/", json={"key": make_key()}))
        assert not leaving.done() and not joining.done()
    assert statuses(future.result() for future in (importing, leaving, joining)) == [200, 200, 204]
    assert (roles(site, name), actions(site, "cleo")[-2:]) == (["user"], ["add member", "remove member"])


def test_an_import_that_loses_its_connection_leaves_nothing(site):
    name, student = course(site), unique("student")
    with site.holding(BLOCKER):
        importing = site.threads.submit(import_roster, site, name, line(student), "stranger,,,")
        site.wait_for_waiters(1)
        site.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted")
        assert importing.result().status_code == 503
    assert (roles(site, name), actions(site, student)) == ([], [])


# A process that stalls

STALLS = {
    "between statements": "stall()",
    "among many rows": """cursor.executemany("SELECT %s", ([stall() if n == 700 else n] for n in range(1000)))""",
    "in a long answer": """cursor.connection.pgconn.send_query(b"SELECT repeat('x', 20000000)"); stall()""",
}


@pytest.mark.parametrize(
    ("moment", "route"),
    [*((moment, "direct") for moment in STALLS), ("between statements", "pooled"), ("in a long answer", "pooled")],
    indirect=["route"],
)
def test_a_holder_that_stalls_loses_its_lock_and_its_change(site, moment, route):
    name = unique("victim")
    ok(site.api().post("tenants/", json=person(name)))
    script = f"""
        import os, signal
        from django.db import OperationalError, connection
        from core.transactions import writing
        from tenants.models import Tenant

        def stall():
            print("stalling")
            os.kill(os.getpid(), signal.SIGSTOP)

        try:
            with writing(), connection.cursor() as cursor:
                Tenant.objects.filter(name="{name}").update(first_name="Stalled")
                {STALLS[moment]}
        except OperationalError:
            print("refused", Tenant.objects.get(name="{name}").first_name)
    """
    with site.running(script, PORTAL_STALL_SECONDS="4", **route) as holder:
        wait_until(lambda: "stalling" in holder.output())
        assert site.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted") == [2]
        wait_until(lambda: site.api().post(f"tenants/{name}/suspend/", json={}).ok)
        holder.thaw()
        wait_until(lambda: "refused Test" in holder.output())


def test_a_waiter_that_stalls_is_not_handed_the_lock(site):
    script = "from core.transactions import writing\nwith writing(): pass"
    with site.holding(), site.running(script) as waiter:
        site.wait_for_waiters(1)
        waiter.freeze()
        wait_until(lambda: site.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == [0], timeout=8)


def test_while_a_change_holds_on_pages_answer_and_other_changes_give_up(site):
    site.sql("UPDATE tenants_tenant SET active_at = '2001-01-01', idle = true WHERE name = 'ada'")
    site.sql("UPDATE tokens_apitoken SET last_used_at = NULL")
    [pk] = site.sql("SELECT id FROM tenants_tenant WHERE name = 'ada'")
    rows = (f"SELECT 1 FROM {table} FOR UPDATE" for table in ("tenants_tenant", "tokens_apitoken"))
    with site.holding(), site.holding(*rows):
        add_key = lambda: site.api("bob").post("tenants/bob/keys/", json={"key": make_key()})  # noqa: E731
        changes = [site.threads.submit(add_key) for _ in range(12)]
        wait(changes, return_when=FIRST_COMPLETED)
        for path in ("/healthz", "/readyz", "/", "/keys/", "/workspaces/"):
            assert site.page("ada", path).status_code == 200
        assert site.page("admin", f"/admin/tenants/tenant/do/suspend/?id={pk}").status_code == 200
        ok(site.api("ada").get("me/"))
        assert not all(change.done() for change in changes)
        for answer in (change.result() for change in changes):
            assert (answer.status_code, answer.headers["Retry-After"], answer.json()["code"]) == (
                503,
                "5",
                "unavailable",
            )
    site.page("ada", "/")
    assert site.sql("SELECT idle FROM tenants_tenant WHERE name = 'ada'") == [False]


def test_a_statement_has_a_time_limit_but_not_in_a_migration(site, route):
    script = """
        from django.core.management import call_command
        from django.db import connection, transaction

        def limits(cursor):
            names = ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout")
            return [cursor.execute(f"SHOW {name}").fetchone()[0] for name in names]

        def show():
            with transaction.atomic():
                print(*limits(connection.cursor()), connection.connection.answer_seconds)
            print(*limits(connection.cursor()))

        show()
        call_command("migrate", verbosity=0)
        show()
    """
    outside = "0 0 0" if route else "30s 12s 10s"
    assert site.python(script, **route).splitlines() == ["30s 12s 10s 32", outside, "0 0 0 None", "0 0 0"]


def test_export_and_import_work_through_a_pooler(site, pooled):
    name = unique("pooled")
    ok(site.api().post("tenants/", json=person(name)))
    exported = site.application.manage("export", env=pooled).stdout
    site.application.manage("import", "-", input=exported.replace(f"lastName: {name}", "lastName: Pooled"), env=pooled)
    assert ok(site.api().get(f"tenants/{name}/"))["lastName"] == "Pooled"


# A server that stalls or stops


@contextmanager
def frozen(site):
    """Each of PostgreSQL's processes is the leader of a group of its own."""
    backends = site.sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
    site.postgres.process.freeze()
    try:
        signal_each(backends, signal.SIGSTOP)
        yield
    finally:
        signal_each(backends, signal.SIGCONT)
        site.postgres.process.thaw()
        wait_until(lambda: site.page("ada", "/readyz").ok)


def signal_each(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def test_with_the_server_frozen_the_portal_lives_and_every_request_gets_a_503(site):
    with frozen(site):
        reloads = [site.threads.submit(site.page, "ada", "/") for _ in range(32)]
        assert site.page("ada", "/healthz").status_code == 200
        assert site.page("ada", "/readyz").status_code == 503
        assert site.api("ada").get("me/").json()["code"] == "unavailable"
        for answer in (reload.result() for reload in reloads):
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
            assert "The portal is busy" in answer.text
    ok(site.page("ada", "/"))


def test_behind_a_pooler_that_still_answers_only_one_thread_waits_for_a_frozen_server(site, pooled):
    script = """
        import os, time
        from concurrent.futures import ThreadPoolExecutor
        from django.db import OperationalError, connection

        waited = []

        def ask_until_someone_has_waited(_):
            while not waited:
                try:
                    connection.ensure_connection()
                except OperationalError as error:
                    if "did not answer within" in str(error):
                        waited.append(error)
                    time.sleep(0.05)

        connection.ensure_connection()
        connection.close()
        print("connected")
        while not os.path.exists("frozen"):
            time.sleep(0.1)
        ask_until_someone_has_waited(0)
        waited.clear()
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(ask_until_someone_has_waited, range(6)))
        print("waited:", len(waited))
    """
    with site.running(script, **pooled) as asker:
        wait_until(lambda: "connected" in asker.output())
        with frozen(site):
            (site.state.root / "frozen").touch()
            waited = wait_until(lambda: re.search(r"waited: (\d)", asker.output()))
    assert int(waited[1]) <= 2  # the next may begin just as the first gives up


def test_a_change_ends_when_the_server_freezes_in_the_middle_of_it(site):
    script = """
        import os, signal
        from django.db import OperationalError, connection
        from core.transactions import writing

        connection.ensure_connection()
        backend = connection.connection.info.backend_pid
        try:
            with writing(), writing():
                os.kill(backend, signal.SIGSTOP)
                connection.cursor().execute("SELECT 1")
        except OperationalError as error:
            print(error)
        finally:
            os.kill(backend, signal.SIGCONT)
        with writing():
            print("again")
    """
    output = site.python(script, PORTAL_STALL_SECONDS="2", PORTAL_QUERY_SECONDS="5")
    assert output.splitlines() == ["PostgreSQL did not answer within 7 s.", "again"]


def test_a_form_that_meets_a_stopped_server_can_be_sent_again(site, page):
    key, name = make_key(), 'My <b>"laptop"</b>'
    page.context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in site.cookies("cleo").items()])
    page.goto(f"{site.url}/keys/")
    page.locator("[name=key]").fill(key)
    page.locator("input[name=name]").fill(name)
    site.postgres.process.stop()
    try:
        with page.expect_navigation() as answer:
            page.locator("input[name=name]").press("Enter")
        assert answer.value.status == 503
    finally:
        site.postgres.process.start()
    with page.expect_navigation():
        page.get_by_role("button", name="Send again").click()
    assert [one["name"] for one in ok(site.api("cleo").get("tenants/cleo/keys/"))["results"]] == [name]


# What only PostgreSQL refuses


def test_a_nul_is_refused_wherever_it_is(site):
    name = course(site, ada="manager")
    assert site.page("ada", "/workspaces/%00/members/").status_code == 404
    assert site.page("ada", f"/workspaces/{name}/members/?q=%00").status_code == 200
    assert site.page("ada", f"/workspaces/{name}/members/blocked/lift/", {"name": "\0"}).status_code < 500
    assert site.api("ada").get("workspaces/%00/members/").status_code == 404
    with Api(site.url, "") as anyone:
        assert anyone.get("/sign-in/", headers={"Cookie": r'sessionid="abcdefgh\000"'}).status_code == 200
