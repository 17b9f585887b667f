"""The chart, installed by real Helm on a real API server, and its pods' commands run with production's settings.

The tests share one site and follow its life: install, use, upgrade, uninstall.
"""

import copy
import html
import json
import re

import pytest
import yaml

from core.kube import kinds, metadata
from core.kube.manifests import role_ref, user
from portal.local.state import HOST, StackFolder
from portal.local.tls import loopback_session
from tenants.manifests import TENANT
from tests.deploy.site import NAMESPACE, Site
from tests.servers.folders import skip_if_unavailable
from tests.servers.waiting import wait_until
from tests.servers.wheel import assert_styled
from workspaces.crd import definition as workspace_definition
from workspaces.manifests import WORKSPACE

PARTS = {"web": 2, "streams": 2, "worker": 2, "beat": 1, "watcher": 1}


def newer_workspaces():
    """A CRD that is there before us, and has a field that ours lacks."""
    crd = copy.deepcopy(workspace_definition())
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["theirField"] = {"type": "string"}
    return crd


@pytest.fixture(scope="module")
def site(server_folder, keycloak_server, wheel, helm):
    with skip_if_unavailable():
        site = Site(StackFolder(server_folder("site")), keycloak_server, wheel, helm)
    with site:
        site.set_up_realm()
        site.start_servers()
        site.cluster.post(kinds.CRD.path(), newer_workspaces())
        site.install()
        for part in PARTS:
            site.pods.prepare(part).launch()
        wait_until(lambda: site.pods.probes_pass("web") and site.pods.probes_pass("streams"), timeout=300)
        yield site


def test_every_pod_passes_restricted_pod_security_and_holds_no_secret(site):
    wait_until(lambda: {part: len(site.pods.admitted(part)) for part in PARTS} == PARTS)
    pods = json.dumps(site.cluster.get(f"{site.pods.api}/pods"))
    assert [name for name, value in site.secret.items() if value in pods] == []
    assert "PORTAL_KUBECONFIG" not in site.pods.processes["beat"].env


def test_the_cluster_holds_exactly_the_rights_and_policies_that_manifests_prints(site):
    printed = site.wheel.run("manifests", **site.pods.processes["web"].env).stdout
    live = json.loads(site.cluster.kubectl("get", "-o=json", "-f", "-", input=printed).stdout)["items"]

    def rights(item):
        return [item["kind"], *map(item.get, ("rules", "subjects", "roleRef")), item.get("spec", {}).get("validations")]

    assert list(map(rights, live)) == list(map(rights, yaml.safe_load_all(printed)))


def test_a_student_signs_in_through_the_tls_proxy_and_gets_a_namespace_that_kubectl_reaches(site):
    site.realm.create_user("student")
    browser = site.browser()
    form = browser.get(f"{site.url}/oidc/authenticate/", timeout=120)
    action = html.unescape(re.search(r'<form [^>]*action="([^"]+)"', form.text)[1])
    home = browser.post(action, {"username": "student", "password": "student"}, timeout=120)
    assert home.url == f"{site.url}/" and "Lab $(POD_IP)" in home.text
    assert "max-age" in home.headers["Strict-Transport-Security"]
    assert all(cookie.secure for cookie in browser.cookies if cookie.name in ("sessionid", "csrftoken"))
    assert_styled(browser, site.url)

    wait_until(lambda: site.cluster.get(TENANT.path("student"))["status"]["ready"], timeout=180)
    # A password grant stands in for kubelogin's browser.
    site.realm.admin.update_client(site.realm.cluster_client_id, {"directAccessGrantsEnabled": True})
    token = site.realm.k8s_token("student")
    wait_until(lambda: site.cluster.request("GET", "/api/v1/namespaces/tenant-student/pods", token=token).ok)

    leaving = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    left = browser.post(f"{site.url}/sign-out/", leaving, headers={"Origin": site.url}, allow_redirects=False)
    assert left.status_code == 302


def test_plain_http_leads_to_https_but_prometheus_can_scrape_a_pod(site):
    pod = f"http://{HOST}:{site.state.port('web')}"
    with loopback_session() as session:
        assert session.get(pod, allow_redirects=False, timeout=60).headers["Location"].startswith("https://")
        assert session.get(f"{pod}/metrics", allow_redirects=False, timeout=60).status_code == 401
        session.headers["Authorization"] = f"Bearer {site.secret['PORTAL_METRICS_TOKEN']}"
        beats = [f'portal_heartbeat_ok{{part="{part}"}} 1' for part in ("sweep", "watcher")]
        wait_until(lambda: all(beat in session.get(f"{pod}/metrics", timeout=60).text for beat in beats), timeout=180)


