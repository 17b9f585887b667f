from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from addons.capacity.crossplane import ecs, services
from addons.capacity.crossplane.progress import CloudState
from addons.capacity.load import Load
from addons.capacity.models import CloudResource
from addons.capacity.services import LAB_HOURS, LIMITS
from core import names
from core.api.errors import CauseSerializer
from core.api.fields import Choice, Flag, Quantity, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.resources import SyncSerializer


def _count(name: str, help_text: str, *, required: bool = False) -> Whole:
    return Whole(min_value=1, max_value=LIMITS[name], required=required, help_text=help_text)


class LoadSerializer(Shape):
    cpu = serializers.FloatField(help_text="Cores.")
    memory = Whole(help_text="Bytes.")
    pods = serializers.FloatField()

    def to_representation(self, instance: Load) -> Any:
        return {"cpu": round(instance.cpu / 1000, 3), "memory": round(instance.memory), "pods": round(instance.pods, 3)}


class DemandRowSerializer(Shape):
    workspace = Text(source="name", help_text="Empty for personal quotas, sandboxes and people in no workspace.")
    prettyName = Text(source="label")
    people = Whole()
    promised = LoadSerializer()
    used = LoadSerializer()
    booked = LoadSerializer()


class ClusterNodeSerializer(Shape):
    name = Text()
    pool = Text()
    allocatable = LoadSerializer(source="size")
    obstacle = Text(help_text="Why it does not count; empty if it does.")


class ResourceBalanceSerializer(Shape):
    resource = Text(help_text="Such as `nvidia.com/gpu`. Storage is `requests.storage`, in bytes.")
    promised = Whole()
    used = Whole()
    allocatable = Whole(allow_null=True, help_text="On the nodes that members can use. Null for storage.")
    others = Whole(help_text="Requested by pods outside the portal's namespaces.")


class CapacitySerializer(Shape):
    readAt = Time(source="supply.census.at", allow_null=True, help_text="When the nodes were last read.")
    error = Text(source="supply.census.error", help_text="Why they could not be read since.")
    until = Time(help_text="Bookings count up to then.")
    allocatable = LoadSerializer(source="supply.allocatable")
    others = LoadSerializer(source="supply.others", help_text="Requested by pods outside the portal's namespaces.")
    promised = LoadSerializer(source="demand.promised")
    used = LoadSerializer(source="demand.used")
    booked = LoadSerializer(source="demand.booked", help_text="The most at any one moment.")
    needed = LoadSerializer(source="demand.needed", help_text="`used`, and what is booked but not running yet.")
    otherResources = ResourceBalanceSerializer(source="other", many=True)
    workspaces = DemandRowSerializer(source="demand.rows", many=True)
    nodes = ClusterNodeSerializer(source="supply.nodes", many=True)


class LabQuery(Shape):
    students = _count("students", "How many work at once.", required=True)
    workspace = Text(required=False, help_text="Its quota is what each student takes, unless that is given.")
    cpu = Text(required=False, help_text="For each student, such as `500m`.")
    memory = Text(required=False, help_text="For each student, such as `2Gi`.")
    pods = _count("pods", "For each student.")
    startsAt = Time(required=False, help_text="By default, now.")
    hours = _count("hours", f"By default, {LAB_HOURS}.")
    withoutPools = Flag(required=False, help_text="The lab uses none of the workspace's pools, so none limits it.")


class FitSerializer(Shape):
    fits = Flag()
    seats = Whole(help_text="How many students there is room for.")
    limit = Text(
        help_text="What runs out first: `cpu`, `memory`, `pods`, a resource such as `nvidia.com/gpu`, "
        "`nodes` if what is left is in small pieces, `pool` if its largest pool is smaller, "
        "or `labels` if the cluster lacks one that it requires."
    )
    problems = serializers.ListField(child=Text(), help_text="Missing labels and GPUs, and pools that are too small.")
    moreNodes = Whole(source="more_nodes", allow_null=True, help_text="Of the usual size; null if none would help.")
    seat = LoadSerializer()
    wanted = LoadSerializer()
    free = LoadSerializer()


class PlanQuery(Shape):
    cpu = Quantity(required=False, help_text="What one node offers. By default, as the nodes that are there.")
    memory = Quantity(required=False)
    pods = _count("pods", "The most on one node.")
    concurrency = _count("concurrency", "The percentage of the promised quota that is in use at once.")
    cap = _count("cap", "The most nodes to recommend.")


class ResizeSerializer(PlanQuery):
    minNodeCount = Whole(min_value=1, help_text="As you saw it recommended.")
    maxNodeCount = Whole(min_value=1)


class NeedSerializer(Shape):
    demand = LoadSerializer()
    nodes = serializers.DictField(child=Whole(), source="by_resource", help_text="By resource.")


class NodePlanSerializer(Shape):
    minNodeCount = Whole(source="recommendation.minimum")
    maxNodeCount = Whole(source="recommendation.maximum")
    capped = Flag(source="recommendation.capped", help_text="The demand asks for more than the cap.")
    cap = Whole(source="recommendation.cap")
    concurrency = Whole()
    node = LoadSerializer(source="recommendation.node")
    steady = NeedSerializer(source="recommendation.steady", help_text="Usage and bookings, behind the minimum.")
    busy = NeedSerializer(source="recommendation.busy", help_text="Quota times concurrency, behind the maximum.")
    otherNodes = Whole(source="other_nodes", help_text="Nodes outside the pool, whose room is taken off the demand.")


class CloudProgressSerializer(Shape):
    state = Choice(CloudState.values)
    message = Text()


class CloudResourceSerializer(Shape):
    name = Text(required=False, max_length=names.MAX_NAME, help_text="It cannot be changed.")
    spec = serializers.DictField(required=False, help_text="As in the CRD's v1beta1. In a PATCH, a merge patch.")
    paused = Flag(source="managed.pause_marked", required=False)
    externalName = Text(source="managed.external_name", required=False, help_text="Its name in the cloud.")
    progress = CloudProgressSerializer(read_only=True)
    problems = serializers.SerializerMethodField(help_text="Rules that it breaks, as one made with kubectl can.")
    deletesCloudResource = Flag(
        source="managed.deletes_cloud_resource", read_only=True, help_text="Whether `kubectl delete` would."
    )
    status = serializers.DictField(read_only=True, help_text="The provider's report.")
    sync = SyncSerializer(source="*", read_only=True)

    @extend_schema_field(CauseSerializer(many=True))
    def get_problems(self, row: CloudResource) -> list[dict[str, str]]:
        return [{"field": found.field, "message": found.message} for found in services.problems(row)]


class CapacityProvidersSerializer(CloudResourceSerializer):
    workspace = Text(source="managed.workspace", required=False, help_text="The course whose batch jobs run there.")
    preset = Choice(ecs.PRESETS, required=False, write_only=True, help_text="Replaces the default strategy.")


class CloudQuery(ListQuery):
    default_ordering = "name"
    searched = ("name",)


class SplitQuery(Shape):
    tasks = Whole(min_value=1, max_value=services.MAX_TASKS)
    preset = Choice(ecs.PRESETS, required=False, help_text="Try this in place of the present strategy.")


class TaskShareSerializer(Shape):
    capacityProvider = Text()
    base = Whole()
    weight = Whole()
    tasks = Whole()
