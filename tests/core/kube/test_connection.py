from urllib.parse import urlsplit

import yaml
from kubernetes.config import incluster_config

from core.kube.connection import Connection


def test_without_a_kubeconfig_the_pods_token_and_authority_are_used(cluster, monkeypatch, tmp_path):
    token, server = tmp_path / "token", urlsplit(cluster.url)
    token.write_text(yaml.safe_load(cluster.portal_kubeconfig.read_text())["users"][0]["user"]["token"])
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(cluster.certificate.ca_file))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", server.hostname)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.port))

    answer = Connection("").open("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", b"{}", 60).json()
    assert answer["status"]["userInfo"]["username"] == "system:serviceaccount:portal-system:tenant-portal"
