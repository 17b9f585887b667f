"""Using JupyterLab in a browser."""

from playwright.sync_api import expect

from tests.addons.apps.node.site import PATIENCE


def wait_for_launcher(page):
    crashed = page.locator(".alert", has_text="keeps crashing")
    expect(page.locator(".jp-LauncherCard").or_(crashed).first).to_be_visible(timeout=PATIENCE * 1000)
    expect(crashed).to_have_count(0, timeout=1)


def new_notebook(page):
    page.locator(".jp-LauncherCard[data-category=Notebook]").first.click()
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle", timeout=PATIENCE * 1000)


def run_cell(page, code, output):
    """In the last cell."""
    page.locator(".jp-Notebook .cm-content").last.fill(code)
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-OutputArea-output").last).to_contain_text(output)


def save(page):
    """The first time, JupyterLab asks for a name."""
    with page.expect_response(
        lambda answer: answer.request.method == "PUT" and "/api/contents/" in answer.url
    ) as saved:
        page.keyboard.press("Control+s")
        page.locator(".jp-Dialog").get_by_role("button", name="Rename").click()
    assert saved.value.ok
