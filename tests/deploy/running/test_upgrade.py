"""Release 0.1.0, installed as its manual said, is upgraded by docs/operators/upgrading.md while people use it.

The tests share one site and follow its life.
"""

import json
import re

import pytest

from portal import __version__
from tenants.manifests import TENANT
from tests.browser import sign_in
from tests.deploy.running.site import PATIENCE
from tests.deploy.running.traffic import Traffic
from tests.factories import quota
from tests.servers.waiting import wait_until

pytestmark = pytest.mark.xdist_group("node")  # the larger a group, the earlier it starts

COURSE = "optics"


@pytest.fixture(scope="module")
def site(start_site, releases):
    _, first = releases
    with start_site(*releases) as site:
        site.values |= {"web": {"processes": 1}, "worker": {"processes": 2}}
        site.set_up_realm(first)
        site.install(first, first.command("chart_values", "-", input=json.dumps(site.values)))
        site.admin, site.student = site.api(), site.session()
        course = {"name": COURSE, "prettyName": "Optics", "quota": quota(cpu="2")}
        site.admin.post(f"{site.url}/api/v1/workspaces/", json=course, timeout=60).raise_for_status()
        yield site


@pytest.fixture
def traffic(site, new_page):
    """The student signs in once, and so under the old release."""
    if not site.student.cookies:
        site.realm.create_user("ada")
        page = new_page(ignore_https_errors=True)
        sign_in(page, site, "ada")
        site.student.cookies.update({cookie["name"]: cookie["value"] for cookie in page.context.cookies(site.url)})
        page.close()
    return lambda prefix: Traffic(site, site.student, site.admin, COURSE, prefix)


def assert_in_the_cluster(site, last_names):
    def missing():
        tenants = {item["metadata"]["name"]: item["spec"] for item in site.cluster.get(TENANT.path())["items"]}
        quotas = site.cluster.get("/api/v1/resourcequotas")["items"]
        limits = {item["metadata"]["namespace"]: item["spec"]["hard"].get("limits.cpu") for item in quotas}
        return [
            name
            for name, last_name in last_names.items()
            if tenants.get(name, {}).get("workspaces") != [{"name": COURSE, "role": "user"}]
            or tenants[name]["lastName"] != last_name
            or limits.get(f"tenant-{name}") != "2"
        ]

    def arrived():
        assert missing() == []
        return True

    wait_until(arrived, PATIENCE)


def tags(site):
    return {pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in site.pods()}


def warnings(site):
    return set(re.findall(r"^warning +([^:]+):", site.command("doctor"), re.MULTILINE))


def test_an_upgrade_fails_no_request_and_loses_no_edit(site, releases, traffic):
    today, _ = releases
    assert tags(site) == {"0.1.0"}
    with traffic("early") as people:
        people.wait_for_more()
        assert_in_the_cluster(site, dict(people.added))
        before = site.cluster.get("/api/v1/namespaces/tenant-early-0")["metadata"]["uid"]
        site.values["streams"] = {"replicas": 1}
        site.install(today)
        site.wait_until_settled()
        people.wait_for_more()
    assert tags(site) == {__version__}
    wait_until(lambda: site.student.get(f"{site.url}/streams/healthz", timeout=60).text == "ok\n")
    assert people.failures == []
    assert_in_the_cluster(site, people.added)
    assert site.cluster.get("/api/v1/namespaces/tenant-early-0")["metadata"]["uid"] == before


def test_the_manuals_steps_settle_what_the_doctor_warns_of_after_it(site, releases):
    assert warnings(site) == {"Admission", "Help desk", "Keycloak rights"}
    site.command("enforce")
    site.set_up_realm(releases[0])
    wait_until(lambda: warnings(site) == set(), PATIENCE)


def test_deleting_a_web_pod_and_a_worker_pod_fails_no_request_and_loses_no_edit(site, traffic):
    doomed = [site.pods(part)[0]["metadata"]["name"] for part in ("web", "worker")]
    with traffic("late") as people:
        people.wait_for_more()
        crowd = [people.member(f"crowd-{number}") for number in range(20)]  # so that the workers are busy
        site.admin.post(f"{site.url}/api/v1/bulk/tenants/", json={"tenants": crowd}, timeout=120).raise_for_status()
        site.kubectl("delete", "pod", *doomed, "--wait=false")
        site.wait_until_settled()
        people.wait_for_more()
    assert people.failures == []
    assert_in_the_cluster(site, people.added | {member["name"]: member["lastName"] for member in crowd})
    assert site.restarts() == {}
