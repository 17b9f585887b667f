"""What the portal's policies and volumes do for real pods, on one shared node. Skipped without root.

Every address here exists only in the node's network namespace. Each closed path is tested beside an open one to the
same listener, so that a dead server does not pass for a policy.
"""

import json
import socket
import ssl
import subprocess
from dataclasses import dataclass

import pytest
from django.conf import settings as django_settings

from addons.pools import demo
from addons.pools.models import Pool
from addons.pools.services import claims
from core.actor import SHELL
from core.kube import metadata
from core.sync import lifecycle, queue
from portal.local import tls
from portal.local.node import cluster_addons, configuration, image, programs
from portal.local.state import HOST
from tenants import services as tenants
from tests.factories import actor_of, make_person, make_workspace, unique
from tests.servers.lab import Lab, pod
from tests.servers.node import running_node
from tests.servers.waiting import wait_until

# Tests with a database run first, so one without would start the node a second time.
pytestmark = [pytest.mark.xdist_group("node"), pytest.mark.django_db]

PATIENCE = 180
WEB_PORT = 8080
WEB_SERVER = ["sh", "-c", f"hostname >/tmp/index.html; trap exit TERM; httpd -f -p {WEB_PORT} -h /tmp & wait"]


@dataclass
class RunningPod:
    cluster: object
    namespace: str
    name: str

    @property
    def path(self):
        return f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"

    @property
    def address(self):
        return self.cluster.get(self.path)["status"]["podIP"]

    def run(self, script):
        return self.cluster.kubectl("exec", "-n", self.namespace, self.name, "--", "sh", "-c", script).stdout.strip()

    def reaches(self, address, port=WEB_PORT):
        """A failure of `kubectl exec` raises, so it never counts as a closed path."""
        script = f"nc -w 5 {address} {port} -e true; echo $?"
        return {"0": True, "1": False}[self.run(script)]


@pytest.fixture(scope="module")
def node(bare_cluster):
    with running_node(bare_cluster) as running:
        yield running


@pytest.fixture
def lab(node, bare_cluster, db, settings):
    return Lab(bare_cluster, settings)


@pytest.fixture
def students(lab):
    def make(count, workspace=None):
        course = make_workspace(workspace or unique("course"))
        people = [make_person(unique("student"), {course.name: "user"}) for _ in range(count)]
        lab.settle()
        return people

    return make


def create(cluster, namespace, body, user=None):
    """Quotas and service accounts come a moment after their namespace, hence the further tries."""

    def created():
        flags = ("-n", namespace, "--validate=false", "-f", "-", *(["--as", user] if user else []))
        done = cluster.kubectl("create", *flags, input=json.dumps(body), check=False)
        assert done.returncode == 0, done.stderr
        return True

    wait_until(created, timeout=PATIENCE)


def start_pod(cluster, namespace, name, user=None, claim=None):
    limits = {"requests": {"cpu": "10m"}, "limits": {"cpu": "500m", "memory": "64Mi"}}
    body = {"apiVersion": "v1", "kind": "Pod"} | pod(name, image=image.IMAGE, command=WEB_SERVER, resources=limits)
    body["metadata"]["labels"] = {"app": name}
    body["spec"]["terminationGracePeriodSeconds"] = 1
    if claim:
        body["spec"]["volumes"] = [{"name": "work", "persistentVolumeClaim": {"claimName": claim}}]
        body["spec"]["containers"][0]["volumeMounts"] = [{"name": "work", "mountPath": "/work"}]
    create(cluster, namespace, body, user)
    started = RunningPod(cluster, namespace, name)

    def runs():
        status = cluster.get(started.path)["status"]
        assert status["phase"] == "Running", status
        return True

    wait_until(runs, timeout=PATIENCE)
    return started


def user_of(student):
    return django_settings.PORTAL_USERNAME_PREFIX + student.tenant.username


def start_as(cluster, student, name, claim=None):
    return start_pod(cluster, student.tenant.personal.name, name, user_of(student), claim)


def expose(server):
    spec = {"selector": {"app": server.name}, "ports": [{"port": WEB_PORT}]}
    body = {"metadata": {"name": server.name}, "spec": spec}
    return wait_until(lambda: server.cluster.post(f"/api/v1/namespaces/{server.namespace}/services", body))


