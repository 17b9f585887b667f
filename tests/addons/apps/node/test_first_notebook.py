"""A first day in the browser, with real JupyterLab and kubectl on a real node. Skipped without root."""

import json
import re
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from core.kube import kinds, metadata
from portal.local.node import image
from portal.local.state import HOST
from tests.accessibility import assert_accessible
from tests.addons.apps.node import jupyterlab
from tests.addons.apps.node.site import COURSE, PATIENCE
from tests.browser import sign_in

APPS = "workspaces/cloud-computing/apps/"


def pods_of(site, namespace):
    return site.cluster.get(kinds.POD.path(namespace=namespace) + f"?labelSelector={metadata.APP}")["items"]


def connects(person, pod, address, port):
    """A failure of `kubectl exec` raises, so it never counts as a closed path."""
    script = f"nc -w 3 {address} {port} -e true; echo $?"
    return {"0": True, "1": False}[person.kubectl("exec", pod, "--", "sh", "-c", script).stdout.strip()]


def type_in_terminal(page, command, answer):
    screen = page.locator(".xterm-rows")
    expect(screen).to_contain_text(re.compile("[$#]"))
    page.locator(".xterm").click()
    page.keyboard.type(f"{command}\n")
    expect(screen).to_contain_text(answer)


def test_a_notebook_is_three_clicks_away_keeps_its_files_and_is_nobody_elses(node_site, new_page, wait_until):
    site, page = node_site, new_page()
    page.set_default_timeout(PATIENCE * 1000)
    sign_in(page, site, "student")
    page.get_by_role("link", name="Find your course").click()
    page.get_by_role("button", name="Join Cloud Computing").click()
    page.get_by_role("button", name="Start JupyterLab").click()
    expect(page.get_by_text("Finding a computer with room")).to_be_visible()

    jupyterlab.wait_for_launcher(page)
    address = page.url
    assert urlsplit(address).netloc.endswith(f".{site.apps_domain}")
    jupyterlab.new_notebook(page)
    jupyterlab.run_cell(page, "import os; print('user', os.getuid(), 'has', 6 * 7)", "user 1000 has 42")
    jupyterlab.save(page)

    [first] = pods_of(site, "tenant-student")
    assert kinds.labels_of(first)[metadata.COURSE] == "cloud-computing"
    page.goto(f"{site.url}/apps/")
    expect(page.get_by_role("link", name="Open JupyterLab")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Stop JupyterLab").click()
    wait_until(lambda: not pods_of(site, "tenant-student"), timeout=PATIENCE)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download files JupyterLab").click()
    with ZipFile(download.value.path()) as archive:
        [name] = [name for name in archive.namelist() if name.rpartition("/")[2] == "Untitled.ipynb"]
        assert "".join(json.loads(archive.read(name))["cells"][0]["outputs"][0]["text"]) == "user 1000 has 42\n"

    page.get_by_role("button", name="Start JupyterLab").click()
    expect(page.locator(".jp-DirListing-content")).to_contain_text("Untitled.ipynb", timeout=PATIENCE * 1000)
    [second] = pods_of(site, "tenant-student")
    assert kinds.uid_of(second) != kinds.uid_of(first)
    terminal = f"/workloads/tenant-student/pods/{kinds.name_of(second)}/terminal/"
    page.goto(site.url + terminal)
    type_in_terminal(page, "grep -o 'has [0-9]*.n' ~/Untitled.ipynb", "has 42")

    [instance] = site.api.get(f"{APPS}jupyterlab/instances/").json()["results"]
    other = site.person(course="cloud-computing")
    home = f"/workloads/tenant-student/volumes/{instance['name']}/download/"
    for path in (urlsplit(instance["url"]).path, f"/apps/{instance['id']}/stop/", terminal, home):
        assert (path, other.get(path).status_code) == (path, 404)
    intruder = other.browse(new_page, "/apps/")
    expect(intruder.get_by_role("button", name="Start JupyterLab")).to_be_visible()
    assert intruder.goto(address).status == 404
    other.run_pod("probe", "httpd -f -p 8888 -h /tmp")
    wait_until(lambda: connects(other, "probe", HOST, 8888))
    assert not connects(other, "probe", second["status"]["podIP"], 8888)
    assert not connects(other, "probe", f"{instance['name']}.tenant-student", 8888)

    site.api.post(f"{APPS}jupyterlab/stop/", json={"tenant": "student"}).raise_for_status()
    wait_until(lambda: not pods_of(site, "tenant-student"), timeout=PATIENCE)


@pytest.fixture
def shell(node_site):
    node_site.api.post(f"workspaces/{COURSE}/apps/", json={"name": "shell", "preset": "kubectl"}).raise_for_status()
    return f"workspaces/{COURSE}/apps/shell/"


def test_the_kubectl_shell_works_in_one_namespace_and_ends_with_the_course(node_site, shell, new_page, wait_until):
    site, ada = node_site, node_site.person()
    page = ada.browse(new_page)
    page.get_by_role("button", name="Start kubectl shell").click()
    page.wait_for_url(re.compile("/terminal/"), timeout=PATIENCE * 1000)
    type_in_terminal(page, "kubectl create configmap made-here", "configmap/made-here created")
    assert site.cluster.get(kinds.CONFIG_MAP.path("made-here", ada.namespace))
    type_in_terminal(page, "kubectl get pods -n tenant-teacher 2>&1 | cut -c 1-30", "Error from server (Forbidden)")

    [pod] = pods_of(site, ada.namespace)
    secret = "/var/run/secrets/kubernetes.io/serviceaccount/token"
    token = ada.kubectl("exec", kinds.name_of(pod), "--", "cat", secret).stdout

    def status():
        return site.cluster.request("GET", kinds.POD.path(namespace=ada.namespace), token=token).status_code

    assert status() == 200
    site.api.delete(f"workspaces/{COURSE}/members/{ada.name}/").raise_for_status()
    wait_until(lambda: status() in (401, 403) and not pods_of(site, ada.namespace), timeout=PATIENCE)
    page.goto(f"{site.url}/apps/")
    expect(page.get_by_role("link", name="Download files kubectl shell")).to_be_visible()


def test_an_image_whose_command_is_a_shell_keeps_running_for_its_terminal(node_site, new_page):
    site, ada = node_site, node_site.person()
    plain = {"name": "plain", "image": image.IMAGE, "port": None, "command": ["sh"]}
    site.api.post(f"workspaces/{COURSE}/apps/", json=plain).raise_for_status()
    page = ada.browse(new_page)
    page.get_by_role("button", name="Start plain").click()
    page.wait_for_url(re.compile("/terminal/"), timeout=PATIENCE * 1000)
    type_in_terminal(page, "echo $((6 * 7))th", "42th")
    [pod] = pods_of(site, ada.namespace)
    assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
    site.api.delete(f"workspaces/{COURSE}/apps/plain/").raise_for_status()
