"""What My workloads says of pods that a real scheduler and kubelet fail to run, and of their logs."""

from playwright.sync_api import expect

from core.kube import kinds
from portal.local.node.image import IMAGE
from tests.accessibility import assert_accessible
from tests.addons.apps.node.site import PATIENCE
from tests.factories import quota
from tests.servers.waiting import wait_until

PROBE = {"httpGet": {"port": 8080, "path": "/healthz"}, "periodSeconds": 2, "failureThreshold": 1}
LAST_WORDS = r"printf '\033[31m<img src=x>\033[0m bell\007 \377\n'; exit 3"


def pod(script="sleep 3650d", volume=None, **container):
    main = {"name": "main", "image": IMAGE, "command": ["sh", "-c", script], **container}
    if volume:
        main["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    volumes = [{"name": "data", **volume}] if volume else []
    return {"containers": [main], "volumes": volumes, "terminationGracePeriodSeconds": 1}


STUCK = {
    "unbound": (pod(volume={"persistentVolumeClaim": {"claimName": "fast"}}), "Its volume `fast` has no storage"),
    "unready": (pod(readinessProbe=PROBE), "fails its `readinessProbe` on `port 8080 /healthz`"),
    "unlive": (pod(livenessProbe=PROBE), "fails its `livenessProbe` on `port 8080 /healthz`"),
    "image": (pod(image="localhost/no-such-image:1"), "`localhost/no-such-image:1` cannot be downloaded"),
    "crash": (pod(LAST_WORDS), "keeps crashing with exit code 3"),
    "command": (pod(command=["pyton"]), "cannot be started (`pyton`)"),
    "memory": (pod("exec tail /dev/zero", resources={"limits": {"memory": "64Mi"}}), "at its limit of `64Mi`"),
    "room": (pod(resources={"limits": {"cpu": "900"}}), "No machine has enough `cpu` free"),
    "no-claim": (pod(volume={"persistentVolumeClaim": {"claimName": "wrok"}}), "`wrok` does not exist"),
    "no-map": (pod(volume={"configMap": {"name": "site"}}), "needs the ConfigMap `site`"),
    "no-secret": (pod(envFrom=[{"secretRef": {"name": "db"}}]), "needs the Secret `db`"),
}


def test_each_stuck_pod_is_explained_and_its_log_is_shown_as_text(node_site, new_page):
    ada = node_site.person()
    node_site.api.patch(f"tenants/{ada.name}/", json={"quota": quota("1000", "64Gi")}).raise_for_status()
    wait_until(lambda: not node_site.api.get(f"tenants/{ada.name}/").json()["sync"]["pending"], PATIENCE)
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    ada.create(kinds.CLAIM.new("fast", spec=size | {"storageClassName": "no-such-class"}))
    try:
        for name, (spec, _words) in STUCK.items():
            ada.create(kinds.POD.new(name, spec=spec))
        ada.run_pod("chatty", "yes $(printf %02000d 0) | head -n 2000; echo the end; sleep 3650d")

        def all_explained():
            results = node_site.api.get(f"tenants/{ada.name}/workloads/").json()["results"]
            found = {one["name"]: f"{one['state']}: {one['reason']}" for one in results}
            wanted = {name: words for name, (_spec, words) in STUCK.items()} | {"fast": "another `storageClassName`"}
            wrong = {name: found[name] for name, words in wanted.items() if words not in found[name]}
            assert not wrong and found["chatty"] == "running: None"
            return all(found[name].startswith("stuck") for name in wanted)

        wait_until(all_explained, PATIENCE)

        page = ada.browse(new_page)
        expect(page.locator("#personal")).to_contain_text("pods are stuck")
        page.get_by_role("link", name="See your workloads").click()
        expect(page.locator("#pods-no-map")).to_contain_text("It needs the ConfigMap site")
        page.get_by_role("link", name="Log crash").click()
        page.get_by_role("link", name="Before the last restart").click()

        def shows_the_crash():  # for a moment after each restart, the kubelet has removed the run before
            page.reload()
            return page.locator("#log").all_inner_texts() == ["<img src=x> bell\\x07 \ufffd\n"]

        wait_until(shows_the_crash)
        assert_accessible(page)

        chatty = wait_until(lambda: ada.get(f"/workloads/{ada.namespace}/pods/chatty/log/")).text
        assert "the end\n</pre>" in chatty and "only the end of the log" in chatty and len(chatty) < 300_000
        assert "It has written nothing" in ada.get(f"/workloads/{ada.namespace}/pods/image/log/").text
    finally:
        ada.kubectl("delete", "pods", "--all", "--wait=false")
