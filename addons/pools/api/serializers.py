from functools import cached_property
from typing import Any

from django.db.models import Q
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from addons.pools import access, connection, specs, status
from addons.pools.models import Claim, ClaimState, Ending, Pool, Server
from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.resources import SyncSerializer
from tenants.enrolment.access import managed_workspaces

_PRIVATE = ("template", "buildMetadata", "obstacles", "lastCrash", "sync")


class BuildMetadataSerializer(Shape):
    key = Text()
    value = Text()


class WarmUpSerializer(Shape):
    startsAt = Text(help_text="Such as `2030-01-31T08:50:00Z`.")
    endsAt = Text()
    servers = Whole(min_value=1, help_text="Standing by and claimed together.")


class PoolStatusSerializer(Shape):
    currentPending = Whole()
    currentInitializing = Whole()
    currentStandingBy = Whole()
    currentActive = Whole()
    crashesCount = Whole()
    currentStandingByReadyDesired = Text()
    health = Choice(["Healthy", "Unhealthy"])


class PoolSerializer(Shape):
    """Members do not get the template, the metadata or what went wrong. A field that `kubectl` garbled is left out."""

    sometimes = (*specs.FIELDS, *_PRIVATE)

    name = Text(max_length=253, help_text="It cannot be changed.")
    titleID = Text(required=False, help_text="The name that people see. By default `name`.")
    buildID = Text(required=False, help_text="A UUID, by default a new one. It cannot be changed.")
    standingBy = Whole(min_value=0, help_text="How many unclaimed servers to keep.")
    max = Whole(min_value=0, help_text="The most servers, claimed or not.")
    crashesToMarkUnhealthy = Whole(min_value=0, required=False, allow_null=True)
    template = serializers.DictField(help_text="A pod template.")
    portsToExpose = serializers.ListField(child=Whole(), required=False, help_text="By default every named port.")
    buildMetadata = BuildMetadataSerializer(many=True, required=False, allow_null=True)
    sessionMinutes = Whole(min_value=1, required=False, allow_null=True, help_text="Null for the site's default.")
    sshUser = Text(required=False, allow_null=True, help_text="Whose keys are set. Null for `root`.")
    requiredLabels = serializers.DictField(child=Text(), required=False, allow_null=True)
    warmUps = WarmUpSerializer(many=True, required=False, allow_null=True)
    workspace = Text(read_only=True)
    namespace = Text(read_only=True)
    status = PoolStatusSerializer(read_only=True)
    obstacles = serializers.ListField(child=Text(), read_only=True, help_text="Why fewer servers start than should.")
    lastCrash = Text(read_only=True)
    sync = SyncSerializer(read_only=True)

    @cached_property
    def _managed(self) -> set[int]:
        return set(managed_workspaces(self.context["actor"]).values_list("pk", flat=True))

    def to_representation(self, pool: Pool) -> dict[str, Any]:
        shown = {
            "name": pool.name,
            **pool.plan.fields,
            "workspace": pool.workspace.name,
            "namespace": pool.namespace,
            "status": status.status(pool),
            "obstacles": pool.obstacles,
            "lastCrash": pool.last_crash,
            "sync": SyncSerializer(pool).data,
        }
        if self.context["actor"].sees_all or pool.workspace_id in self._managed:
            return shown
        return {name: value for name, value in shown.items() if name not in _PRIVATE}


class PoolQuery(ListQuery):
    filters = {"workspace": "workspace__name"}

    workspace = Text(required=False)


class ServerSerializer(Shape):
    name = Text()
    state = serializers.SerializerMethodField(help_text="As in a GameServer's status. Empty while pending.")
    ready = Flag()
    note = Text(help_text="Why it is not ready.")
    createdAt = Time(source="created_at")
    claim = serializers.SerializerMethodField(help_text="The id of its claim.")

    def get_state(self, server: Server) -> str:
        return status.state_of(server)

    def get_claim(self, server: Server) -> int | None:
        claim = status.claim_on(server)
        return claim.pk if claim else None


class WaySerializer(Shape):
    name = Text()
    protocol = Text()
    host = Text()
    port = Whole()
    command = Text(help_text="What to type, for an SSH port or through the bastion.")
    url = Text()


class ClaimSerializer(Shape):
    id = Whole()
    workspace = Text(source="workspace.name")
    pool = Text(source="pool_name")
    server = Text(source="server_name")
    tenant = serializers.SerializerMethodField(help_text="Null for an admin's script.")
    sessionID = Text(source="session_id")
    state = Choice(ClaimState.values, help_text="While it is `starting` it lets nobody in, and `server` can change.")
    startedAt = Time(source="started_at")
    expiresAt = Time(source="expires_at")
    endedAt = Time(source="ended_at", allow_null=True)
    ending = Choice(["", *Ending.values], help_text="Why it ended.")
    ports = serializers.SerializerMethodField(help_text="How to reach it, until it ends.")
    password = serializers.SerializerMethodField(help_text="For its holder, if the template uses `SERVER_PASSWORD`.")

    def get_tenant(self, claim: Claim) -> str | None:
        return claim.tenant.name if claim.tenant else None

    @extend_schema_field(WaySerializer(many=True))
    def get_ports(self, claim: Claim) -> Any:
        return WaySerializer([] if claim.ended_at else connection.to_ports(claim.server), many=True).data

    def get_password(self, claim: Claim) -> str | None:
        return claim.password or None if access.may_enter(self.context["actor"], claim) else None


class NewClaimSerializer(Shape):
    tenant = Text(required=False, help_text="For admins: the member who is to hold it.")
    sessionID = Text(required=False, help_text="A random UUID. With a new one, a holder gets a further server.")
    wait = Flag(required=False, help_text="With `false` the answer comes at once, while `state` is `starting`.")


class ClaimQuery(ListQuery):
    filters = {
        "workspace": "workspace__name",
        "pool": "pool_name",
        "tenant": "tenant__name",
        "active": Q(ended_at=None),
    }

    workspace = Text(required=False)
    pool = Text(required=False)
    tenant = Text(required=False)
    active = Flag(required=False)


class AllocateSerializer(Shape):
    """As Thundernetes reads it: names in any case, and other fields ignored."""

    buildID = Text(help_text="A random UUID (version 4).")
    sessionID = Text(help_text="A random UUID (version 4). The same one gives the same server.")
    sessionCookie = Text(required=False, allow_null=True)
    initialPlayers = serializers.ListField(child=Text(), required=False, allow_null=True)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            known = {name.lower(): name for name in dict(self.fields)}
            data = {known[name.lower()]: value for name, value in data.items() if name.lower() in known}
        return super().to_internal_value(data)


class AllocationSerializer(Shape):
    IPV4Address = Text(source="server.address")
    Ports = Text(source="server.port_pairs", help_text="`container:outer` pairs, joined by commas.")
    SessionID = Text(source="session_id")


class PoolBudgetSerializer(Shape):
    budget = QuotaSerializer(help_text="What the workspace's pools may use together. `instances` are servers.")
    default = Flag(help_text="Whether that is the site's default.")
    used = QuotaSerializer()
