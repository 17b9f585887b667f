"""Asking the API server what the admission policies make of an object, by a dry run in the probe namespace."""

from collections.abc import Mapping

from core.kube.client import Client
from core.kube.kinds import Object
from core.kube.rest import KubeError
from portal.install import guards
from portal.install.policies import PROBE


def attempt(
    client: Client, item: Object, home: str = PROBE, granted: Mapping[str, str] = {}, writer: str = "person"
) -> Object:
    """The object as it would be stored, if `writer` made it in the namespace `home` with these annotations."""
    told = {**item["metadata"].get("annotations", {}), **granted, guards.HOME: home, guards.WRITER: writer}
    plural = item["kind"].lower() + ("es" if item["kind"].endswith("s") else "s")
    root = "/apis" if "/" in item["apiVersion"] else "/api"
    body = {**item, "metadata": {**item["metadata"], "namespace": PROBE, "annotations": told}}
    return client.request("POST", f"{root}/{item['apiVersion']}/namespaces/{PROBE}/{plural}", body, {"dryRun": "All"})


def refusal(
    client: Client, item: Object, home: str = PROBE, granted: Mapping[str, str] = {}, writer: str = "person"
) -> str:
    """Why `attempt` is refused, in the policy's own words. Empty if it is not."""
    try:
        attempt(client, item, home, granted, writer)
    except KubeError as error:
        if error.status not in (400, 403, 422):
            raise
        return str(error).partition(": ")[2].rpartition("denied request: ")[2]
    return ""
