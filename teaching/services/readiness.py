"""Who is ready for the lab, and the two things that a teacher can do about the rest."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import models
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.mail import outbox
from core.sync import queue
from core.sync.models import ManagedNamespace
from core.text import clean_choice
from core.transactions import writing
from tenants.enrolment import access, matching
from tenants.enrolment.models import Invitation, Membership, Profile, Role
from tenants.keys import uses
from tenants.models import SshKey, Tenant
from workspaces.models import Workspace

LETTERS = 500  # in one transaction


class Lack(models.TextChoices):
    INVITED = "invited", gettext_lazy("Only invited")
    NEVER_SIGNED_IN = "neverSignedIn", gettext_lazy("Never signed in")
    NO_KEY = "noKey", gettext_lazy("No SSH key")
    IDLE = "idle", gettext_lazy("Namespace idle")
    FAILED = "failed", gettext_lazy("Set-up failed")
    PREPARING = "preparing", gettext_lazy("Being prepared")
    SUSPENDED = "suspended", gettext_lazy("Suspended")


#: What people can put right themselves.
REMINDABLE = (Lack.INVITED, Lack.NEVER_SIGNED_IN, Lack.NO_KEY, Lack.IDLE)


@dataclass(frozen=True)
class UnreadyPerson:
    name: str | None  # the tenant's; None for someone who is only invited
    profile: Profile
    lacks: list[Lack]
    address: str  # for reminders only: a manager may not know it yet


@dataclass(frozen=True)
class ReadinessBoard:
    people: list[UnreadyPerson]  # those who lack something
    total: int
    needs_key: bool = True  # whether anything in this workspace uses SSH keys

    @property
    def ready(self) -> int:
        return self.total - len(self.people)

    def lacking(self, lacks: Collection[str]) -> list[UnreadyPerson]:
        return [person for person in self.people if any(lack in lacks for lack in person.lacks)]


@dataclass
class ReadinessTally:
    total: int = 0
    ready: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Reminded:
    sent: int
    already: int  # reminded earlier today
    no_address: int


@dataclass(frozen=True)
class SyncProgress:
    """How far the cluster has followed the member list."""

    members: int
    pending: int
    failed: int
    invited: int
    looking_up: int

    @property
    def done(self) -> int:
        return self.members - self.pending - self.failed

    @property
    def busy(self) -> bool:
        return bool(self.pending or self.looking_up)


def _enrolled(actor: Actor, workspace: Workspace) -> models.QuerySet[Membership]:
    return access.visible_members(actor, workspace).exclude(role=Role.CANDIDATE)


def board(*, actor: Actor, workspace: Workspace) -> ReadinessBoard:
    """The class: members and invited people, without staff and candidates."""
    keyed = uses.in_workspaces([workspace.name])
    members = _enrolled(actor, workspace).filter(role=Role.USER, assistant=False).select_related("tenant__personal")
    everyone = [
        UnreadyPerson(
            one.tenant.name, one.profile(sees_all=actor.sees_all), _lacks(one.tenant, one.has_key), one.tenant.email
        )
        for one in members.annotate(has_key=_has_key_if_needed(keyed))
    ]
    invited = workspace.invitations.filter(role=Role.USER)
    everyone += [UnreadyPerson(None, one.profile(), [Lack.INVITED], one.email) for one in invited]
    everyone.sort(key=lambda person: (person.profile.last_name or str(person.profile)).casefold())
    return ReadinessBoard([person for person in everyone if person.lacks], len(everyone), bool(keyed))


def tallies(*, actor: Actor) -> dict[str, ReadinessTally]:
    """The board's figures for each workspace that the actor manages. The database counts them: the overview polls."""
    found = {name: ReadinessTally() for name in access.managed_workspaces(actor).values_list("name", flat=True)}
    working = models.Q(tenant__suspended_at=None)
    failed = working & ~models.Q(tenant__last_error="")
    ready = _has_key_if_needed(uses.in_workspaces(found)) & models.Q(
        working,
        tenant__last_login__isnull=False,
        tenant__idle=False,
        tenant__last_error="",
        tenant__personal__state=ManagedNamespace.State.READY,
        tenant__generation__lte=models.F("tenant__synced_generation"),
    )
    students = {"workspace__name__in": list(found), "role": Role.USER}
    members = Membership.objects.filter(**students, assistant=False, tenant__deleted_at=None)
    for name, *counts in members.values_list("workspace_id").annotate(
        total=models.Count("pk"), ready=models.Count("pk", filter=ready), failed=models.Count("pk", filter=failed)
    ):
        found[name] = ReadinessTally(*counts)
    invitations = Invitation.objects.filter(**students).values_list("workspace__name")
    for name, invited in invitations.annotate(models.Count("pk")):
        found[name].total += invited
    return found


