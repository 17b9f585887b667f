"""Requests on the whole system: a real browser, Keycloak, workers and cluster."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.accessibility import assert_accessible
from tests.browser import sign_in
from tests.factories import unique
from tests.mail import delivered


def cpu_limit(portal, name):
    return portal.cluster.get(f"/api/v1/namespaces/tenant-{name}/resourcequotas")["items"][0]["spec"]["hard"][
        "limits.cpu"
    ]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start_asking(page, portal, link):
    page.goto(f"{portal.url}/requests/")
    page.get_by_role("link", name=link).click()


def send(page):
    assert_accessible(page)
    press(page, "Send request")
    expect(page.get_by_text("Your request is with the admins")).to_be_visible()
    return page.url


def test_a_new_teacher_gets_a_workspace_and_then_asks_for_more(portal, new_page, wait_until):
    name, course = unique("lecturer"), unique("optics")
    portal.realm.create_user(name)
    teacher, admin = new_page(), new_page()
    sign_in(teacher, portal, name)
    sign_in(admin, portal, "admin")

    start_asking(teacher, portal, "A new workspace")
    teacher.get_by_label("Course title").fill(course.title())
    teacher.get_by_label("Expected number").fill("120")
    teacher.get_by_label("What is it for?").fill("Second-year lab.\nEach student runs one simulation.")
    url = send(teacher)
    assert_accessible(teacher)
    wait_until(lambda: any(url in mail for mail in delivered(portal, "admin", "for an admin")))

    admin.goto(f"{portal.url}/requests/")
    assert_accessible(admin)
    admin.get_by_role("link", name=f"New workspace: {course.title()}").click()
    admin.get_by_label("CPU").fill("1")
    admin.get_by_label("CPU").press("Enter")
    expect(admin.locator("#effect")).to_contain_text("121 cores")
    assert_accessible(admin)
    press(admin, "Approve")
    wait_until(lambda: cpu_limit(portal, name) == "1")
    [mail] = wait_until(lambda: delivered(portal, name, "Approved with changes"))
    assert f"{portal.url}/workspaces/{course}/" in mail

    start_asking(teacher, portal, f"More quota in {course.title()}")
    teacher.get_by_label("CPU").fill("30")
    teacher.get_by_label("Why is it needed?").fill("Ray tracing")
    admin.goto(send(teacher))
    expect(admin.locator("#effect")).to_contain_text("above the caps")
    press(admin, "Decline")
    expect(admin.get_by_text("Say why you decline")).to_be_visible()
    admin.get_by_label("Your answer").fill("The cluster is full until March.")
    press(admin, "Decline")
    assert "full until March" in wait_until(lambda: delivered(portal, name, "Declined"))[0]
    teacher.reload()
    expect(teacher.get_by_text("The cluster is full until March.")).to_be_visible()
    assert_accessible(teacher)
    assert cpu_limit(portal, name) == "1"


def test_a_student_withdraws_asks_again_and_gets_a_personal_quota_that_lapses(portal, page, wait_until):
    name = unique("thesis")
    portal.realm.create_user(name)
    sign_in(page, portal, name)
    for cpu in ("60", "6"):
        start_asking(page, portal, "A personal quota")
        page.get_by_label("CPU").fill(cpu)
        page.get_by_label("Memory").fill("12Gi")
        page.get_by_label("Last day").fill(str(date.today() + timedelta(days=10)))
        page.get_by_label("Why do you need it?").fill("My thesis")
        url = send(page)
        if cpu == "60":
            press(page, "Withdraw")
            expect(page.get_by_text("The request is withdrawn")).to_be_visible()
            assert_accessible(page)

    assert portal.api.post(f"requests/{url.split('/')[-2]}/approve/").ok
    wait_until(lambda: cpu_limit(portal, name) == "6")
    assert "6 cores, 12 GiB" in wait_until(lambda: delivered(portal, name, "Your personal quota ends in"))[0]
    assert portal.api.patch(f"tenants/{name}/", json={"quotaExpiresAt": "2020-01-01T00:00:00Z"}).ok
    wait_until(lambda: cpu_limit(portal, name) == "0")
