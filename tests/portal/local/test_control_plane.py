import pytest

from portal.local.cluster import PORTAL_USER
from portal.local.control_plane import ControlPlane
from portal.local.state import StackFolder
from tests.servers.folders import skip_if_unavailable


@pytest.fixture(scope="module")
def realm(keycloak_server):
    return keycloak_server.make_realm()


@pytest.fixture(scope="module")
def own_cluster(start_cluster, realm):
    with start_cluster(realm) as cluster:
        yield cluster


def test_a_keycloak_token_is_known_by_its_plain_username(own_cluster, realm, wait_until):
    realm.create_user("ada")
    whoami = ("auth", "whoami", "-o=jsonpath={.status.userInfo.username}")
    token = realm.k8s_token("ada")
    assert wait_until(lambda: own_cluster.kubectl(*whoami, token=token, check=False).stdout) == "ada"


def test_the_portal_is_no_cluster_admin_and_its_writes_are_on_record(own_cluster):
    as_portal = f"--kubeconfig={own_cluster.portal_kubeconfig}"
    refused = own_cluster.kubectl(as_portal, "create", "configmap", "mine", "--namespace=kube-system", check=False)
    assert f'"{PORTAL_USER}" cannot create' in refused.stderr
    assert own_cluster.portal_writes() == ["create /api/v1/namespaces/kube-system/configmaps 403"]


def test_the_controllers_finish_a_deletion_after_the_api_server_was_killed(own_cluster, wait_until):
    own_cluster.post("/api/v1/namespaces", {"metadata": {"name": "kept"}})
    own_cluster.processes["apiserver"].kill()
    own_cluster.processes["apiserver"].start()
    assert own_cluster.delete("/api/v1/namespaces/kept")["status"]["phase"] == "Terminating"
    wait_until(lambda: own_cluster.get("/api/v1/namespaces/kept") is None, timeout=120)


def test_etcd_starts_again_after_it_was_killed(server_folder):
    folder = server_folder("cluster")
    for _ in range(2):
        with skip_if_unavailable():
            etcd = ControlPlane(StackFolder(folder)).processes["etcd"]
        etcd.is_ready = lambda etcd=etcd: "serving client traffic" in etcd.output()
        try:
            etcd.start()
            assert etcd.running
        finally:
            etcd.kill()
