"""A newcomer's first visit, through Keycloak, a real worker and a real API server."""

import json
import sys

from playwright.sync_api import expect

from core import quantity
from tests.accessibility import assert_accessible
from tests.factories import make_key

# In kubelogin's place: it takes the same arguments, and signs in with a password where kubelogin opens a browser.
PLUGIN = """#!{python}
import base64, json, ssl, sys, urllib.parse, urllib.request
assert sys.argv[1] == "get-token"
flags = dict(argument[2:].split("=", 1) for argument in sys.argv[2:])
trust = ssl.create_default_context(cadata=base64.b64decode(flags["certificate-authority-data"]).decode())
form = dict(grant_type="password", client_id=flags["oidc-client-id"], scope="openid")
form["username"] = form["password"] = "{name}"
url = flags["oidc-issuer-url"] + "/protocol/openid-connect/token"
token = json.load(urllib.request.urlopen(url, urllib.parse.urlencode(form).encode(), context=trust))["id_token"]
print(json.dumps(dict(apiVersion="client.authentication.k8s.io/v1", kind="ExecCredential", status=dict(token=token))))
"""


def test_from_first_sign_in_to_a_working_kubectl(
    portal, page, course, newcomer, download_kubectl, wait_until, tmp_path
):
    courses = course(cpu="2", memory="4Gi", instances=1), course(cpu="3", memory="2Gi", instances=2)
    name, key = newcomer(page), make_key("my old laptop")
    expect(page.get_by_text("0 of 3 done")).to_be_visible()

    page.get_by_role("link", name="Find your course").click()
    for title in courses:
        page.get_by_role("searchbox").fill(title)
        expect(page.locator("#found .course")).to_have_count(1)
        page.get_by_role("button", name=f"Join {title}").click()
        expect(page.locator("#own")).to_contain_text(title)
    assert_accessible(page)

    page.get_by_role("link", name="Next: Work in the browser").click()
    expect(page.locator("#programs")).to_contain_text("Nothing runs here yet")
    assert_accessible(page)

    page.get_by_role("link", name="SSH keys").click()
    page.get_by_label("Public key").fill(key)
    page.get_by_role("button", name="Add key").click()
    expect(page.locator("#keys")).to_contain_text("SHA256:")
    assert_accessible(page)

    page.get_by_role("link", name="Connect", exact=True).click()
    assert_accessible(page)
    kubectl = download_kubectl(page)

    page.get_by_role("link", name="Sandbox", exact=True).click()
    page.get_by_role("button", name="Switch on").click()
    expect(page.locator("#sandbox")).to_contain_text("0 of 4 cores")
    assert_accessible(page)

    def tenant_is_ready():
        tenant = json.loads(portal.cluster.kubectl("get", "tenant", name, "-o=json").stdout)
        return tenant["status"]["ready"] and tenant["status"]["sandboxNamespace"]["created"] and tenant

    assert wait_until(tenant_is_ready)["spec"]["publicKeys"] == [key]
    assert portal.cluster.kubectl("get", "namespace", f"tenant-{name}", f"sandbox-{name}").stdout.count("Active") == 2
    quotas = json.loads(portal.cluster.kubectl("get", "quota", f"-n=tenant-{name}", "-o=json").stdout)
    hard = quotas["items"][0]["spec"]["hard"]
    assert (hard["limits.cpu"], hard["count/instances.crownlabs.polito.it"]) == ("5", "3")
    assert quantity.same(hard["limits.memory"], "6Gi")

    plugin = tmp_path / "kubectl-oidc_login"
    plugin.write_text(PLUGIN.format(python=sys.executable, name=name))
    plugin.chmod(0o700)
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#first-steps")).to_have_count(0)
    wait_until(lambda: "pod/hello created" in kubectl("run hello --image=nginx"))
    expect(page.locator("#personal")).to_contain_text("0.1 of 5 cores")
    assert kubectl(f"--context=sandbox-{name} auth can-i create pods") == "yes"

    page.get_by_text("Account:").click(force=True)
    page.get_by_role("link", name="My activity").click()
    expect(page.locator("#events")).to_contain_text(f"Joined {courses[0]}")
    assert_accessible(page)


def test_with_the_worker_stopped_the_page_says_being_prepared_and_turns_ready_by_itself(portal, page, newcomer):
    worker = portal.processes["worker-1"]
    worker.stop()
    try:
        name = newcomer(page)
        expect(page.locator("#personal")).to_contain_text("Being prepared")
        assert_accessible(page)
        page.get_by_role("link", name="Add a key").focus()
    finally:
        worker.start()
    expect(page.locator("#personal .badge")).to_have_text("Ready")
    expect(page.locator("#live-status")).to_have_text(f"tenant-{name}: Ready")
    expect(page.get_by_role("link", name="Add a key")).to_be_focused()
