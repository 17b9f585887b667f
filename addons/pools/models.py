from functools import cached_property

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from addons.pools import scaling
from addons.pools.specs import PoolSpec
from core.sync.cluster_owned import ClusterOwned
from tenants.models import Tenant
from workspaces.models import Workspace


class Pool(ClusterOwned):
    """A GameServerBuild in a workspace's namespace."""

    kind = "pool"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="pools")
    build_id = models.CharField(max_length=36, blank=True, db_index=True, help_text="The first that it had.")
    outer_ports = models.PositiveIntegerField(default=0, help_text="How many ports each server exposes.")
    crashes = models.PositiveIntegerField(default=0)
    last_crash = models.TextField(blank=True)
    early_exits = models.PositiveIntegerField(default=0, help_text="Passes in a row in which a new server had ended.")
    paused_until = models.DateTimeField(null=True, blank=True)
    revision = models.CharField(max_length=16, blank=True)
    obstacles = models.JSONField(default=list, blank=True, help_text="Why it starts fewer servers than it should.")

    class Meta(ClusterOwned.Meta):
        ordering = ["namespace", "name"]

    @cached_property
    def plan(self) -> PoolSpec:
        return PoolSpec.of(self.cr)

    @property
    def title(self) -> str:
        return self.plan.fields.get("titleID", self.name)

    @property
    def unhealthy(self) -> bool:
        return scaling.is_unhealthy(self.crashes, self.plan.threshold)


class Server(models.Model):
    """A GameServer. This row decides between a claim and a scale-down, and between two claims."""

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="servers")
    name = models.CharField(max_length=253)
    uid = models.CharField(max_length=64, unique=True)
    version = models.CharField(max_length=32, blank=True)
    pod_uid = models.CharField(max_length=64, blank=True)
    revision = models.CharField(max_length=16, blank=True)
    size = models.JSONField(help_text="What it takes from the budget.")
    created_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=16, blank=True)
    ready = models.BooleanField(default=False)
    retired = models.BooleanField(default=False, help_text="It is to be deleted, and is never handed out.")
    note = models.TextField(blank=True)
    node_age = models.PositiveIntegerField(default=0)
    address = models.CharField(max_length=253, blank=True)
    port_pairs = models.TextField(blank=True)
    ports = models.JSONField(default=list, blank=True, help_text="Each exposed port's name, protocol and outer number.")
    ssh_user = models.CharField(max_length=32, blank=True)
    password = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Ending(models.TextChoices):
    RELEASED = "released", _("Released")
    STOPPED = "stopped", _("Stopped by a teacher or an admin")
    EXPIRED = "expired", _("Its time was up")
    REVOKED = "revoked", _("Access to the workspace ended")
    GPU_HOURS = "gpuHours", _("The week’s GPU hours were used up")
    COMPLETED = "completed", _("Its program ended")
    CRASHED = "crashed", _("It crashed")
    LOST = "lost", _("It was removed from the cluster")
    POOL_DELETED = "poolDeleted", _("Its pool was deleted")
    FAILED = "failed", _("It could not be handed over")


class ClaimState(models.TextChoices):
    STARTING = "starting"
    READY = "ready"
    NOT_ANSWERING = "notAnswering"
    ENDED = "ended"


class Claim(models.Model):
    """One use of one server. It is kept for a while after its end, so that its holder can see what happened."""

    free_text = ("cookie", "players")  # searched when a person is erased

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    pool = models.ForeignKey(Pool, models.SET_NULL, null=True, related_name="claims")
    pool_name = models.CharField(max_length=253)
    title = models.CharField(max_length=255)
    server = models.OneToOneField(Server, models.SET_NULL, null=True, related_name="claim")
    server_name = models.CharField(max_length=253)
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="claims", help_text="None for a script.")
    session_id = models.CharField(max_length=255)
    cookie = models.TextField(blank=True)
    players = models.JSONField(default=list, blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    hand_over_at = models.DateTimeField(
        null=True, blank=True, help_text="When a worker is to hand the server over. None once it is."
    )
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True, db_index=True)
    ending = models.CharField(max_length=16, choices=Ending, blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["pool", "session_id"])]

    def __str__(self) -> str:
        return self.server_name

    @property
    def state(self) -> ClaimState:
        if self.ended_at:
            return ClaimState.ENDED
        if self.hand_over_at:
            return ClaimState.STARTING
        return ClaimState.READY if self.server and self.server.ready else ClaimState.NOT_ANSWERING

    @property
    def password(self) -> str:
        """Not before the hand-over: should that fail, the server can still go to someone else."""
        return self.server.password if self.server and not self.hand_over_at and not self.ended_at else ""

    @property
    def session(self) -> dict[str, object]:
        """As it stands in the GameServer's status."""
        fields = {"sessionID": self.session_id, "sessionCookie": self.cookie, "initialPlayers": self.players}
        return {name: value for name, value in fields.items() if value}


class Budget(models.Model):
    """What all of a workspace's pools may use together. A workspace has a row from its first pool on."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="pool_budget")
    quota = models.JSONField(null=True, blank=True, help_text="cpu, memory and instances; null for the default.")

    class Meta:
        verbose_name = "pool budget"

    def __str__(self) -> str:
        return str(self.workspace)