def test_a_student_reaches_their_own_pods_and_not_anothers(lab, students):
    ada, bob = students(2)
    server, own = (start_as(lab.cluster, ada, name) for name in ("server", "client"))
    other = start_as(lab.cluster, bob, "client")
    cluster_ip = expose(server)["spec"]["clusterIP"]

    for address in (server.address, cluster_ip, f"server.{server.namespace}"):
        wait_until(lambda address=address: own.reaches(address))
        wait_until(lambda address=address: not other.reaches(address))
    assert own.run(f"wget -qO- http://server:{WEB_PORT}") == "server"
    wait_until(lambda: other.reaches(other.address) and not own.reaches(other.address))

    lab.cluster.kubectl("label", "namespace", "default", "crownlabs.polito.it/allow-instance-access=true")
    try:
        trusted = start_pod(lab.cluster, "default", "trusted")
        wait_until(lambda: trusted.reaches(server.address))
    finally:
        lab.cluster.kubectl("label", "namespace", "default", "crownlabs.polito.it/allow-instance-access-")
    wait_until(lambda: not trusted.reaches(server.address))


def test_the_gateways_pods_get_in_and_none_that_only_looks_like_one(lab, students, settings):
    settings.PORTAL_APPS_DOMAIN = "apps.example.net"
    ada, bob = students(2)
    server, pretender = start_as(lab.cluster, ada, "server"), start_as(lab.cluster, bob, "pretender")
    gateway = start_pod(lab.cluster, settings.PORTAL_NAMESPACE, "gateway")
    for labelled in (gateway, pretender):
        lab.cluster.patch(labelled.path, {"metadata": {"labels": metadata.GATEWAY}})
    wait_until(lambda: gateway.reaches(server.address) and not pretender.reaches(server.address))

    lab.cluster.patch(gateway.path, {"metadata": {"labels": {"app.kubernetes.io/component": "web"}}})
    wait_until(lambda: not gateway.reaches(server.address))


def test_a_blocked_network_is_closed_and_dns_is_not(node, lab, students, settings):
    inside, outside, port = "198.51.100.1", "198.51.100.129", node.ingress_ports["http"]
    in_node = ["nsenter", f"--net=/proc/{node.processes['node'].pid}/ns/net", programs.find("ip")]
    for address in (inside, outside):  # the ingress proxy answers on every address of the node
        subprocess.run([*in_node, "address", "add", f"{address}/32", "dev", "lo"], check=True)
    [ada] = students(1)
    client = start_as(lab.cluster, ada, "client")
    wait_until(lambda: all(client.reaches(address, port) for address in (inside, outside, configuration.ADDRESS)))

    settings.PORTAL_BLOCKED_NETWORKS = ["198.51.100.0/25", f"{configuration.ADDRESS}/32"]  # the second is the resolver
    lab.sync()
    wait_until(lambda: not client.reaches(inside, port))
    assert client.reaches(outside, port)
    assert not client.reaches(configuration.ADDRESS, port)
    assert client.reaches(configuration.ADDRESS, 53)
    assert "10.96.0.1" in client.run("nslookup -type=a kubernetes.default.svc.cluster.local")


def test_only_a_claimed_pool_server_is_reachable(lab, students):
    [ada] = students(1, "linux-basics")
    demo.load()
    pool = Pool.objects.get()

    def two_standing_by():
        queue.mark_due(Pool.objects.all())  # as the watcher does when a pod changes
        lab.settle()
        servers = pool.servers.filter(state="StandingBy", ready=True)
        return len(servers) == 2 and {server.name: server.ports[0]["port"] for server in servers}

    client = start_as(lab.cluster, ada, "client")
    node_ports = wait_until(two_standing_by, timeout=PATIENCE)
    servers = {name: RunningPod(lab.cluster, pool.namespace, name) for name in node_ports}

    def paths_to(name):
        direct = client.reaches(servers[name].address, image.SSH_PORT)
        return {direct, client.reaches(configuration.ADDRESS, node_ports[name])}

    for name, server in servers.items():
        wait_until(lambda server=server: server.reaches(HOST, image.SSH_PORT))
        wait_until(lambda name=name: paths_to(name) == {False})

    claimed = claims.claim(actor=actor_of(ada), pool=pool).server_name
    lab.settle()
    [waiting] = servers.keys() - {claimed}
    wait_until(lambda: paths_to(claimed) == {True})
    assert paths_to(waiting) == {False}

    servers[claimed].run(f"httpd -p {WEB_PORT} -h /tmp")  # on a port that the pool does not expose
    wait_until(lambda: servers[claimed].reaches(HOST))
    assert not client.reaches(servers[claimed].address)

    assert not servers[claimed].reaches(servers[waiting].address, image.SSH_PORT)


