"""What importing a roster would do, row by row, worked out in a fixed number of queries.

A plan holds what the file says, and of other people only the members.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.actor import Actor
from core.errors import Refused
from core.text import clean_email, clean_text
from teaching.rosters.files import Row
from teaching.services import members
from tenants import services as tenants
from tenants.enrolment import matching
from tenants.enrolment.models import Invitation, Membership, Profile, Role
from tenants.models import Tenant
from workspaces.models import Workspace


class RosterAction(models.TextChoices):
    """In the order in which a preview shows them."""

    ERROR = "error", gettext_lazy("Problem")
    REMOVE = "remove", gettext_lazy("Remove")
    CREATE = "create", gettext_lazy("Create account")
    ENROL = "enrol", gettext_lazy("Enrol")
    INVITE = "invite", gettext_lazy("Invite")
    UNCHANGED = "unchanged", gettext_lazy("No change")
    SKIP = "skip", gettext_lazy("Skip")


@dataclass(slots=True)
class RosterStep:
    """`line` is None for someone who is not in the file. `note` is the problem of an error, and else a remark."""

    line: int | None
    action: RosterAction
    person: Profile
    note: str = ""
    tenant: Tenant | None = None
    invitation: Invitation | None = None  # the one that is withdrawn, or that this row takes the place of
    last_course: bool = False


@dataclass(frozen=True)
class RosterPlan:
    steps: list[RosterStep]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def counts(self) -> Counter[RosterAction]:
        return Counter(step.action for step in self.steps)

    def of(self, action: RosterAction) -> list[RosterStep]:
        return [step for step in self.steps if step.action == action]

    @property
    def removals(self) -> int:
        return self.counts[RosterAction.REMOVE]

    @property
    def additions(self) -> int:
        return self.counts[RosterAction.CREATE] + self.counts[RosterAction.ENROL] + self.counts[RosterAction.INVITE]

    @cached_property
    def digest(self) -> str:
        """Names these very changes. Enrolling and inviting count as one, since people sign in meanwhile."""
        kinds = {
            RosterAction.CREATE: "create",
            RosterAction.ENROL: "add",
            RosterAction.INVITE: "add",
            RosterAction.REMOVE: "remove",
        }
        changes = sorted(
            (kinds[step.action], step.person.username.lower() or step.person.email)
            for step in self.steps
            if step.action in kinds
        )
        return hashlib.sha256(json.dumps(changes).encode()).hexdigest()[:32]


_OF_MEMBERSHIP = ("role", "introduced", "given_first_name", "given_last_name", "given_email")


def make_plan(actor: Actor, workspace: Workspace, rows: Sequence[Row], *, sync: bool) -> RosterPlan:
    planner = _Planner(actor, workspace, rows)
    steps = [planner.step(row) for row in rows]
    notes = []
    if any(row.role == Role.MANAGER and step.action in _ADDING for row, step in zip(rows, steps, strict=True)):
        notes.append(_("An import makes nobody a manager. Promote them in the member list afterwards."))
    if sync and (line := planner.unclear_line):
        notes.append(
            _("Nobody is removed, because line %d has a problem and could be anyone. Correct it first.") % line
        )
    elif sync:
        steps += planner.leavers()
    return RosterPlan(steps, notes)


_ADDING = (RosterAction.CREATE, RosterAction.ENROL, RosterAction.INVITE)


def _person(row: Row) -> Profile:
    return Profile(row.username or "", row.email or "", row.first_name or "", row.last_name or "")


def _fault(person: Profile) -> str:
    """The reader's rules are about files; these are the ones that every entry point has."""
    try:
        if person.username:
            tenants.clean_username(person.username)
        if person.email:
            clean_email("email", person.email)
        clean_text("name", person.full_name, limit=511, required=False)
    except Refused as refusal:
        return refusal.message
    return ""


