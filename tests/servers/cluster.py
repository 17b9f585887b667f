import json
from contextlib import contextmanager

import pytest

from portal.local.control_plane import ControlPlane
from portal.local.state import StackFolder
from tests.servers.folders import skip_if_unavailable
from tests.servers.thrift import thrifty


class ClusterClient:
    """A ControlPlane (`kubectl`, the kubeconfigs, `processes`) with a small JSON client, as the cluster's admin."""

    def __init__(self, control_plane):
        self._control_plane = control_plane

    def __getattr__(self, name):
        return getattr(self._control_plane, name)

    def request(self, method, path, body=None, *, token=None, content_type="application/json"):
        """The raw response, whatever its status. With `token`, as that token's owner."""
        headers = {"Content-Type": content_type} | ({"Authorization": f"Bearer {token}"} if token else {})
        return self.session.request(method, self.url + path, json=body, headers=headers, timeout=60)

    def get(self, path):
        return _body(self.request("GET", path), missing_ok=True)

    def post(self, path, body):
        return _body(self.request("POST", path, body))

    def put(self, path, body):
        return _body(self.request("PUT", path, body))

    def patch(self, path, body):
        """A merge patch, or a JSON patch if `body` is a list."""
        kind = "json" if isinstance(body, list) else "merge"
        return _body(self.request("PATCH", path, body, content_type=f"application/{kind}-patch+json"))

    def delete(self, path):
        return _body(self.request("DELETE", path), missing_ok=True)

    def policies_in_force(self):
        bindings = self.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings")["items"]
        return {binding["metadata"]["name"] for binding in bindings}

    def portal_writes(self):
        """The portal's account's write requests so far, refused ones too but no dry run, as "verb path status"."""
        lines = self.audit_log.read_text().split("\n")[:-1] if self.audit_log.exists() else []
        return [
            f"{event['verb']} {_written_path(event)} {event['responseStatus']['code']}"
            for event in map(json.loads, lines)
            if "dryRun=All" not in event["requestURI"]
        ]


def _written_path(event):
    path, name = event["requestURI"].partition("?")[0], event.get("objectRef", {}).get("name")
    is_collection = event["verb"] == "create" and "subresource" not in event.get("objectRef", {})
    return f"{path}/{name}" if name and is_collection else path


def _body(response, missing_ok=False):
    if missing_ok and response.status_code == 404:
        return None
    assert response.ok, f"{response.request.method} {response.request.path_url}: {response.status_code} {response.text}"
    return response.json()


@pytest.fixture(scope="session")
def start_cluster(server_folder):
    """`with start_cluster() as cluster:` is a private control plane. With `realm`, it trusts that realm's tokens."""

    @contextmanager
    def start(realm=None, *, gates=()):
        from portal.install import manifests

        with skip_if_unavailable():
            control_plane = thrifty(
                ControlPlane(StackFolder(server_folder("cluster")), realm.issuer if realm else None)
            )
        control_plane.processes["apiserver"].command += [f"--feature-gates={gate}=true" for gate in gates]
        try:
            control_plane.start(manifests.everything())
            yield ClusterClient(control_plane)
        finally:
            for process in control_plane.processes.values():
                process.kill()

    return start


@pytest.fixture(scope="session")
def cluster(start_cluster):
    """The shared control plane, with our manifests installed and no portal process."""
    with start_cluster() as shared:
        yield shared
