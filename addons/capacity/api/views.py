from typing import Any, ClassVar

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from addons.capacity import services
from addons.capacity.api import serializers as shapes
from addons.capacity.crossplane import services as cloud
from addons.capacity.models import CapacityProviders, CloudResource, NodePool
from core.api.paging import page_of
from core.api.views import AdminView, operation
from core.errors import Refused

Pool, Batch = shapes.CloudResourceSerializer, shapes.CapacityProvidersSerializer


class CapacityView(AdminView):
    section = "capacity"


class Capacity(CapacityView):
    @operation("getCapacity", "Compare demand with the nodes", answer=shapes.CapacitySerializer)
    def get(self, request: Request) -> Response:
        """Usage is what pods request. A person in several workspaces counts once, shared out among them.

        So a workspace's `used` is an estimate for planning. `usage/` has what it really reserved.
        """
        return self.answer(services.report(actor=self.actor))


class LabFit(CapacityView):
    @operation("checkLab", "Does a lab fit?", query=shapes.LabQuery, answer=shapes.FitSerializer)
    def get(self, request: Request) -> Response:
        return self.answer(services.lab_fits(actor=self.actor, question=self.query))


class NodePlan(CapacityView):
    @operation("planNodes", "Recommend node counts", query=shapes.PlanQuery, answer=shapes.NodePlanSerializer)
    def get(self, request: Request) -> Response:
        """For the whole cluster, on any provider or none."""
        return self.answer(services.plan(actor=self.actor, question=self.query))


class CloudView(CapacityView):
    model: ClassVar[type[CloudResource]]

    def find(self, name: str) -> Any:
        return cloud.find(self.actor, self.model, name)

    def fields(self) -> dict[str, Any]:
        """Once its shape is checked, the body has the services' own names."""
        self.body()
        return dict(self.request.data)

    def create(self) -> Response:
        fields = self.fields()
        row = cloud.create(actor=self.actor, model=self.model, name=fields.get("name", ""), fields=fields)
        return self.located(self.answer(row, 201), f"{row.name}/")

    def update(self, name: str) -> Response:
        row, fields = self.find(name), self.fields()
        if fields.get("name", name) != name:
            raise Refused("name", _("This is `%s` and cannot be changed here.") % name)
        return self.answer(cloud.update(actor=self.actor, row=row, fields=fields))

    def withdraw(self, name: str) -> Response:
        cloud.withdraw(actor=self.actor, row=self.find(name))
        return Response(status=204)


class NodePoolView(CloudView):
    model = NodePool


class NodePoolList(NodePoolView):
    @operation("listNodePools", "List NodePools", query=shapes.CloudQuery, answer=Pool)
    def get(self, request: Request) -> Response:
        return self.page(NodePool.objects.all())

    @operation("createNodePool", "Create or adopt a NodePool", body=Pool, answer=Pool, status=201)
    def post(self, request: Request) -> Response:
        """To adopt one from the cloud, give `externalName` and the policy `Observe`."""
        return self.create()


class NodePoolDetail(NodePoolView):
    @operation("getNodePool", "Read a NodePool", answer=Pool)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(self.find(name))

    @operation("updateNodePool", "Edit a NodePool", body=Pool, answer=Pool)
    def patch(self, request: Request, name: str) -> Response:
        """A block such as `config`, a list of one item, is merged like an object."""
        return self.update(name)


class NodePoolWithdrawal(NodePoolView):
    @operation("withdrawNodePoolChange", "Take back a change that is not in the cluster")
    def post(self, request: Request, name: str) -> Response:
        return self.withdraw(name)


class NodePoolRecommendation(NodePoolView):
    @operation("planNodePool", "Recommend a NodePool's size", query=shapes.PlanQuery, answer=shapes.NodePlanSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(services.plan(actor=self.actor, question=self.query, pool=self.find(name)))

    @operation("resizeNodePool", "Approve the recommendation", body=shapes.ResizeSerializer, answer=Pool)
    def post(self, request: Request, name: str) -> Response:
        """Send the counts that you saw, with the same parameters. If the recommendation has moved, it is refused."""
        pool, body = self.find(name), self.body()
        least, most = body["minNodeCount"], body["maxNodeCount"]
        return self.answer(cloud.approve(actor=self.actor, pool=pool, question=body, least=least, most=most))


class BatchView(CloudView):
    model = CapacityProviders


class BatchList(BatchView):
    @operation("listCapacityProviders", "List ClusterCapacityProviders", query=shapes.CloudQuery, answer=Batch)
    def get(self, request: Request) -> Response:
        return self.page(CapacityProviders.objects.all())

    @operation(
        "createCapacityProviders", "Create or adopt an ECS cluster's providers", body=Batch, answer=Batch, status=201
    )
    def post(self, request: Request) -> Response:
        """This replaces what the cluster has. To adopt that instead, give the policy `Observe`."""
        return self.create()


class BatchDetail(BatchView):
    @operation("getCapacityProviders", "Read an ECS cluster's providers", answer=Batch)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(self.find(name))

    @operation("updateCapacityProviders", "Edit an ECS cluster's providers", body=Batch, answer=Batch)
    def patch(self, request: Request, name: str) -> Response:
        return self.update(name)


class BatchWithdrawal(BatchView):
    @operation("withdrawCapacityProvidersChange", "Take back a change that is not in the cluster")
    def post(self, request: Request, name: str) -> Response:
        return self.withdraw(name)


class TaskSplit(BatchView):
    @operation(
        "splitTasks", "Preview how tasks split", query=shapes.SplitQuery, answer=page_of(shapes.TaskShareSerializer)
    )
    def get(self, request: Request, name: str) -> Response:
        """Approximate: ECS does not document how it rounds."""
        shares = cloud.split(actor=self.actor, row=self.find(name), **self.query)
        return self.whole_list(
            [
                {"capacityProvider": share.provider, "base": share.base, "weight": share.weight, "tasks": tasks}
                for share, tasks in shares
            ]
        )
