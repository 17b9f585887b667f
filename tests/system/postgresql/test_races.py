"""Two changes at the same moment."""

import re
from functools import partial

import pytest

from tests.factories import make_key, unique
from tests.system.postgresql.courses import actions, course, import_roster, line, ok, person, roles, statuses

pytestmark = pytest.mark.xdist_group("database")
either_first = pytest.mark.parametrize("order", [1, -1])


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
