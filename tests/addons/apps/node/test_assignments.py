"""A team project and an exam from start to download, with a worker killed at the opening and at the deadline.

Every address here is a pod or a server of the node itself. Each closed path is tested beside an open one.
"""

import hashlib
import io
import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest
import yaml
from django.conf import settings

from core.text import timestamp
from portal.local import tls
from portal.local.node import configuration, image
from tests.addons.apps.node.site import PATIENCE
from tests.factories import quota
from tests.mail import delivered
from tests.portal.local.node.test_traffic import start_pod
from tests.servers.waiting import wait_until
from tests.system.people import accepted, add_workspace
from tests.teaching.assignments.engine.project import in_minutes

STARTER = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: work}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: desk}
spec:
  selector: {matchLabels: {app: desk}}
  template:
    metadata: {labels: {app: desk}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: work, persistentVolumeClaim: {claimName: work}}]
      containers:
      - name: main
        image: IMAGE
        command: [sh, -c, 'echo started >>/work/starts; echo "Hello, $TEAM"; httpd -p 8080; sleep 3650d']
        env: [{name: TEAM, value: {{team}} }]
        volumeMounts: [{name: work, mountPath: /work}]
        resources: {requests: {cpu: 10m}, limits: {cpu: 500m, memory: 64Mi}}
