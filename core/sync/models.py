from datetime import datetime
from typing import Any, ClassVar, TypedDict

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core import names, quantity, quota
from core.kube.metadata import Owner
from core.loading import QuickLoading


class Purgeable(QuickLoading, models.Model):
    """Something whose volumes are destroyed once its date has come and the brake has let it through."""

    purge_after = models.DateTimeField(null=True, blank=True, db_index=True)
    purge_approved = models.BooleanField(default=False)

    class Meta:
        abstract = True

    @property
    def purging(self) -> bool:
        return self.purge_approved and self.purge_after is not None and self.purge_after <= timezone.now()


class Queued(QuickLoading, models.Model):
    """A row that is its own entry in the queue, so that no edit depends on Redis."""

    kind: ClassVar[str]
    timed: ClassVar[bool] = False  # hundreds fall due in the same second, so even urgent ones are taken in batches

    generation = models.PositiveBigIntegerField(default=0)
    synced_generation = models.PositiveBigIntegerField(default=0)
    pending_since = models.DateTimeField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    urgent = models.BooleanField(default=False)
    attempts = models.PositiveIntegerField(default=0)
    lease = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    last_error = models.TextField(blank=True)
    problems = models.JSONField(default=list, blank=True, help_text="What we cannot accept in the CR.")
    synced_at = models.DateTimeField(null=True, blank=True)

    objects: ClassVar[models.Manager[Any]] = models.Manager()

    class Meta:
        abstract = True

    @property
    def pending(self) -> bool:
        return self.generation > self.synced_generation


class Resource(Queued, Purgeable):
    """A tenant or a workspace: a row that is kept in step with its CR in both directions."""

    name = models.CharField(max_length=names.MAX_NAME, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True, blank=True)
    status = models.JSONField(default=dict, blank=True)
    gitops = models.JSONField(null=True, blank=True, help_text="The fields that a file owns; null when none does.")

    narrow_generation = models.PositiveBigIntegerField(
        default=0, db_default=0, help_text="The generation at which only the quota is left to sync."
    )

    # What we know of the CR.
    serial = models.PositiveBigIntegerField(default=0, help_text="The highest serial issued.")
    base_serial = models.PositiveBigIntegerField(default=0, help_text="The serial last seen on the CR.")
    cr_uid = models.CharField(max_length=64, blank=True)
    crd_uid = models.CharField(max_length=64, blank=True)
    cr_removed = models.BooleanField(default=False, help_text="The CR has been seen gone since the deletion.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def owner(self) -> Owner:
        return Owner(self.kind, self.name)

    @property
    def active(self) -> bool:
        """Whether it gives anyone access."""
        return not self.deleted_at

    @property
    def ready(self) -> bool:
        return bool(self.status.get("ready"))

    @property
    def namespaces(self) -> list["ManagedNamespace"]:
        raise NotImplementedError

    def file_owns(self, field: str) -> bool:
        """Whether a GitOps file owns a spec field such as `email` or `workspaces.physics`."""
        return field in (self.gitops or ()) or field.partition(".")[0] in (self.gitops or ())


class IssuedSpec(models.Model):
    """A spec that we wrote, or were about to write, to a CR. The serial on the CR names one as the merge base."""

    owner = models.CharField(max_length=300)
    serial = models.PositiveBigIntegerField()
    spec = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "serial"], name="one_spec_per_serial")]

    def __str__(self) -> str:
        return f"{self.owner} #{self.serial}"


class SeenVersion(models.Model):
    """The latest `resourceVersion` of a CR that we have taken in. It outlives a purge, and names nobody."""

    uid = models.CharField(max_length=64, primary_key=True)
    version = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"{self.uid} at {self.version}"


