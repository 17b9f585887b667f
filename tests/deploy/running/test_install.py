"""A first installation as docs/operators/install.md has it: the built image, in the chart's pods, on a real node."""

import http.client
import select
from contextlib import closing

import pytest
from playwright.sync_api import expect

from portal.local.node.image import IMAGE
from tests.browser import sign_in
from tests.deploy.running.site import PATIENCE
from tests.factories import quota
from tests.servers import images
from tests.servers.waiting import wait_until

pytestmark = pytest.mark.xdist_group("node")  # the larger a group, the earlier it starts


@pytest.fixture(scope="module")
def site(start_site, releases):
    today, _ = releases
    with start_site(today) as site:
        site.values["streams"] = {"replicas": 1}
        site.set_up_realm(today)
        site.install(today)
        yield site


def test_helm_test_and_the_doctor_find_nothing_wrong(site):
    wait_until(lambda: {line.split()[0] for line in site.command("doctor").splitlines()} == {"ok"}, PATIENCE)
    report = site.helm("test", "tenant-portal", "--logs")
    assert "ok       Keycloak sync:" in report and "ok       Web:" in report


def test_a_student_signs_in_through_the_ingress_joins_a_course_and_runs_a_pod(site, new_page, tmp_path):
    course = {"name": "optics", "prettyName": "Optics", "autoEnroll": "immediate", "quota": quota()}
    site.api().post(f"{site.url}/api/v1/workspaces/", json=course, timeout=60).raise_for_status()
    site.realm.create_user("ada")
    page, faults = new_page(ignore_https_errors=True), []
    page.on(
        "response", lambda answer: answer.status >= 400 and answer.url.startswith(site.url) and faults.append(answer)
    )
    page.on("pageerror", lambda error: faults.append(error))

    sign_in(page, site, "ada")
    assert page.evaluate("[...document.styleSheets].filter(sheet => sheet.href).map(sheet => sheet.cssRules.length)")[0]
    page.get_by_role("link", name="Find your course").click()
    page.get_by_role("button", name="Join Optics").click()
    expect(page.locator("#own")).to_contain_text("Optics")
    page.goto(site.url)
    expect(page.locator("#personal .badge")).to_have_text("Ready")
    page.goto(f"{site.url}/connect/")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download kubeconfig").click()
    download.value.save_as(tmp_path / "kubeconfig")

    def kubectl(*args):
        return images.run(
            site.cluster.kubectl_path, *args, env={"HOME": tmp_path, "KUBECONFIG": tmp_path / "kubeconfig"}
        )

    wait_until(lambda: kubectl("run", "hello", f"--image={IMAGE}", "--", "sh", "-c", "hostname; sleep 1d"), PATIENCE)
    wait_until(lambda: kubectl("logs", "hello") == "hello\n", PATIENCE)
    page.goto(site.url)
    expect(page.locator("#personal")).to_contain_text("0.5 of 2 cores")

    page.goto(f"{site.url}/workloads/tenant-ada/pods/hello/terminal/")
    expect(page.locator(".stream")).to_have_attribute("data-state", "open")
    page.keyboard.type("echo $(hostname)-$((6 * 7))\n")
    expect(page.locator(".xterm-rows")).to_contain_text("hello-42")
    with page.expect_download() as download:
        page.evaluate("location = '../log/download/'")
    assert download.value.path().read_text() == "hello\n"
    assert faults == []


def test_a_web_pod_leaves_it_to_the_proxy_to_close_an_idle_connection(site):
    with closing(http.client.HTTPConnection(site.pods("web")[0]["status"]["podIP"], 8000)) as connection:
        connection.sock = site.socket_on_node()
        connection.sock.settimeout(60)
        connection.sock.connect((connection.host, connection.port))
        for idle_seconds in (5, 0):  # gunicorn's own limit is 2
            connection.request("GET", "/healthz")
            assert connection.getresponse().read() == b"ok\n"
            assert select.select([connection.sock], [], [], idle_seconds)[0] == []


def test_the_image_cannot_be_written_to_and_holds_nothing_of_the_build(site):
    script = "id -u; grep ' / ' /proc/mounts | cut -d' ' -f4 | cut -d, -f1; ls -d /source; pip config list"
    assert site.kubectl("exec", "deploy/tenant-portal-web", "--", "sh", "-c", script).split() == ["10001", "ro"]


def test_no_process_has_restarted_or_logged_an_error(site):
    assert site.restarts() == {}
    assert site.errors() == []


def test_helm_test_fails_and_names_the_cause_when_redis_is_down(site):
    site.redis.process.kill()
    with pytest.raises(AssertionError, match="tenant-portal-test failed"):
        site.helm("test", "tenant-portal")
    assert "FAILED   Redis:" in site.kubectl("logs", "tenant-portal-test")