def test_a_file_on_a_volume_survives_the_pod_a_suspension_and_a_restore_until_the_purge(node, lab, students):
    [ada] = students(1)
    cluster, tenant = lab.cluster, ada.tenant
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Mi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "work"}, "spec": spec}
    create(cluster, tenant.personal.name, claim, user_of(ada))
    first = start_as(cluster, ada, "first", claim="work")
    first.run("echo thesis >/work/draft")
    [on_disk] = node.folder.glob("volumes/*/draft")

    def is_stopped(reader):
        lab.settle()
        return wait_until(lambda: cluster.get(reader.path) is None, timeout=PATIENCE)

    def read_in(name):
        lab.settle()
        reader = start_as(cluster, ada, name, claim="work")
        assert reader.run("cat /work/draft") == "thesis"
        return reader

    cluster.delete(first.path)
    assert is_stopped(first)
    second = read_in("second")

    tenants.suspend(actor=SHELL, tenant=tenant)
    assert is_stopped(second)
    tenants.resume(actor=SHELL, tenant=tenant)
    resumed = read_in("resumed")

    lifecycle.delete(actor=SHELL, row=tenant)
    assert is_stopped(resumed)
    lifecycle.restore(actor=SHELL, row=tenant)
    read_in("restored")

    lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=tenant)
    lab.settle()
    wait_until(lambda: not on_disk.parent.exists(), timeout=PATIENCE)


def test_a_pod_reaches_the_api_server_under_a_name_in_its_certificate(node, bare_cluster):
    client = start_pod(bare_cluster, "default", "api-client")
    wait_until(lambda: client.reaches("kubernetes.default.svc", 443))
    # BusyBox has no HTTPS client that the server accepts, but the server's complaint about plain HTTP is its own.
    request = r"(printf 'GET / HTTP/1.0\r\n\r\n'; sleep 2) | nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT"
    wait_until(lambda: "HTTP request to an HTTPS server" in client.run(request))
    context = ssl.create_default_context(cadata=client.run("cat /var/run/secrets/kubernetes.io/serviceaccount/ca.crt"))
    for name in (client.run("echo $KUBERNETES_SERVICE_HOST"), "kubernetes.default.svc"):
        with socket.create_connection((HOST, bare_cluster.state.port("apiserver")), timeout=60) as connection:
            context.wrap_socket(connection, server_hostname=name).close()


def test_an_ingress_is_served_on_loopback_with_and_without_tls(node, bare_cluster):
    cluster, certificate = bare_cluster, tls.issue(bare_cluster.state, "site")
    expose(start_pod(cluster, "default", "site"))
    cluster.kubectl("create", "secret", "tls", "site", "--cert", certificate.file, "--key", certificate.key_file)
    cluster.kubectl("create", "ingress", "site", f"--rule=localhost/*=site:{WEB_PORT},tls=site")
    ingress = cluster.get("/apis/networking.k8s.io/v1/namespaces/default/ingresses/site")
    assert ingress["spec"]["ingressClassName"] == cluster_addons.INGRESS_CLASS

    session = tls.loopback_session(certificate.ca_file)
    http, https = (f"{scheme}://localhost:{port}" for scheme, port in node.ingress_ports.items())
    wait_until(lambda: session.get(http, timeout=60).text == "site\n")
    assert session.get(https, timeout=60).text == "site\n"
    assert session.get(http, headers={"Host": "other.localhost"}, timeout=60).status_code == 404
