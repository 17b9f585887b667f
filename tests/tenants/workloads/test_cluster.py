"""Acting as a person at the real API server. No pod runs there."""

import json
import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds
from core.kube.rest import KubeError
from portal.local.cluster import PORTAL_USER
from tenants import services as tenants
from tenants import tasks
from tenants.credentials import services as credentials
from tenants.models import Tenant
from tenants.workloads import access, clients, inventory, sharing
from tenants.workloads.views import lists
from tests.api import api_as
from tests.factories import actor_of, fresh
from tests.pages import text_of
from tests.servers.waiting import wait_until
from tests.tenants.workloads.people import let_in, live, share, signed_in

WEB = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: "ngnix<b>"
"""
CLAIM = """
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: work}
spec: {accessModes: [ReadWriteOnce], storageClassName: standard, resources: {requests: {storage: 1Gi}}}
"""
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: one}\nspec:\n  containers:\n  - name: main\n    image: busybox\n"
HX = {"HX-Request": "true"}


def button(browser, namespace, ending):
    """The address behind a button of the list."""
    page = browser.get(f"/workloads/{namespace}/list/").text
    return unescape(re.findall(rf'"(/workloads/{namespace}/{ending}/\?uid=[^"]+)"', page)[0])


def pods(lab, namespace):
    return lab.get(kinds.POD, "", namespace)["items"]


def cannot_pull(lab, pod):
    """Say what a scheduler and a kubelet would."""
    path = kinds.POD.path(kinds.name_of(pod), kinds.namespace_of(pod))
    lab.cluster.post(f"{path}/binding", {"metadata": {"name": kinds.name_of(pod)}, "target": {"name": "node"}})
    status = {
        "name": pod["spec"]["containers"][0]["name"],
        "image": "x",
        "imageID": "",
        "ready": False,
        "restartCount": 0,
    }
    waiting = {"state": {"waiting": {"reason": "ImagePullBackOff"}}}
    lab.cluster.patch(f"{path}/status", {"status": {"containerStatuses": [status | waiting]}})


def test_a_first_visit_waits_for_the_worker_and_so_does_one_after_revoking(lab, newcomers, settings, monkeypatch):
    settings.PORTAL_CLUSTER_TOKEN_SECONDS = 0  # the site hands out no tokens
    monkeypatch.setattr(lists, "FIRST_WAIT_SECONDS", 0)
    browser, home, ada = newcomers.browser, newcomers.home, newcomers.student
    for _ in ("first visit", "after revoking"):
        assert "Your access is being prepared" in live(browser, home)
        lab.settle()
        wait_until(lambda: "Nothing runs here yet" in live(browser, home))
        credentials.revoke_tokens(actor=actor_of(ada), tenant=fresh(ada.tenant))
    assert not AuditEntry.objects.filter(action=credentials.ISSUED).exists()


def test_the_cluster_sees_the_person_and_the_portal_gains_no_right(lab, lesson):
    actor, tenant = actor_of(lesson.student), fresh(lesson.student.tenant)
    client = clients.client_for(actor, access.require(actor, lesson.home))
    review = client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    assert review["status"]["userInfo"]["username"].endswith(f":{tenant.token_account}")
    with pytest.raises(KubeError, match="forbidden"):
        client.items(kinds.POD, fresh(lesson.teacher.tenant).personal.name)
    for verb, subresource in (("get", "log"), ("create", "exec"), ("get", "exec"), ("create", "")):
        assert not lab.may(PORTAL_USER, verb, "pods", lesson.home, subresource=subresource)

    Tenant.objects.filter(pk=tenant.pk).update(lapsed_at=timezone.now(), token_account="")
    let_in(lab, lesson.student)  # as when a worker stops the app of someone who is long gone
    assert wait_until(lambda: clients.client_as(SHELL, fresh(tenant), tenant.personal, wait=60)).token != client.token

    tenants.suspend(actor=SHELL, tenant=tenant)
    lab.settle()
    wait_until(lambda: not lab.cluster.request("GET", kinds.POD.path(namespace=lesson.home), token=client.token).ok)


def test_a_deployment_is_applied_explained_stopped_started_restarted_and_deleted(lab, lesson):
    browser, home = lesson.browser, lesson.home

    def web():
        return lab.get(kinds.DEPLOYMENT, "web", home)

    assert "Deployment web Would be created" in text_of(lesson.paste(WEB, "check")) and not web()
    assert "1 object was applied" in text_of(lesson.paste(WEB))
    assert "Deployment web Unchanged" in text_of(lesson.paste(WEB, "check"))
    assert "Would be changed" in text_of(lesson.paste(WEB.replace("ngnix", "nginx"), "check"))
    cannot_pull(lab, wait_until(lambda: pods(lab, home)[1]))

    sentence = "The image ngnix<b> cannot be downloaded"
    assert sentence in live(browser, home)
    overview = wait_until(lambda: (part := browser.get(f"/workloads/{home}/stuck/", headers=HX)).text and part)
    assert "1 pod is stuck" in overview.text and sentence in text_of(overview) and "<b>" not in overview.text
    assert browser.get(re.search('hx-get="([^"]+)"', overview.text)[1], headers=HX).status_code == 204
    for api in (api_as(lesson.student), api_as()):
        results = api.get(f"tenants/{lesson.student.tenant.name}/workloads/").json()["results"]
        assert [one["kind"] for one in results] == ["Deployment", "Pod", "Pod"]
        reason = "The image `ngnix<b>` cannot be downloaded; check its name and tag, and that it is public."
        assert results[0] == {
            "namespace": home,
            "kind": "Deployment",
            "name": "web",
            "state": "stuck",
            "reason": reason,
        }
    assert AuditEntry.objects.filter(action=access.VISIT).count() == 1  # the admin's

    stop = button(browser, home, "deployments/web/stop")
    for _ in range(2):
        assert "is being stopped" in text_of(signed_in(lesson.student).post(stop, follow=True))
    assert web()["spec"]["replicas"] == 0
    browser.post(button(browser, home, "deployments/web/start"))
    assert web()["spec"]["replicas"] == 2
    browser.post(button(browser, home, "deployments/web/delete"), {"confirm": "yes"})
    assert not web()
    wait_until(lambda: all(map(kinds.is_terminating, pods(lab, home))))
    assert "“Deployment web” stopped" in text_of(browser.get("/activity/"))


def test_a_deployment_that_fills_the_quota_is_restarted(lab, lesson):
    browser, home = lesson.browser, lesson.home
    lesson.paste(WEB.replace("replicas: 2", "replicas: 1") + "          resources: {limits: {cpu: 2}}")
    first = kinds.uid_of(wait_until(lambda: pods(lab, home)[0]))
    browser.post(button(browser, home, "deployments/web/restart"))
    wait_until(lambda: kinds.uid_of(pods(lab, home)[0]) != first)
    assert len(lab.get(kinds.REPLICA_SET, "", home)["items"]) == 1

    lesson.paste(WEB.replace("web", "big") + "          resources: {limits: {cpu: 8}}")  # it gets no pod at all
    browser.post(button(browser, home, "deployments/big/restart"))
    assert "restartedAt" in str(lab.get(kinds.DEPLOYMENT, "big", home)["spec"]["template"]["metadata"])


def test_a_job_is_paused_a_pod_replaced_and_no_stop_deletes_a_volume(lab, lesson):
    browser, home = lesson.browser, lesson.home
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}}
    job = kinds.JOB.new("sum", spec={"template": template})
    nightly = inventory.CRON_JOB.new("nightly", spec={"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job["spec"]}})
    careless = WEB.replace("Deployment", "StatefulSet").replace(
        "replicas: 2", "replicas: 1\n  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
    )
    lesson.paste(f"{careless}---\n{json.dumps([job, nightly])}")
    for kind, name in ((kinds.JOB, "sum"), (inventory.CRON_JOB, "nightly")):
        for action in ("stop", "start"):
            browser.post(button(browser, home, f"{kind.plural}/{name}/{action}"))
            assert lab.get(kind, name, home)["spec"]["suspend"] == (action == "stop")
    refused = browser.post(button(browser, home, "statefulsets/web/stop"), follow=True)
    assert "would delete its volumes" in text_of(refused)
    first = kinds.uid_of(wait_until(lambda: lab.get(kinds.POD, "web-0", home)))
    restart = button(browser, home, "pods/web-0/restart")
    browser.post(restart)
    wait_until(lambda: kinds.uid_of(lab.get(kinds.POD, "web-0", home)) != first)
    assert "was made anew" in text_of(browser.post(restart, {"again": "later"}, follow=True))


def test_deleting_a_volume_asks_first_and_an_old_button_never_reaches_a_newer_one(lab, lesson):
    browser, home = lesson.browser, lesson.home
    lesson.paste(CLAIM)
    delete = button(browser, home, "persistentvolumeclaims/work/delete")
    for answer in (browser.get(delete), browser.post(delete)):
        assert "Every file on this volume is deleted" in text_of(answer)
    assert not kinds.is_terminating(lab.get(kinds.CLAIM, "work", home))
    browser.post(delete, {"confirm": "yes"})
    wait_until(lambda: not lab.get(kinds.CLAIM, "work", home))
    lesson.paste(CLAIM)
    assert "was made anew" in text_of(browser.post(delete, {"confirm": "yes"}, follow=True))
    assert not kinds.is_terminating(lab.get(kinds.CLAIM, "work", home))


def test_a_dry_run_explains_each_refusal_and_then_nothing_is_applied(lab, lesson):
    refused = {
        "CPU: it asked for 8": POD + "    resources: {limits: {cpu: 8}}",
        "powers over the machine": POD + "    securityContext: {privileged: true}",
        "may not place itself on the node": POD + "  nodeName: first",
        "There is no field spec.containers": POD + "    comand: [sh]",
        "must be text. Put its value in quotes": POD + "    env: [{name: PORT, value: 80}]",
        "must be of the type list": POD + "    command: sh",
        "finds it invalid. Correct this: metadata.name": POD.replace("one", "My_Pod"),
        "Remove namespace": POD.replace("name: one", "name: one, namespace: default"),
        "A Deployment needs apiVersion: apps/v1": WEB.replace("apps/v1", "extensions/v1beta1"),
        "Did you mean Pod?": POD.replace("Pod", "pod"),
        "belongs to the whole cluster": "{apiVersion: v1, kind: Namespace, metadata: {name: mine}}",
        "may not make or change resourcequotas": "{apiVersion: v1, kind: ResourceQuota, metadata: {name: more}}",
    }
    pages = {words: text_of(lesson.paste(f"{CLAIM}---\n{text}")) for words, text in refused.items()}
    assert {words: page for words, page in pages.items() if words not in page or "nothing was" not in page} == {}
    assert not lab.get(kinds.CLAIM, "work", lesson.home)

    greedy = WEB + "          resources: {limits: {cpu: 8}}"
    assert "its pods will be refused. It does not fit" in text_of(lesson.paste(greedy, "check"))
    lesson.paste(greedy)
    wait_until(lambda: "Its pod is refused. It does not fit" in live(lesson.browser, lesson.home))

    account = json.dumps(kinds.SERVICE_ACCOUNT.new("bot"))
    assert "2 objects were applied" in text_of(lesson.paste(f"{POD}  serviceAccountName: bot\n---\n{account}"))
    assert "cannot change once it exists" in text_of(lesson.paste(POD + "    command: [sh]"))


def test_a_share_opens_the_cluster_to_the_portal_alone_and_ends_there_by_itself(lab, lesson, monkeypatch, settings):
    home, teacher, student = lesson.home, lesson.teacher, fresh(lesson.student.tenant)
    lesson.paste(f"{WEB}---{CLAIM}")
    share(lesson.student, lesson.course, may_write=True)
    let_in(lab, teacher)
    browser = signed_in(teacher)
    wait_until(lambda: "Deployment" in live(browser, home))
    browser.post(button(browser, home, "deployments/web/stop"))
    assert lab.get(kinds.DEPLOYMENT, "web", home)["spec"]["replicas"] == 0
    assert "Stopped Deployment web" in text_of(lesson.browser.get("/workloads/sharing/"))
    assert lab.plan() == []

    def opens(token):
        return lab.cluster.request("GET", kinds.POD.path(namespace=home), token=token).ok

    actor = actor_of(teacher)
    shares, own = (clients.token_for(actor, access.require(actor, name)) for name in (home, f"tenant-{actor.name}"))
    assert opens(shares) and not opens(own) and not lab.may(actor.name, "list", "pods", home)

    [account] = (one.account for one in fresh(student).current_shares)
    later = timezone.now() + timedelta(hours=2)
    with monkeypatch.context() as clock:
        clock.setattr(timezone, "now", lambda: later)
        tasks.housekeeping.send(None)
    lab.settle()
    wait_until(lambda: not opens(shares))
    assert not lab.get(kinds.SERVICE_ACCOUNT, account, settings.PORTAL_TOKEN_NAMESPACE)
    assert AuditEntry.objects.get(action=sharing.ENDED).note == "Its time was up."
