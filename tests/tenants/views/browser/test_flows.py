import json

from playwright.sync_api import expect

from tenants.views.pod_errors import CAUSES
from tests.accessibility import assert_accessible
from tests.factories import make_key


def enrol(portal, name, workspace):
    portal.api.put(f"workspaces/{workspace}/members/{name}/", json={"role": "user"}).raise_for_status()


def pod(**container):
    spec = {"containers": [{"name": "main", "image": "nginx", **container}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "try", "labels": {"app": "try"}}, "spec": spec}


def test_a_token_opens_only_ones_own_spaces_until_it_is_revoked(
    portal, page, course, newcomer, download_kubectl, wait_until
):
    name = newcomer(page)
    enrol(portal, name, course())
    page.goto(f"{portal.url}/connect/?os=windows")
    page.get_by_role("link", name="With a token").click()
    kubectl = download_kubectl(page)
    wait_until(lambda: "pod/hello created" in kubectl("run hello --image=nginx"))
    for elsewhere in ("get pods -n tenant-student", "get serviceaccounts -n portal-tokens", "get tenants"):
        assert "Forbidden" in kubectl(elsewhere)

    page.reload()
    expect(page.locator("#cluster-tokens")).to_contain_text("Your newest token works until")
    assert_accessible(page)
    page.get_by_role("link", name="Revoke tokens").click()
    page.get_by_role("button", name="Revoke tokens").click()
    expect(page.get_by_text("Your tokens are revoked")).to_be_visible()
    successor = download_kubectl(page)
    wait_until(lambda: "pod/hello" in successor("get pods -o name"))
    wait_until(lambda: "You must be logged in" in kubectl("get pods"))


def test_the_page_explains_what_the_cluster_really_says(portal, page, course, newcomer, download_kubectl, wait_until):
    name = newcomer(page)
    enrol(portal, name, course(cpu="2"))
    page.goto(f"{portal.url}/connect/?with=token")
    kubectl = download_kubectl(page)
    wait_until(lambda: "created" in kubectl("create -f - --dry-run=server", json.dumps(pod())))
    greedy, nameless = pod(resources={"limits": {"cpu": "8"}}), pod()
    nameless["spec"]["serviceAccountName"] = "nobody"
    refused = [
        greedy,
        pod() | {"spec": pod()["spec"] | {"nodeName": "node-1"}},
        pod(securityContext={"privileged": True}),
        pod(resources={"limits": {"cpu": "0"}}),
        pod(resources={"requests": {"cpu": "1"}, "limits": {"cpu": "500m"}}),
        nameless,
        pod() | {"metadata": {"name": "try", "namespace": "default"}},
    ]
    for manifest, cause in zip(refused, CAUSES, strict=False):
        assert cause.sign in kubectl("create -f -", json.dumps(manifest))

    page.get_by_role("link", name="See what it means").click()
    expect(page.get_by_text("violates PodSecurity")).to_be_visible()
    spec = {
        "selector": {"matchLabels": {"app": "try"}},
        "template": {part: greedy[part] for part in ("metadata", "spec")},
    }
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "big"}, "spec": spec}
    assert "created" in kubectl("create -f -", json.dumps(deployment))
    expect(page.locator("#refusal")).to_contain_text("CPU: it asked for 8 cores, with 2 cores free.")
    assert_accessible(page)


def test_a_reset_empties_the_sandbox_and_switching_off_removes_it(portal, page, course, newcomer, wait_until):
    name = newcomer(page)
    enrol(portal, name, course())
    namespace, badge = f"/api/v1/namespaces/sandbox-{name}", page.locator("#sandbox .badge")
    page.goto(f"{portal.url}/sandbox/")
    page.get_by_role("button", name="Switch on").click()
    expect(page.locator("#sandbox")).to_contain_text("0 of 4 cores")
    held = {"metadata": {"name": "notes", "finalizers": ["example.org/hold"]}}
    wait_until(lambda: portal.cluster.post(f"{namespace}/configmaps", held))

    page.get_by_role("link", name="Reset").click()
    assert_accessible(page)
    page.get_by_role("button", name="Delete and start afresh").click()
    expect(badge).to_have_text("Being reset")
    expect(page.locator("#sandbox")).to_contain_text("example.org/hold", timeout=180_000)
    portal.cluster.patch(f"{namespace}/configmaps/notes", {"metadata": {"finalizers": None}})
    expect(badge).to_have_text("Ready", timeout=180_000)
    assert portal.cluster.get(f"{namespace}/configmaps/notes") is None

    page.get_by_role("link", name="Switch off").click()
    page.get_by_role("button", name="Delete and switch off").click()
    expect(badge).to_have_text("Off", timeout=180_000)
    assert portal.cluster.get(namespace) is None


def test_keys_and_workspaces_work_without_javascript(portal, new_page, course, newcomer):
    page, seminar = new_page(java_script_enabled=False), course("withApproval")
    name = newcomer(page)
    page.get_by_role("link", name="Add a key").click()
    saved = {"name": "id.pub", "mimeType": "text/plain", "buffer": f"{make_key('my PC')}\r\n".encode("utf-16")}
    page.get_by_label("Or upload").set_input_files(saved)
    page.get_by_role("button", name="Add key").click()
    page.get_by_role("link", name="Remove my PC").click()
    page.get_by_role("button", name="Remove key").click()
    expect(page.get_by_text("Removed the key “my PC”")).to_be_visible()

    page.get_by_role("link", name="Workspaces", exact=True).click()
    page.get_by_role("searchbox").fill(seminar)
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#found .course")).to_have_count(1)
    page.get_by_role("button", name=f"Ask to join {seminar}").click()
    expect(page.locator("#own")).to_contain_text("Waiting for approval")
    page.get_by_role("link", name="Withdraw").click()
    page.get_by_role("button", name="Withdraw request").click()
    expect(page.get_by_text("You withdrew")).to_be_visible()
    tenant = portal.api.get(f"tenants/{name}/").json()
    assert tenant["workspaces"] == tenant["publicKeys"] == []


def tab_to(page, target):
    expect(target).to_be_visible()
    for _press in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def test_joining_leaving_and_adding_a_key_work_by_keyboard(page, course, newcomer):
    def press(role, name):
        tab_to(page, page.get_by_role(role, name=name, exact=True))
        with page.expect_navigation():
            page.keyboard.press("Enter")

    title = course()
    newcomer(page)
    press("link", "Find your course")
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.insert_text(title)
    expect(page.locator("#found .course")).to_have_count(1)
    press("button", f"Join {title}")
    press("link", title)
    assert_accessible(page)
    press("link", "Leave")
    press("button", "Leave workspace")
    expect(page.get_by_text(f"You left {title}.")).to_be_visible()

    press("link", "SSH keys")
    tab_to(page, page.get_by_label("Public key"))
    page.keyboard.insert_text("not a key")
    press("button", "Add key")
    expect(page.get_by_label("Public key")).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(make_key("typed"))
    press("button", "Add key")
    expect(page.locator("#keys")).to_contain_text("typed")