""".replace("IMAGE", image.IMAGE)
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": "hunter2"}}


class Coursework:
    def __init__(self, site):
        self.site, self.course = site, add_workspace(site)
        self.teacher, self.ada, self.bob = (site.person(role, self.course) for role in ("manager", "user", "user"))
        self.api = self.pages = f"workspaces/{self.course}/assignments/work/"

    def create(self, **fields):
        times = {"opensAt": timestamp(in_minutes(10)), "closesAt": timestamp(in_minutes(70))}
        body = {"name": "work", "title": "Work", "quota": quota(), "starter": STARTER, **times, **fields}
        accepted(self.site.api.post(f"workspaces/{self.course}/assignments/", json=body))

    def teams(self):
        return {team["name"]: team for team in accepted(self.site.api.get(f"{self.api}teams/"))["results"]}

    def until(self, state):
        wait_until(lambda: {team["status"]["state"] for team in self.teams().values()} == {state}, PATIENCE)

    def reach(self, field):
        """The time comes, and the worker is killed while it holds a team and waits for the API server."""
        apiserver, worker = self.site.processes["apiserver"], self.site.processes["worker-1"]
        apiserver.freeze()
        try:
            accepted(self.site.api.patch(self.api, json={field: timestamp(in_minutes(0))}))
            with closing(sqlite3.connect(self.site.stack.application.folder / "db.sqlite3")) as database:
                wait_until(lambda: database.execute("SELECT 1 FROM assignments_team WHERE lease != ''").fetchall())
                worker.kill()
                with database:  # it may have been mailing the new deadline, and no other mail would go for minutes
                    database.execute("UPDATE mail_courier SET free_at = '2000-01-01 00:00:00'")
        finally:
            apiserver.thaw()
        worker.start()

    def may(self, person, namespace, *request):
        return person.kubectl("-n", namespace, "auth", "can-i", *request, check=False).returncode == 0

    def pods(self, namespace):
        return self.site.cluster.get(f"/api/v1/namespaces/{namespace}/pods")["items"]

    def desk(self, namespace):
        def running():
            [found] = [pod for pod in self.pods(namespace) if pod["metadata"]["name"].startswith("desk-")] or [None]
            return found["status"]["phase"] == "Running" and found

        return wait_until(running, PATIENCE)

    def run(self, person, namespace, script):
        pod = self.desk(namespace)["metadata"]["name"]
        return person.kubectl("-n", namespace, "exec", pod, "--", "sh", "-c", script).stdout.strip()

    def open_shell(self, person, namespace):
        cluster, pod = self.site.cluster, self.desk(namespace)["metadata"]["name"]
        flags = [f"--kubeconfig={cluster.admin_kubeconfig}", f"--as={person.name}", f"--namespace={namespace}"]
        command = [cluster.kubectl_path, *flags, "exec", pod, "--", "sh", "-c", "echo in; sleep 3650d"]
        shell = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with shell.stdout:
            assert shell.stdout.readline() == b"in\n"
        return shell

    def download(self, query=""):
        """The archive's files, each of which has the checksum that is listed for it."""
        address = self.teacher.get(f"/{self.pages}collect/download/{query}").headers["Location"]
        with tls.loopback_session() as session:
            cookies = {settings.SESSION_COOKIE_NAME: self.teacher.session_key}
            content = session.get(address, cookies=cookies, timeout=PATIENCE).content
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        listed = dict(line.split("  ", 1)[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
        assert listed == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        return {name: data.decode() for name, data in files.items()}


@pytest.fixture
def work(node_site):
    """A dead worker's lease runs out sooner than usual. Other tests get the usual worker back."""
    env, worker = node_site.stack.application.env, node_site.processes["worker-1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(env, "PORTAL_LEASE_SECONDS", "12")
        worker.restart()
        yield Coursework(node_site)
    worker.restart()


def test_a_team_project_from_start_to_download(work):
    site, ada, bob = work.site, work.ada, work.bob
    work.create()
    for name, member in (("red", ada), ("123", bob)):
        accepted(site.api.post(f"{work.api}teams/", json={"name": name, "members": [member.name]}))
    work.until("ready")
    red, other = (work.teams()[name]["namespace"] for name in ("red", "123"))
    assert not work.may(ada, red, "list", "deployments")

    work.reach("opensAt")
    work.until("open")
    assert not work.may(ada, other, "list", "pods") and work.run(bob, other, "echo $TEAM") == "123"
    work.run(ada, red, "cd /work; echo thesis >report; ln -s /etc/passwd link; ln -s / root; echo x >'..\\evil'")
    work.run(ada, red, "echo 'Last words' >/proc/1/fd/1")
    work.run(bob, other, "truncate -s 100G /work/huge")
    ada.kubectl("-n", red, "apply", "-f", "-", input=json.dumps(SECRET))
    early = work.download("?team=red")
    assert early["teams/red/volumes/work/report"] == "thesis\n" and "Not closed" in early["README.txt"]
    assert [name for name, text in early.items() if name.startswith("teams/red/logs/") and "Last words" in text]
    assert not [name for name in early if name.startswith("teams/123/")]
    shell = work.open_shell(ada, red)
    try:
        work.reach("closesAt")
        work.until("closed")
        shell.wait(PATIENCE)
    finally:
        shell.kill()
    wait_until(lambda: not work.pods(red) and not work.pods(other), PATIENCE)
    assert work.may(ada, red, "list", "deployments") and not work.may(ada, red, "create", "configmaps")
    assert not work.may(ada, red, "get", "pods", "--subresource=exec")

    assert ada.get(f"/{work.pages}collect/download/").status_code == 404
    files = work.download()
    volume = {name.split("/work/")[1]: text for name, text in files.items() if name.startswith("teams/red/volumes/")}
    assert volume == {"report": "thesis\n", "starts": "started\n", "..%5Cevil": "x\n"}, files["README.txt"]
    [log] = [text for name, text in files.items() if name.startswith("teams/red/logs/")]
    assert "Hello, red" in log and "Last words" in log
    assert yaml.safe_load(files["teams/red/manifests/secrets/login.yaml"])["data"] == {"password": ""}
    assert not [name for name, text in files.items() if "hunter2" in text or "aHVudGVyMg" in text]
    assert yaml.safe_load(files["teams/123/manifests/deployments/desk.yaml"])["kind"] == "Deployment"
    for words in (f"Members: {ada.name}", "Really closed", "link is a link to /etc/passwd", "huge: Past the limit"):
        assert words in files["README.txt"]
    wait_until(lambda: not work.pods(red), PATIENCE)
    assert "Downloaded all the work" in ada.get(f"/{work.pages}").text


def test_an_exam_from_start_to_download(work):
    site, ada, bob = work.site, work.ada, work.bob
    library = start_pod(site.cluster, "default", f"library-{work.course}")
    library.run("httpd -p 8081; httpd -p 8082")
    address = library.address
    wait_until(
        lambda: ada.kubectl("apply", "-f", "-", input=STARTER.replace("{{team}}", "x"), check=False).returncode == 0
    )
    work.run(ada, ada.namespace, "echo notes >/work/notes")

    def reached(namespace, *further):
        targets = {"by namespace": (address, 8080), "by address": (address, 8081), "unlisted": (address, 8082)}
        targets |= {"dns": (configuration.ADDRESS, 53), **dict(further)}
        probes = [f"(nc -w 3 {host} {port} -e true && echo {name}) &" for name, (host, port) in targets.items()]
        lookup = "(timeout 3 nslookup -type=a kubernetes.default.svc.cluster.local | grep -q 10.96.0.1 && echo udp) &"
        return set(work.run(ada, namespace, f"{' '.join(probes)} {lookup} wait").splitlines())

    wait_until(lambda: reached(ada.namespace) == {"by namespace", "by address", "unlisted", "dns", "udp"})
    allowed = ["namespace/default:8080", f"{address}:8081"]
    work.create(individual=True, internet=False, exclusive=True, allowedTraffic=allowed)
    work.until("ready")
    own, others = (work.teams()[person.name]["namespace"] for person in (ada, bob))
    wait_until(lambda: delivered(site, ada.name, "Save your work before your exam"))
    assert "Save your work before your exam" in ada.get("/").text

    shell = work.open_shell(ada, ada.namespace)
    try:
        work.reach("opensAt")
        work.until("open")
        shell.wait(PATIENCE)
    finally:
        shell.kill()
    assert not work.may(ada, ada.namespace, "list", "pods")
    assert ada.get(f"/workloads/{ada.namespace}/").status_code == 403
    desks = [(name, (work.desk(home)["status"]["podIP"], 8080)) for name, home in (("own", own), ("others", others))]
    wait_until(lambda: reached(own, *desks) == {"by namespace", "by address", "own"})
    work.run(ada, own, "echo 42 >/work/answer")

    work.reach("closesAt")
    work.until("closed")
    wait_until(lambda: work.may(ada, ada.namespace, "create", "pods"), PATIENCE)
    assert work.run(ada, ada.namespace, "cat /work/notes") == "notes"
    files = work.download()
    assert files[f"teams/{ada.name}/volumes/work/answer"] == "42\n", files["README.txt"]
    assert files[f"teams/{bob.name}/volumes/work/starts"] == "started\n"
    site.cluster.delete(library.path)