class _Planner:
    def __init__(self, actor: Actor, workspace: Workspace, rows: Sequence[Row]) -> None:
        self.actor, self.workspace, self.entry = actor, workspace, f"workspaces.{workspace.name}"
        entries = Membership.objects.filter(workspace=workspace, tenant__deleted_at=None).select_related("tenant")
        brief = entries.only(*_OF_MEMBERSHIP, *(f"tenant__{column}" for column in matching.BRIEF))
        self.members = {member.tenant_id: member for member in brief}
        self.blocked = set(workspace.blocks.values_list("tenant", flat=True))
        self.usernames = {row.username for row in rows if row.username}
        self.by_username = {member.tenant.username_key: member.tenant for member in self.members.values()}
        self.by_username |= matching.by_username(self.usernames - self.by_username.keys())
        self.by_address = matching.by_address(
            {row.email for row in rows if row.email and row.username not in self.by_username}
        )
        # The address that an earlier roster gave for a member is the managers' own word.
        self.members_by_address: dict[str, list[Membership]] = {}
        for member in self.members.values():
            for address in {member.given_email, matching.trusted_address(member.tenant)} - {""}:
                self.members_by_address.setdefault(address, []).append(member)
        self.invitations = list(workspace.invitations.all())
        self.invited_by_username = {one.username: one for one in self.invitations if one.username}
        self.invited_by_address: dict[str, list[Invitation]] = {}
        for invitation in self.invitations:
            if invitation.email:
                self.invited_by_address.setdefault(invitation.email, []).append(invitation)

        # What the rows have turned out to be.
        self.listed_tenants: set[int] = set()
        self.listed_invitations: set[int] = set()
        self.strangers: list[Profile] = []
        self.unclear_line = 0

    def step(self, row: Row) -> RosterStep:
        person = _person(row)
        if row.skipped:
            self._recognise(person)  # a repeated line may say more than the first
            return RosterStep(row.line, RosterAction.SKIP, person, row.skipped)
        if problem := row.problem or _fault(person):
            if not self._recognise(person):
                self.unclear_line = self.unclear_line or row.line
            return RosterStep(row.line, RosterAction.ERROR, person, problem)
        tenant = self._tenant(person)
        action, note = self._for_tenant(row, tenant) if tenant else self._for_stranger(row, person)
        step = RosterStep(row.line, action, person, note, tenant)
        if action in _ADDING:
            step.invitation = self._superseded(person)
        return step

    def _recognise(self, person: Profile) -> bool:
        """Keep whomever a line that is not imported may stand for. Returns whether there is any such person."""
        found = [self.by_username.get(person.username), self.by_address.get(person.email)]
        found += [member.tenant for member in self.members_by_address.get(person.email, ())]
        invited = [self.invited_by_username.get(person.username), *self.invited_by_address.get(person.email, ())]
        self.listed_tenants.update(tenant.pk for tenant in found if tenant)
        self.listed_invitations.update(invitation.pk for invitation in invited if invitation)
        return any(found) or any(invited)

    def _tenant(self, person: Profile) -> Tenant | None:
        if person.username in self.by_username:
            return self.by_username[person.username]
        sharing = self.members_by_address.get(person.email, [])
        if person.username:
            # Such a row's invitation went to the owner of the address, as nobody has the username.
            unlisted = (member.tenant for member in sharing if member.tenant.username_key not in self.usernames)
            owner = next((tenant for tenant in unlisted if matching.trusted_address(tenant) == person.email), None)
            return owner if owner and self.members[owner.pk].role != Role.CANDIDATE else None
        self.listed_tenants.update(member.tenant_id for member in sharing)
        enrolled = (member.tenant for member in sharing if member.role != Role.CANDIDATE)
        return self.by_address.get(person.email) or next(enrolled, None)

    def _for_tenant(self, row: Row, tenant: Tenant) -> tuple[RosterAction, str]:
        self.listed_tenants.add(tenant.pk)
        role = self.members[tenant.pk].role if tenant.pk in self.members else None
        if role == Role.MANAGER:
            return RosterAction.UNCHANGED, _("Stays a manager.")
        if role == Role.USER or (role and row.role == Role.CANDIDATE):
            elsewise = row.username and row.username != tenant.username_key
            return RosterAction.UNCHANGED, _("A member with another username has this address.") if elsewise else ""
        if row.role == Role.CANDIDATE:
            return RosterAction.SKIP, _("Had only asked to join.")
        if tenant.pk in self.blocked:
            return RosterAction.SKIP, _("Blocked from this workspace. Lift the block first.")
        if tenant.deleted_at or tenant.file_owns(self.entry):
            return RosterAction.ERROR, _("Only an admin can make it possible to add this person.")
        return RosterAction.ENROL, _("Their request to join is approved.") if role else ""

    def _for_stranger(self, row: Row, person: Profile) -> tuple[RosterAction, str]:
        self.strangers.append(person)
        waiting = [self.invited_by_username.get(person.username)]
        if found := list(filter(None, waiting if person.username else self.invited_by_address.get(person.email, ()))):
            self.listed_invitations.update(invitation.pk for invitation in found)
            return RosterAction.UNCHANGED, _("Already invited.")
        if row.role == Role.CANDIDATE:
            return RosterAction.SKIP, _("Had only asked to join.")
        if self.actor.is_admin and all(person) and person.email not in self.by_address:
            return RosterAction.CREATE, ""
        return RosterAction.INVITE, ""

    def _superseded(self, person: Profile) -> Invitation | None:
        """An invitation by address alone gives way to a row that says whose address it is."""
        for invitation in self.invited_by_address.get(person.email, ()):
            if not invitation.username and invitation.role == Role.USER:
                self.listed_invitations.add(invitation.pk)
                return invitation
        return None

    def leavers(self) -> list[RosterStep]:
        """Members and invited people who are not in the file. Managers and candidates are left alone."""
        steps = list(self._unlisted())
        alone = members.without_other_course(self.workspace, [step.tenant.pk for step in steps if step.tenant])
        for step in steps:
            step.last_course = bool(step.action == RosterAction.REMOVE and step.tenant and step.tenant.pk in alone)
        return steps

    def _unlisted(self) -> Iterator[RosterStep]:
        addresses = {person.email for person in self.strangers if not person.username}
        bare_usernames = any(not person.email for person in self.strangers)
        by_address = _("Not removed: the file has addresses without usernames, and one of them may be theirs.")
        by_username = _("Not removed: the file has usernames without addresses, and one of them may be theirs.")
        is_base = self.workspace.name in settings.PORTAL_BASE_WORKSPACES

        for member in self.members.values():
            tenant = member.tenant
            if member.role == Role.USER and tenant.pk not in self.listed_tenants:
                kept = ""
                if is_base or tenant.file_owns(self.entry):
                    kept = _("Not removed: their place is set by an admin.")
                elif tenant.email in addresses or (addresses and not tenant.email and not member.given_email):
                    kept = by_address
                person = member.profile(sees_all=self.actor.sees_all)
                yield RosterStep(None, RosterAction.SKIP if kept else RosterAction.REMOVE, person, kept, tenant)
        for one in self.invitations:
            if one.role == Role.USER and one.pk not in self.listed_invitations:
                kept = by_address if addresses and not one.email else ""
                kept = by_username if bare_usernames and not one.username else kept
                action = RosterAction.SKIP if kept else RosterAction.REMOVE
                yield RosterStep(None, action, one.profile(), kept or _("The invitation is withdrawn."), invitation=one)


def summary(plan: RosterPlan) -> str:
    words = {
        RosterAction.CREATE: _("%d created and enrolled"),
        RosterAction.ENROL: _("%d enrolled"),
        RosterAction.INVITE: _("%d invited"),
        RosterAction.REMOVE: _("%d removed"),
        RosterAction.UNCHANGED: _("%d already here and left as they were"),
        RosterAction.ERROR: _("%d left out because of a problem"),
    }
    parts = [text % plan.counts[action] for action, text in words.items() if plan.counts[action]]
    return ", ".join(parts) + "." if parts else _("Nothing was changed.")
