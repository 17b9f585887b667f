"""The pages with their scripts, against the real API server. No pod runs there."""

from playwright.sync_api import expect

from core.kube import kinds
from tests.accessibility import assert_accessible
from tests.servers.waiting import wait_until
from tests.tenants.workloads.people import signed_in
from tests.tenants.workloads.test_cluster import CLAIM, WEB, cannot_pull, pods
from workspaces.models import Workspace

SERVICE = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: wbe}, ports: [{port: 80}]}}"


def test_a_student_pastes_yaml_learns_why_it_is_stuck_and_lets_the_teacher_look(live_server, lab, lesson, new_page):
    def browser_of(account):
        page, cookies = new_page(), signed_in(account).cookies
        page.context.add_cookies(
            [{"name": key, "value": cookies[key].value, "url": live_server.url} for key in cookies]
        )
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(live_server.url)
        page.get_by_role("link", name="My workloads", exact=True).click()
        return page

    errors = []
    page = browser_of(lesson.student)
    page.get_by_role("link", name="Paste YAML").click()
    page.get_by_label("YAML").fill(f"{WEB}          comand: [sh]\n---{CLAIM}")
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#outcomes")).to_contain_text("There is no field")
    assert_accessible(page)
    page.get_by_label("YAML").fill(f"{WEB}---{CLAIM}---\n{SERVICE}")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#deployments-web")).to_contain_text("Starting")

    stuck = wait_until(lambda: pods(lab, lesson.home)[1])
    cannot_pull(lab, stuck)
    expect(page.locator("#programs")).to_contain_text("The image ngnix<b> cannot be downloaded")
    expect(page.locator("#live-status")).to_have_text("1 pod is stuck")
    assert_accessible(page)

    lab.look()  # as the watcher notes the quota's count
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#personal")).to_contain_text("1 pod is stuck")
    expect(page.locator("#personal .badge")).to_be_hidden()
    assert_accessible(page)
    page.locator(".stuck-pods").evaluate("notice => notice.dataset.seen = 'before'")
    Workspace.objects.update(pretty_name="Renamed")
    page.locator(".live").dispatch_event("wake")
    expect(page.locator("#my-workspaces")).to_contain_text("Renamed")
    expect(page.locator(".stuck-pods")).to_have_attribute("data-seen", "before")  # it stayed, and did not flicker

    page.get_by_role("link", name="See your workloads").click()
    page.get_by_role("link", name="Share with staff").click()
    page.get_by_role("button", name="Share", exact=True).click()
    expect(page.locator("#shares")).to_contain_text("They may look until")
    lab.settle()

    teachers = browser_of(lesson.teacher)
    teachers.locator("#shared").get_by_role("link").click()
    expect(teachers.locator(f"#pods-{kinds.name_of(stuck)}")).to_contain_text("cannot be downloaded")
    expect(teachers.locator("#programs").get_by_role("button")).to_have_count(0)

    page.get_by_role("button", name="End sharing").click()
    expect(page.locator("#visits")).to_contain_text(lesson.teacher.username)
    assert_accessible(page)
    expect(teachers.get_by_role("heading", level=1)).to_have_text("My workloads")
    assert not errors
