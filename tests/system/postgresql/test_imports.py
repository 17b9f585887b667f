"""Edits beside an import."""

from contextlib import contextmanager
from functools import partial

import pytest

from core.transactions import EDIT_LOCK, IMPORT_LOCK
from tests.factories import make_key, quota, unique
from tests.servers.waiting import wait_until
from tests.system.postgresql.courses import BLOCKER, actions, course, import_roster, line, ok, person, roles, statuses

pytestmark = pytest.mark.xdist_group("database")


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
