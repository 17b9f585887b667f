"""From the empty tab to the board, in a browser, against a real API server."""

from playwright.sync_api import expect

from core.kube import kinds
from teaching.assignments.models import Team
from tests.accessibility import assert_accessible
from tests.course import Course
from tests.factories import unique
from tests.servers.lab import pod
from tests.tenants.workloads.people import let_in, signed_in
from tests.tenants.workloads.test_cluster import cannot_pull


def test_a_team_project_from_the_form_to_the_board(lab, live_server, new_page, settings, wait_until):
    course = Course.make(unique("shop"))
    ada, bob, cy = (course.join(unique(name)) for name in ("ada", "bob", "cy"))
    helper = course.join(unique("helper"), "assistant")
    tab = f"/workspaces/{course.workspace.name}/assignments/"

    def browse(account, path):
        page, name = new_page(), settings.SESSION_COOKIE_NAME
        page.context.add_cookies(
            [{"name": name, "value": signed_in(account).cookies[name].value, "url": live_server.url}]
        )
        page.goto(live_server.url + path)
        return page

    def may_write(account, team):
        return lab.may(settings.PORTAL_USERNAME_PREFIX + account.username, "create", "pods", team.namespace.name)

    teacher = browse(course.teacher, tab)
    teacher.get_by_role("link", name="New assignment").click()
    teacher.get_by_label("Title").fill("Web shop")
    teacher.get_by_label("CPU", exact=True).first.fill("20")
    expect(teacher.locator("#fit")).to_contain_text("60 cores of 32 cores")
    teacher.get_by_label("Teams that I make").check()
    teacher.get_by_label("CPU", exact=True).first.fill("2")
    expect(teacher.locator("#fit")).to_contain_text("1 team with 2 cores")
    assert_accessible(teacher)
    teacher.get_by_role("button", name="Create the assignment").click()

    def put(title, *accounts):
        for account in accounts:
            teacher.get_by_label(f"Tick {account.username}").check()
        teacher.get_by_label("A team, or a new name").fill(title)
        with teacher.expect_navigation():
            teacher.get_by_role("button", name="Put in this team").click()

    put("Owls", ada, bob)
    put("Bats", cy)
    let_in(lab, helper, ada)
    owls, bats = Team.objects.all()
    wait_until(lambda: may_write(bob, owls) and not may_write(bob, bats))
    work_is_there = lab.leave_work(owls.namespace.name)
    put("Bats", bob)
    lab.settle()
    wait_until(lambda: may_write(bob, bats) and not may_write(bob, owls))
    assert work_is_there()

    cannot_pull(lab, wait_until(lambda: lab.cluster.post(kinds.POD.path(namespace=owls.namespace.name), pod("web"))))
    board = browse(helper, f"{tab}web-shop/board/")
    row = board.get_by_role("row").filter(has_text="Owls")
    expect(row).to_contain_text("1 stuck")
    expect(row).to_contain_text("cannot be downloaded")
    expect(board.get_by_role("row").filter(has_text="Bats")).to_contain_text("None")
    assert_accessible(board)
    row.get_by_role("link", name="Workloads and logs").click()
    expect(board.locator("main")).to_contain_text("cannot be downloaded")

    student = browse(ada, "/")
    student.get_by_role("link", name="Web shop").click()
    expect(student.locator("#visits")).to_contain_text(f"({helper.username})")
    assert_accessible(student)
    for page in (teacher, board, student):
        page.close()  # or their polls would outlast the test's database
