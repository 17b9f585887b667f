"""Inviting people who have no tenant yet, and turning their invitations into memberships."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from core import bulk, names
from core.actor import Actor
from core.audit.models import record_many
from core.errors import Refused
from core.keycloak import client as keycloak
from core.sync import restores
from core.transactions import writing
from tenants.enrolment import access, memberships
from tenants.enrolment.memberships import MembershipChange
from tenants.enrolment.models import Block, Invitation, Membership, Profile, Role, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace

MAX_WAITING = 20_000
KIND = "invitation"


def invite(actor: Actor, workspace: Workspace, people: Sequence[Profile], *, role: str, notify: bool) -> None:
    """Store invitations that are known to be new. The caller has checked who asks."""
    if not people:
        return
    if workspace.invitations.count() + len(people) > MAX_WAITING:
        raise Refused("", _("A workspace can have %d waiting invitations at most. Withdraw some first.") % MAX_WAITING)
    now = timezone.now() if keycloak.is_configured() else None
    rows = [
        {**person._asdict(), "lookup_due": now if person.username else None, "mail_due": notify} for person in people
    ]
    bulk.insert(Invitation, rows, workspace=workspace, role=role, invited_by=actor.name)
    record_many(actor, KIND, _subjects(people), action="invite", workspace=workspace.name, after={"role": role})
    memberships.wake_worker()


@writing()
def withdraw(*, actor: Actor, workspace: Workspace, ids: Collection[int]) -> int:
    """Returns how many of them were still waiting."""
    access.require_manager(actor, workspace.name)
    return discard(actor, workspace, list(workspace.invitations.filter(pk__in=ids)))


def discard(actor: Actor, workspace: Workspace, invitations: Sequence[Invitation], note: str = "") -> int:
    subjects = _subjects(invitation.profile() for invitation in invitations)
    record_many(actor, KIND, subjects, action="withdraw invitation", workspace=workspace.name, note=note)
    if invitations:
        restores.note_revocation()
    return Invitation.objects.filter(pk__in=[invitation.pk for invitation in invitations]).delete()[0]


def _subjects(people: Iterable[Profile]) -> list[dict[str, str]]:
    return [{"name": (person.username or person.email)[: names.MAX_NAME]} for person in people]


def take_up(actor: Actor, pairs: Iterable[tuple[Invitation, Tenant]], *, in_person: bool) -> None:
    """Give each tenant the place that was kept for them. Nobody is demoted, and a block holds."""
    by_workspace: dict[Workspace, list[tuple[Invitation, Tenant]]] = defaultdict(list)
    for invitation, tenant in pairs:
        by_workspace[invitation.workspace].append((invitation, tenant))
    for workspace, theirs in by_workspace.items():
        tenants = [tenant.pk for _invitation, tenant in theirs]
        blocked = Block.objects.filter(workspace=workspace, tenant__in=tenants)
        managers = Membership.objects.filter(workspace=workspace, tenant__in=tenants, role=Role.MANAGER)
        left_alone = {*blocked.values_list("tenant", flat=True), *managers.values_list("tenant", flat=True)}
        changes = [
            MembershipChange(
                tenant,
                one.role,
                one.profile(),
                in_person,
                "" if in_person or not one.mail_due else one.invited_by,
                synced_role=one.synced_role,
                synced_place=one.synced_place,
            )
            # Of two invitations for one person the later counts, so the higher role goes last.
            for one, tenant in sorted(theirs, key=lambda pair: -ShownRole.values.index(pair[0].role))
            if tenant.pk not in left_alone and not tenant.file_owns(f"workspaces.{workspace.name}")
        ]
        memberships.store_many(actor, workspace.name, changes, "An invitation was taken up.")
        Invitation.objects.filter(pk__in=[invitation.pk for invitation, _tenant in theirs]).delete()
