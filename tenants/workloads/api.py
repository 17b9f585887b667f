"""A tenant's workloads, live from the cluster."""

from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Shape, Text
from core.api.paging import page_of
from core.api.views import operation
from core.kube.kinds import namespace_of
from tenants.api.views import TenantView
from tenants.workloads import inventory, reading, states


class WorkloadSerializer(Shape):
    namespace = Text()
    kind = Text(help_text=f"One of {', '.join(kind.name for kind in inventory.KINDS)}.")
    name = Text()
    state = Text(help_text=f"One of {', '.join(states.STATES)}.")
    reason = Text(allow_null=True, help_text="For people: what is wrong, and what to do.")


class WorkloadList(TenantView):
    @operation("listWorkloads", "List what runs, and why it is stuck", answer=page_of(WorkloadSerializer))
    def get(self, request: Request, name: str) -> Response:
        """Live from the cluster: 503 while that is down. The tenant sees that an admin has looked."""
        return self.whole_list(
            [
                {
                    "namespace": namespace_of(one.item),
                    "kind": one.kind.name,
                    "name": one.name,
                    "state": one.state.state,
                    "reason": one.state.reason,
                }
                for one in reading.of_tenant(self.actor, self.find(name))
            ]
        )