class Checkpoint(models.Model):
    """The database's half of `checkpoint`. There is one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    serial = models.PositiveBigIntegerField(default=0, help_text="The highest serial issued.")
    confirmed = models.PositiveBigIntegerField(default=0, help_text="The serial last written.")
    due_at = models.DateTimeField(default=timezone.now)
    set_back_at = models.DateTimeField(null=True, blank=True, help_text="When the cluster was last found to be older.")

    def __str__(self) -> str:
        return f"checkpoint {self.serial}"

    @classmethod
    def load(cls) -> "Checkpoint":
        return Checkpoint.objects.get_or_create(pk=1)[0]

    @classmethod
    def current(cls) -> "Checkpoint":
        """Writes nothing."""
        return Checkpoint.objects.first() or Checkpoint()


class UnpublishedChange(models.Model):
    """A revocation or a write of CRs that the checkpoint has yet to move on for. A row each, so that no edits wait."""

    cr_uid = models.CharField(max_length=64, blank=True, help_text="The new CR; empty for a revocation.")
    serial = models.PositiveBigIntegerField(null=True, blank=True, help_text="The first serial issued since.")

    def __str__(self) -> str:
        return self.cr_uid or "change"


class QuotaWarning(TypedDict):
    """That an owner was told of one exceeded limit."""

    limit: str  # this and `stopping` are as they were at the last live read, so that a change asks for another
    stopping: bool
    stop_at: str | None  # the time that they were given, if pods will be stopped
    approved: bool  # by the brake


class ManagedNamespace(Purgeable):
    """A namespace name reserved for one owner, and what was last seen under it."""

    class State(models.TextChoices):
        ABSENT = "absent", _("Not there")
        READY = "ready", _("Ready")
        FROZEN = "frozen", _("Locked")  # volumes kept; nobody gets in and nothing runs
        DELETING = "deleting", _("Being deleted")

    name = models.CharField(max_length=names.MAX_LABEL, unique=True)
    prefix = models.CharField(max_length=16)
    owner_kind = models.CharField(max_length=32)
    owner_name = models.CharField(max_length=names.MAX_NAME, db_index=True)
    enforced = models.BooleanField(
        default=False, db_default=False, help_text="Otherwise the admission policies only warn, as after an upgrade."
    )
    discard_uid = models.CharField(max_length=64, blank=True, help_text="Its owner confirmed deleting this very one.")

    # Written by reconciles.
    state = models.CharField(max_length=16, choices=State, default=State.ABSENT)
    uid = models.CharField(max_length=64, blank=True)
    deleting_since = models.DateTimeField(null=True, blank=True)
    blocker = models.TextField(blank=True)

    # Written by the watcher.
    hard = models.JSONField(default=dict, blank=True)
    used = models.JSONField(default=dict, blank=True)
    is_over_quota = models.BooleanField(db_default=False, default=False, help_text="`over_quota`, for queries.")
    refusal = models.TextField(blank=True)
    refusal_object = models.CharField(max_length=300, blank=True)
    refusal_at = models.DateTimeField(null=True, blank=True)

    # Written by `over_quota` and the brake.
    quota_warnings = models.JSONField(default=dict, db_default={}, blank=True, help_text="By the quota's key.")
    quota_lease_until = models.DateTimeField(null=True, blank=True, default=None, db_default=None)

    # Written by the review of GPU hours, while those of its person are used up.
    no_gpu_until = models.DateTimeField(null=True, blank=True, default=None, db_default=None, db_index=True)
    gpu_stop_at = models.DateTimeField(
        null=True, blank=True, default=None, db_default=None, help_text="The end of their warning, if they got one."
    )
    gpu_hours_cut = models.BooleanField(
        default=False, db_default=False, help_text="A new or lower limit used them up, so the brake counts the stop."
    )

    class Meta:
        # Each new tenant asks whether there is any such row.
        indexes = [models.Index(fields=["id"], condition=models.Q(enforced=False), name="namespace_only_warned")]

    def __str__(self) -> str:
        return self.name

    @property
    def owner(self) -> Owner:
        return Owner(self.owner_kind, self.owner_name)

    @property
    def usable(self) -> bool:
        return self.state == self.State.READY and not self.discarded

    @property
    def discarded(self) -> bool:
        return bool(self.uid) and self.uid == self.discard_uid

    @property
    def over_quota(self) -> list[str]:
        """The limits that running work exceeds, as it can after a quota was lowered."""
        return [
            key
            for key, limit in self.hard.items()
            if self.used.get(key, "0") != "0" and quantity.parse(self.used[key]) > quantity.parse(limit)
        ]

    @property
    def gpus_return_at(self) -> datetime | None:
        """While it has no GPUs for lack of hours. The clock alone ends that."""
        return self.no_gpu_until if self.no_gpu_until and timezone.now() < self.no_gpu_until else None

    def announced_stop(self, key: str) -> datetime | None:
        """For a limit that is 0 for lack of GPU hours: the time that the warning about those has given."""
        return self.gpu_stop_at if self.gpus_return_at and quota.is_gpu(quota.resource_name(key)) else None

    @property
    def stops_pods(self) -> bool:
        """Whether being over quota leads to more than a warning."""
        return settings.PORTAL_STOP_OVER_QUOTA and self.enforced

    @property
    def stop_times(self) -> dict[str, datetime]:
        """For each exceeded limit, when the pods that exceed it are stopped."""
        warnings = self.quota_warnings if self.stops_pods and self.usable else {}
        return {key: datetime.fromisoformat(one["stop_at"]) for key, one in warnings.items() if one["stop_at"]}

    def is_stop_approved(self, key: str) -> bool:
        """Using up one's own GPU hours is nobody's accident, so it does not wait for the brake."""
        return self.quota_warnings[key]["approved"] or bool(self.announced_stop(key) and not self.gpu_hours_cut)

    @property
    def due_to_stop(self) -> dict[str, datetime]:
        """Those whose time has come, and which the brake has let through."""
        now = timezone.now()
        return {key: at for key, at in self.stop_times.items() if at <= now and self.is_stop_approved(key)}

    def cr_status(self) -> dict[str, Any]:
        created = self.state == self.State.READY
        return {"created": created} if self.state == self.State.ABSENT else {"created": created, "name": self.name}


OVER_QUOTA = models.Q(state=ManagedNamespace.State.READY, is_over_quota=True)
WARNED = ~models.Q(quota_warnings={})


class Hold(models.Model):
    """The brake: a batch of purges, suspensions or stops that waits for an operator."""

    class Action(models.TextChoices):
        PURGE = "purge"
        SUSPEND = "suspend"
        STOP = "stop"  # pods, in namespaces that are over their quota

    action = models.CharField(max_length=16, choices=Action)
    reason = models.TextField()
    subjects = models.JSONField(default=list, blank=True, help_text="What releasing it lets through.")
    created_at = models.DateTimeField(default=timezone.now)
    released_at = models.DateTimeField(null=True, blank=True)
    released_by = models.CharField(max_length=255, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["action"], condition=models.Q(released_at=None), name="one_open_hold")
        ]

    def __str__(self) -> str:
        return f"{self.action} held: {self.reason}"


class Heartbeat(models.Model):
    """When a background part (`sweep`, `watcher`, `full pass`, `account check`) last ran, and how it went."""

    name = models.CharField(max_length=32, primary_key=True)
    at = models.DateTimeField()
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def beat(cls, name: str, error: str = "") -> None:
        beat = cls(name=name, at=timezone.now(), error=error)
        if not Heartbeat.objects.filter(name=name).update(at=beat.at, error=error):  # an upsert takes a transaction
            Heartbeat.objects.bulk_create(
                [beat], update_conflicts=True, unique_fields=["name"], update_fields=["at", "error"]
            )
