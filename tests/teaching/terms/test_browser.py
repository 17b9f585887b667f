"""The end of a term on the whole system: a real browser, Keycloak, workers and cluster."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.accessibility import assert_accessible
from tests.browser import sign_in
from tests.factories import quota, unique
from tests.mail import delivered
from tests.teaching.requests.test_browser import cpu_limit, press


def add_tenant(portal, name, **fields):
    account = portal.realm.create_user(name)
    profile = {"firstName": account.first_name, "lastName": account.last_name, "email": account.email}
    answer = portal.api.post("tenants/", json={"name": name, **profile, **fields})
    assert answer.ok, answer.text
    return account


def test_a_course_ends_is_restored_is_archived_and_starts_afresh(portal, page, wait_until):
    course, teacher, student = unique("acoustics"), unique("lecturer"), unique("listener")
    assert portal.api.post("workspaces/", json={"name": course, "prettyName": "Acoustics", "quota": quota("3")}).ok
    add_tenant(portal, teacher, workspaces=[{"name": course, "role": "manager"}])
    account = add_tenant(portal, student, workspaces=[{"name": course, "role": "user"}])

    def enrolled(expected):
        has_role = f"workspace-{course}:user" in portal.realm.roles_of(account.sub)
        return (cpu_limit(portal, student), has_role) == (("3", True) if expected else ("0", False))

    wait_until(lambda: enrolled(True))
    sign_in(page, portal, teacher)
    page.goto(f"{portal.url}/workspaces/{course}/term/")
    page.get_by_label("Last day").fill(str(date.today() + timedelta(days=10)))
    press(page, "Save end date")
    expect(page.get_by_role("heading", name="Ends on")).to_be_visible()
    assert_accessible(page)
    assert "3 cores" in wait_until(lambda: delivered(portal, student, "Acoustics ends in"))[0]

    assert portal.api.patch(f"workspaces/{course}/", json={"endsAt": str(date.today() - timedelta(days=1))}).ok
    wait_until(lambda: enrolled(False))
    wait_until(lambda: delivered(portal, teacher, "Acoustics has ended"))
    page.reload()
    assert_accessible(page)
    press(page, "Restore")
    wait_until(lambda: enrolled(True))

    page.get_by_role("link", name="Archive now").click()
    expect(page.get_by_text("2 people lose the rights")).to_be_visible()
    assert_accessible(page)
    press(page, "Archive")
    wait_until(lambda: enrolled(False) and cpu_limit(portal, teacher) == "0")

    page.get_by_role("link", name="Start a new term").click()
    expect(page.get_by_text(student)).to_be_visible()
    assert_accessible(page)
    press(page, "Remove 1 and start")
    expect(page.get_by_text("The new term has started")).to_be_visible()
    wait_until(lambda: cpu_limit(portal, teacher) == "3")
    assert [member["name"] for member in portal.api.get(f"workspaces/{course}/members/").json()["results"]] == [teacher]
    assert enrolled(False) and len(delivered(portal, student, "Acoustics ends in")) == 1


def test_an_admin_deletes_the_ticked_leavers_who_are_then_told(portal, page, wait_until):
    gone, spared = unique("graduate"), unique("emeritus")
    for name in (gone, spared):
        add_tenant(portal, name, lastLogin="1999-06-01T00:00:00Z")
    wait_until(lambda: cpu_limit(portal, gone))
    sign_in(page, portal, "admin")
    page.locator(".menu summary").click()
    page.get_by_role("link", name="Clean up").click()
    page.get_by_label("Days since").fill("9000")  # which no other test's people reach
    press(page, "Preview")
    expect(page.get_by_role("heading", name="2 tenants have left")).to_be_visible()
    page.get_by_label(spared).uncheck()
    assert_accessible(page)
    press(page, "Delete the ticked tenants")
    expect(page.get_by_text("1 tenant was deleted")).to_be_visible()

    assert f"tenant-{gone}" in wait_until(lambda: delivered(portal, gone, "will be destroyed in"))[0]
    assert "deletionTimestamp" not in portal.cluster.get(f"/api/v1/namespaces/tenant-{gone}")["metadata"]
    assert [portal.api.get(f"tenants/{name}/").status_code for name in (gone, spared)] == [404, 200]
