"""From registering to a dropped student: in a browser, with the whole portal, real Keycloak and `lti1p3platform`."""

from playwright.sync_api import expect

from tests.accessibility import assert_accessible
from tests.addons.lms.platform import ASSISTANT, INSTRUCTOR, TITLE, DemoPlatform, member
from tests.browser import sign_in, submit_credentials
from tests.factories import quota, unique
from tests.servers.lab import may
from tests.servers.waiting import wait_until


def open_from_course(page, platform, username):
    """The platform is another site, and shows the tool in a frame."""
    page.goto(platform.framing(platform.login_url(username)))
    leave = page.frame_locator("iframe").get_by_role("link", name="Open the lab")
    expect(leave).to_be_visible()
    cookies = page.context.cookies()
    with page.context.expect_page() as opened:
        leave.click()
    tab = opened.value
    if not cookies:
        tab.get_by_role("link", name="Sign in").click()
        submit_credentials(tab, username)
    return tab


def test_a_course_is_linked_in_the_platform_and_its_roster_keeps_itself(portal, new_page):
    name, boss, prof, ada, tom = map(unique, ("lms-course", "lms-boss", "lms-prof", "lms-ada", "lms-tom"))
    for username in (boss, prof, ada, tom):
        portal.realm.create_user(username, admin=username == boss)
    workspace = f"workspaces/{name}/"
    assert portal.api.post("workspaces/", json={"name": name, "prettyName": "Demo lab", "quota": quota()}).ok
    assert portal.api.post(f"{workspace}invitations/", json={"people": [prof], "manager": True}).ok

    def roles():
        return {
            one["name"]: (one["role"], one["assistant"])
            for one in portal.api.get(f"{workspace}members/").json()["results"]
        }

    with DemoPlatform(portal.url, "127.0.0.2") as platform:
        admin = new_page()
        sign_in(admin, portal, boss)
        admin.goto(f"{portal.url}/lms/")
        admin.get_by_label("Name", exact=True).fill("Demo LMS")
        admin.get_by_label("Hosts").fill(platform.host)
        admin.get_by_role("button", name="Make a link").click()
        link = admin.locator("#new-link code").inner_text()
        assert_accessible(admin)
        theirs = new_page()
        theirs.goto(platform.framing(platform.registering(link)))
        theirs.evaluate("addEventListener('message', ({data}) => document.title = data.subject)")
        for button in ("Register", "Close"):
            theirs.frame_locator("iframe").get_by_role("button", name=button).click()
        expect(theirs).to_have_title("org.imsglobal.lti.close")

        platform.members = [member(prof, INSTRUCTOR), member(tom, ASSISTANT, INSTRUCTOR)]
        teacher = open_from_course(new_page(), platform, prof)
        expect(teacher.get_by_role("heading", name=TITLE)).to_be_visible()
        teacher.get_by_role("button", name="Link and preview").click()
        expect(teacher.get_by_text("1 becomes an assistant.")).to_be_visible()
        assert_accessible(teacher)
        teacher.get_by_role("button", name="Start syncing").click()
        wait_until(lambda: roles() == {prof: ("manager", False), tom: ("user", True)})

        platform.members.append(member(ada))
        course_page = new_page()
        for _ in range(2):  # the second time she is signed in, and stays so
            student = open_from_course(course_page, platform, ada)
            expect(student).to_have_url(f"{portal.url}/{workspace}")
            expect(student.get_by_text("You are in this workspace.")).to_be_visible()
        wait_until(lambda: may(portal.cluster, ada, "create", "pods", f"tenant-{ada}"))

        # A change to the platform makes its courses due, so this is the sync that the clock starts.
        assert portal.api.post("lms/rotate-key/").ok
        platform.members[-1]["status"] = "Inactive"
        assert portal.api.patch("lms/platforms/Demo LMS/", json={"usernameClaim": "ext_user_username"}).ok
        wait_until(lambda: ada not in roles())
        teacher.goto(f"{portal.url}/{workspace}members/")
        expect(teacher.locator("#lms-status")).to_contain_text("1 removed")
        assert_accessible(teacher)
        assert "ok       Platform Demo LMS" in portal.manage("doctor", check=False).stdout
        assert portal.api.delete("lms/platforms/Demo LMS/").ok