def test_the_gateway_has_no_credentials_and_gets_its_answers_from_a_web_pod(site):
    gateway = site.pods.prepare("gateway")
    assert not gateway.env.keys() & {*site.secret, "PORTAL_KUBECONFIG"}
    assert gateway.pod["metadata"]["labels"].items() >= metadata.GATEWAY.items()
    web = gateway.command.pop().removeprefix("--web=http://")
    assert web in site.pods.processes["web"].env["PORTAL_EXTRA_HOSTS"].split(",")
    gateway.command.append(f"--web=http://{HOST}:{site.state.port('web')}")  # there is no Service here
    gateway.launch()
    wait_until(lambda: site.pods.probes_pass("gateway"), timeout=300)
    headers = {"Host": "made-up.apps.example.net", "Cookie": f"__Host-portal-session={'a' * 43}"}
    with loopback_session() as session:
        answer = session.post(f"http://{HOST}:{site.state.port('gateway')}", headers=headers, timeout=60)
    assert "Please sign in again" in answer.text, gateway.output()


def test_the_doctor_finds_nothing_wrong_from_inside_a_pod(site):
    done = site.wheel.run("doctor", **site.pods.processes["web"].env)
    assert {line.split()[0] for line in done.stdout.splitlines()} == {"ok"}, done.stdout + done.stderr


def test_the_migration_stops_at_a_bad_setting_that_the_schema_lets_through(site):
    migration = site.pods.processes["migration"]
    done = site.wheel.run("migrate", "--no-input", **migration.env, PORTAL_CAP_MEMORY="50gb")
    assert done.returncode and "Did you mean `50G`" in done.stderr


def test_an_upgrade_to_crownlabs_mode_brings_a_webhook_that_the_api_server_trusts(site):
    for process in site.pods.processes.values():
        process.kill()
    address = f"https://localhost:{site.state.port('webhook')}"
    site.install(PORTAL_CROWNLABS=True, PORTAL_WEBHOOK_URL=address)
    webhook = site.pods.prepare("webhook")
    webhook.launch()
    wait_until(lambda: site.pods.probes_pass("webhook", webhook.folder / "webhook/ca.crt"), timeout=300)

    rule = {"apiGroups": ["crownlabs.polito.it"], "resources": ["tenants"], "verbs": ["get", "create"]}
    site.cluster.post(kinds.CLUSTER_ROLE.path(), kinds.CLUSTER_ROLE.new("writer", rules=[rule]))
    binding = kinds.CLUSTER_ROLE_BINDING.new("writer", roleRef=role_ref("writer"), subjects=[user("stranger")])
    site.cluster.post(kinds.CLUSTER_ROLE_BINDING.path(), binding)
    tenant = TENANT.new("made-up", spec={"firstName": "Made", "lastName": "Up", "email": "made-up@example.org"})
    create = ("create", "--as=stranger", "--dry-run=server", "--validate=false", "-f", "-")
    wait_until(
        lambda: "denied the request" in site.cluster.kubectl(*create, input=json.dumps(tenant), check=False).stderr
    )


def test_someone_elses_crd_outlasts_install_and_upgrade(site):
    crd = json.dumps(site.cluster.get(kinds.CRD.path(WORKSPACE.definition)))
    assert "theirField" in crd and "helm" not in crd


def test_uninstalling_ends_the_portals_rights_and_keeps_what_students_have(site):
    kept = [
        kinds.CRD.path(TENANT.definition),
        kinds.NAMESPACE.path("portal-tokens"),
        kinds.CLUSTER_ROLE.path("tenant-portal-workloads"),
    ]
    site.helm("uninstall", "tenant-portal").run()
    assert not any(kinds.is_terminating(site.cluster.get(path)) for path in kept)
    assert site.cluster.get(kinds.CLUSTER_ROLE_BINDING.path("tenant-portal")) is None
    assert site.cluster.get(kinds.SERVICE_ACCOUNT.path("tenant-portal", NAMESPACE)) is None