def _has_key_if_needed(keyed: Collection[str]) -> models.Q:
    has_key = Exists(SshKey.objects.filter(tenant=OuterRef("tenant"), problem=""))
    return ~models.Q(workspace_id__in=keyed) | models.Q(has_key)


def _lacks(tenant: Tenant, has_key: bool) -> list[Lack]:
    """`tallies` has the same rule in SQL."""
    if tenant.suspended_at:
        return [Lack.SUSPENDED]
    missing = tenant.personal.state != ManagedNamespace.State.READY
    found = {
        Lack.NEVER_SIGNED_IN: not tenant.last_login,
        Lack.NO_KEY: not has_key,
        Lack.IDLE: tenant.idle,
        Lack.FAILED: bool(tenant.last_error),
        Lack.PREPARING: (missing or tenant.pending) and not tenant.idle and not tenant.last_error,
    }
    return [lack for lack, applies in found.items() if applies]


def progress(*, actor: Actor, workspace: Workspace) -> SyncProgress:
    """An invitation is looked up, then has a tenant, then is a membership. It is read in that order, so that one which
    moves on meanwhile is never missed, and the page does not stop early."""
    due = matching.open_invitations().filter(workspace=workspace).exclude(lookup_due=None)
    unsettled = set(due.values_list("pk", flat=True))
    unsettled |= {invitation.pk for invitation, _tenant in matching.invitations_with_tenants(workspace)}
    invited = workspace.invitations.count()
    failed = ~models.Q(tenant__last_error="")
    pending = models.Q(tenant__generation__gt=models.F("tenant__synced_generation")) & ~failed
    members = _enrolled(actor, workspace).aggregate(
        members=models.Count("pk"), pending=models.Count("pk", filter=pending), failed=models.Count("pk", filter=failed)
    )
    return SyncProgress(**members, invited=invited, looking_up=len(unsettled))


def remind(*, actor: Actor, workspace: Workspace, lacks: Collection[str]) -> Reminded:
    """Mail those who lack one of these things. It lists all their steps, since a workspace sends them one a day."""
    access.require_manager(actor, workspace.name)
    access.require_active(workspace)
    if not lacks:
        raise Refused("lacks", _("Choose whom to remind."))
    chosen = [clean_choice("lacks", lack, REMINDABLE) for lack in lacks]
    found = board(actor=actor, workspace=workspace)
    people = found.lacking(chosen)
    letters = [
        outbox.Letter(
            f"lab reminder {workspace.pk} {person.address} {timezone.localdate()}",
            person.address,
            "lab_reminder",
            {"workspace": workspace, "by": actor.name, "lacks": person.lacks, "needs_key": found.needs_key},
        )
        for person in people
        if person.address
    ]
    sent = 0
    for start in range(0, len(letters), LETTERS):
        with writing():
            sent += outbox.post_many(letters[start : start + LETTERS])
    if sent:
        record(actor, "remind", workspace.kind, workspace.name, workspace=workspace.name, after={"sent": sent})
    return Reminded(sent, len(letters) - sent, len(people) - len(letters))


@writing()
def prepare(*, actor: Actor, workspace: Workspace) -> int:
    """Count everyone as having just visited. Returns how many idle or failed namespaces get a reconcile."""
    access.require_manager(actor, workspace.name)
    access.require_active(workspace)
    tenants = Tenant.objects.filter(pk__in=_enrolled(actor, workspace).values("tenant"), suspended_at=None)
    woken = queue.mark_due(tenants.filter(models.Q(idle=True) | ~models.Q(last_error="")), bulk=True)
    tenants.update(active_at=timezone.now(), idle=False)
    record(
        actor, "prepare namespaces", workspace.kind, workspace.name, workspace=workspace.name, after={"woken": woken}
    )
    return woken
