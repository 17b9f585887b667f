from playwright.sync_api import expect

from tests.accessibility import assert_accessible
from tests.addons.classifiers.bench import Bench
from tests.factories import make_person, make_workspace, unique


def test_an_admin_adds_a_classifier_and_a_workspace_learns_what_it_lacks(lab, live_server, client, page):
    course = make_workspace(unique("course"))
    client.force_login(make_person(unique("root"), is_admin=True))
    page.context.add_cookies(
        [{"name": name, "value": one.value, "url": live_server.url} for name, one in client.cookies.items()]
    )
    with Bench(lab):
        page.goto(f"{live_server.url}/classifiers/")
        page.get_by_role("button", name="Add GPUs").click()
        expect(page.get_by_text("Checking", exact=True)).to_be_visible()
        lab.settle()
        expect(page.get_by_text("No node offers a GPU.")).to_be_visible()
        assert_accessible(page)

        page.get_by_role("link", name="New classifier").click()
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("status")).to_contain_text("no Node with the labels disktype=ssd")
        assert_accessible(page)

        page.goto(f"{live_server.url}/workspaces/{course.name}/requirements/")
        page.get_by_label("GPUs").check()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("GPUs: No node offers a GPU.")).to_be_visible()
        assert_accessible(page)
