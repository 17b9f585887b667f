"""Retakes the pictures of apps from the demo data. Not part of the suite: run `make screenshots`."""

from playwright.sync_api import expect

from tests.addons.apps.node import jupyterlab
from tests.browser import sign_in
from tests.factories import make_key
from tests.screenshots import IMAGES


def test_retake_the_pictures_of_apps(node_site, new_page):
    for course in ("cloud-computing", "linux-basics"):
        node_site.api.put(f"workspaces/{course}/members/student/", json={"role": "user"}).raise_for_status()
    node_site.api.post("tenants/student/keys/", json={"key": make_key("My laptop")}).raise_for_status()
    page = new_page(viewport={"width": 1120, "height": 560})
    sign_in(page, node_site, "student")
    page.get_by_role("button", name="Start JupyterLab").click()
    page.wait_for_url("**/lab**", timeout=180_000)
    page.goto(page.url.partition("/lab")[0] + "/lab?reset")
    jupyterlab.wait_for_launcher(page)
    jupyterlab.new_notebook(page)
    jupyterlab.run_cell(page, "sum(n * n for n in range(1, 11))", "385")
    page.add_style_tag(content=".Toastify { display: none }")
    page.screenshot(path=IMAGES / "notebook.png")

    page.goto(f"{node_site.url}/apps/")
    expect(page.get_by_role("link", name="Open JupyterLab")).to_be_visible()
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / "apps.png", full_page=True)
