"""Retakes the pictures of the students' guide from the demo data. Not part of the suite: run `make screenshots`."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser import sign_in
from tests.factories import make_key
from tests.servers.lab import leave_claim
from tests.tenants.workloads.test_cluster import cannot_pull

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def test_retake_the_students_pictures(portal, new_page, wait_until):
    page = new_page(viewport={"width": 1120, "height": 600}, reduced_motion="reduce")

    def shoot(name, path, once=""):
        page.goto(portal.url + path)
        expect(page.locator("main")).to_contain_text(once)
        expect(page.get_by_text("on its way")).to_have_count(0)
        page.mouse.move(0, 0)
        page.screenshot(path=IMAGES / f"{name}.png", full_page=True)

    def press(path, button):
        page.goto(portal.url + path)
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()

    def run(namespace, cpu, memory):
        container = {"name": "web", "image": "nginx", "resources": {"limits": {"cpu": cpu, "memory": memory}}}
        pod = {"metadata": {"name": "web"}, "spec": {"containers": [container]}}
        wait_until(lambda: portal.cluster.post(f"/api/v1/namespaces/{namespace}/pods", pod))

    sign_in(page, portal, "student")
    shoot("first-steps", "/", "Ready")
    for button in ("Join Cloud Computing", "Join Linux Basics", "Ask to join Machine Learning"):
        press("/workspaces/", button)
    portal.api.post("tenants/student/keys/", json={"key": make_key("My laptop")}).raise_for_status()
    press("/sandbox/", "Switch on")
    run("tenant-student", "2500m", "3Gi")
    run("sandbox-student", "500m", "1G")
    shoot("keys", "/keys/?os=windows")
    shoot("connect", "/connect/?os=macos")
    with page.expect_download():
        page.get_by_role("button", name="Download kubeconfig").click()
    shoot("workspaces", "/workspaces/")
    shoot("sandbox", "/sandbox/", "1 of 8 GB")
    shoot("dashboard", "/", "3 of 12 GiB")

    portal.cluster.kubectl("delete", "pod", "web", "-n=tenant-student")
    portal.cluster.kubectl("create", "deployment", "shop", "--image=ngnix:1.27", "-n=tenant-student")
    portal.cluster.kubectl("expose", "deployment", "shop", "--port=80", "-n=tenant-student")
    leave_claim(portal.cluster, "tenant-student")
    cannot_pull(portal, wait_until(lambda: portal.cluster.get("/api/v1/namespaces/tenant-student/pods")["items"][0]))
    shoot("workloads", "/workloads/", "cannot be downloaded")
