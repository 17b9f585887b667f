"""The cluster owns both types. One that vanished is never written again, which could create a cloud resource."""

from collections.abc import Callable
from typing import Any

from addons.capacity.models import CapacityProviders, NodePool
from core.errors import Fault
from core.kube import apply
from core.kube.client import Client
from core.sync.cluster_owned import ClusterOwnedReconciler
from core.sync.reconcilers import ReconcileResult


class CloudReconciler(ClusterOwnedReconciler[Any]):
    rewrites_lost = False
    edits_terminating = False  # resuming it, or a wider policy, could take the cloud resource with it

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        """A new object is never laid over one of the same name that we had not seen: it may be anyone's."""
        row = self.model.objects.get(pk=pk)
        if not row.live:
            try:
                client = Client()
                live = client.get(self.kinds[0], row.name) if self.served(client) else None
            except Fault as fault:
                return ReconcileResult([fault])
            if live and not (self.accepts(live) and _holds(live, row.edit)):
                message = f"The cluster has another {self.kinds[0].name} of this name. Withdraw this one."
                return ReconcileResult([Fault(message, lasting=True)])
        return super().run(pk, still_leased)


def _holds(live: dict[str, Any], edit: dict[str, Any]) -> bool:
    """Whether this is what we wrote ourselves, in a reconcile that did not live to say so."""
    ours = {"spec": edit.get("spec", {})}
    return apply.patched(live, ours) == live


class NodePools(CloudReconciler):
    model = NodePool
    kinds = (NodePool.type.kind,)


class BatchCapacity(CloudReconciler):
    model = CapacityProviders
    kinds = (CapacityProviders.type.kind,)


RECONCILERS = (NodePools(), BatchCapacity())
