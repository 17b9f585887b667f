"""A pool's servers in the cluster: reading them, bringing each into line, starting and deleting them."""

import secrets
import string
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from addons.pools import key_delivery, kinds, manifests, pod_template, server_state
from addons.pools.models import Claim
from addons.pools.pod_template import Port
from addons.pools.reconciler import orphans
from addons.pools.scaling import ACTIVE, INITIALIZING, STANDING_BY
from addons.pools.server_state import ServerState
from addons.pools.services import handover
from addons.pools.specs import PoolSpec
from core.errors import Refused
from core.kube import apply
from core.kube.client import Client
from core.kube.kinds import (
    NODE,
    POD,
    Kind,
    Object,
    annotations_of,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from core.kube.rest import KubeError
from core.text import time_or_none, timestamp


@dataclass
class LiveServer:
    """A GameServer with its pod and its Service."""

    server: Object
    pod: Object | None = None
    service: Object | None = None
    ports: list[Port] = field(default_factory=list)
    void: bool = False  # it has lost its pod, or no pool could have made it
    observed: ServerState | None = None  # None until it has been looked at in full
    holder_unread: bool = False  # the cluster knows more of its holder or workspace than the database does yet

    @property
    def status(self) -> Object:
        return self.server.get("status", {})

    @property
    def annotations(self) -> dict[str, str]:
        return annotations_of(self.server)

    @property
    def balanced(self) -> bool:
        return bool(self.service and self.service["spec"]["type"] == "LoadBalancer")


class PoolServers:
    def __init__(self, client: Client, build: Object, *, admitted: bool, course: str = "") -> None:
        """`admitted` says whether the portal holds its role in the namespace."""
        self.client, self.build, self.admitted, self.course = client, build, admitted, course
        self.has_orphans = False  # as of `gather`
        self._nodes: dict[str, Object] = {}

    def _list(self, kind: Kind) -> dict[str, Object]:
        selector = f"{kinds.POOL}={name_of(self.build)}"
        pages = self.client.pages(kind, namespace_of(self.build), labelSelector=selector)
        listed = {name_of(item): item for page in pages for item in page["items"]}
        self.has_orphans |= any(orphans.is_left(kind, item) for item in listed.values())
        return listed

    def gather(self) -> list[LiveServer]:
        """A manager can set any label. What counts is the owner, and the UID of the pod that we made."""
        listed = self._list(kinds.SERVER)
        pods, services = self._list(POD), self._list(kinds.SERVICE) if self.admitted else {}
        servers = []
        for name, server in listed.items():
            if not kinds.is_owned(server, self.build) or is_terminating(server):
                continue
            found, pod, service = LiveServer(server), pods.get(name), services.get(name)
            found.service = service if service and kinds.is_owned(service, server) else None
            if made := found.annotations.get(kinds.POD_UID):
                found.pod = pod if pod and uid_of(pod) == made else None
                found.void = not found.pod or is_terminating(found.pod) or kinds.is_orphan(found.pod)
            elif pod:  # someone else's, or ours from a reconcile that died: a new server settles it either way
                found.void = True
            try:
                if not (found.pod and found.status.get("state") == ACTIVE):  # a new rule takes nobody's server away
                    pod_template.clean(server["spec"]["template"])
                found.ports = manifests.ports_of(server)
            except Refused:
                found.void = True
            servers.append(found)
        return servers

    def start(self, plan: PoolSpec) -> LiveServer:
        suffix = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(5))
        server = self.client.create(kinds.SERVER, manifests.server(self.build, plan, f"{name_of(self.build)}-{suffix}"))
        return LiveServer(server, ports=plan.ports)

    def complete(self, found: LiveServer) -> None:
        """Make what it lacks."""
        if not found.pod:
            try:
                found.pod = self.client.create(POD, manifests.pod(found.server, secrets.token_hex(12), self.course))
            except KubeError as error:
                found.void = error.status == 409
                raise
            # Not under a version: to lose this would be to lose the pod.
            metadata = {"uid": uid_of(found.server), "annotations": {kinds.POD_UID: uid_of(found.pod)}}
            path = kinds.SERVER.path(name_of(found.server), namespace_of(found.server))
            found.server = self.client.request("PATCH", path, {"metadata": metadata})
        if found.ports and not found.service:
            try:
                found.service = self.client.create(kinds.SERVICE, manifests.service(found.server))
            except KubeError as error:
                found.void = error.status == 409 and found.status.get("state") != ACTIVE
                raise
        elif found.service and found.service["spec"].get("selector") != (selector := self._selector(found)):
            patch = apply.merge_patch(found.service["spec"].get("selector", {}), selector)
            found.service = self.client.patch(kinds.SERVICE, found.service, {"spec": {"selector": patch}})

    def _selector(self, found: LiveServer) -> Object:
        return manifests.service(found.server)["spec"]["selector"]

    def deliver(self, found: LiveServer, claim: Claim | None) -> None:
        """Give the pod its holder's keys as they are now, or none."""
        # Only an Active server gets keys, since one that stands by can still go to someone else.
        # An Active one without a claim keeps them: the database has yet to take that claim in.
        if not found.pod or bool(claim) != (found.status.get("state") == ACTIVE):
            return
        wanted = handover.pod_metadata_of(claim) if claim else key_delivery.pod_metadata(None, "")
        if differs(found.pod, wanted):
            found.pod = self.client.patch(POD, found.pod, {"metadata": wanted})

    def report(self, found: LiveServer, claim: Claim | None) -> None:
        """Write the GameServer's status, and on it who holds it."""
        if not found.pod:
            return
        now, before = timezone.now(), found.status
        place = self._place(found.pod, before, now)
        address = server_state.address(found.service, place.pop("nodeAddress"))
        reachable = not found.ports or bool(found.service and (address or not found.balanced))
        status = before | (handover.activation(claim) if claim and before.get("state") == STANDING_BY else {})
        observed = server_state.read(status, found.pod, reachable=reachable, now=now)
        status |= place | {
            "state": observed.state,
            "health": "Healthy" if observed.healthy else "Unhealthy",
            "publicIP": address,
            "ports": server_state.port_pairs(found.server, found.service),
        }
        if observed.state in (INITIALIZING, STANDING_BY):
            status.setdefault(f"Reached{observed.state}On", timestamp(now))
        if patch := apply.merge_patch(before, {name: value for name, value in status.items() if value}):
            found.server = self.client.patch(kinds.SERVER, found.server, {"status": patch}, "status")
        found.observed = observed

        wanted: Object = {"labels": {}, "annotations": {}}
        if 0 < len(place["nodeName"]) <= 63:
            wanted["labels"][kinds.NODE_NAME] = place["nodeName"]
        if claim:
            holder = claim.tenant.name if claim.tenant else None
            wanted["annotations"] = {kinds.HOLDER: holder, kinds.EXPIRES_AT: timestamp(claim.expires_at)}
        if differs(found.server, wanted):
            found.server = self.client.patch(kinds.SERVER, found.server, {"metadata": wanted})

    def _place(self, pod: Object, status: Object, now: datetime) -> Object:
        name, host_ip = pod["spec"].get("nodeName", ""), pod.get("status", {}).get("hostIP", "")
        if name and name not in self._nodes:
            self._nodes[name] = self.client.get(NODE, name) or NODE.new(name)
        node = self._nodes.get(name) or NODE.new("none")
        born = time_or_none(node["metadata"].get("creationTimestamp")) or now
        age = status.get("nodeAge", 0) if status.get("nodeName") else (now - born).days
        return {"nodeName": name, "nodeAge": max(age, 0), "nodeAddress": server_state.node_address(node) or host_ip}

    def delete(self, found: LiveServer) -> None:
        """The cluster would collect the pod and the Service, but the holder's access should not wait for that."""
        for kind, item in ((kinds.SERVICE, found.service), (POD, found.pod)):
            if item and self.admitted and not is_terminating(item):
                self.client.delete(kind, item)
        self.client.delete(kinds.SERVER, found.server)


def differs(item: Object, wanted: Object) -> bool:
    present = {"labels": labels_of(item), "annotations": annotations_of(item)}
    return any(present[part].get(key) != value for part in present for key, value in wanted[part].items())
