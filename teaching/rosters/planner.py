"""Deciding what an import does with each row, and with those who are not in the file."""

from collections.abc import Callable, Iterator, Sequence

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.actor import Actor
from core.errors import Refused
from core.text import clean_email, clean_text
from teaching.rosters.files import Row
from teaching.rosters.known import KnownPeople, login
from teaching.rosters.plans import ADDING, RosterAction, RosterPlan, RosterStep, StaffChoice, summary
from teaching.services import members
from tenants import services as tenants
from tenants.enrolment import matching
from tenants.enrolment.models import STAFF_ROLES, Invitation, Membership, Profile, Role, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace

__all__ = ["RosterAction", "RosterPlan", "RosterStep", "StaffChoice", "make_plan", "summary"]

_Verdict = tuple[RosterAction, str]
_Removable = Callable[[Membership | Invitation], bool]
_RAISED_BY: dict[str, RosterAction] = {Role.MANAGER: RosterAction.PROMOTE, ShownRole.ASSISTANT: RosterAction.ASSIST}


def make_plan(
    actor: Actor,
    workspace: Workspace,
    rows: Sequence[Row],
    *,
    sync: bool,
    role: str = Role.USER,
    staff: str = StaffChoice.SKIP,
    removable: _Removable = lambda place: place.shown_role == Role.USER,
) -> RosterPlan:
    """Everyone gets `role`, except that `staff` decides for those whom the file calls teachers. Nobody is demoted.

    A sync removes those who are `removable`. By default it leaves staff and candidates alone.
    """
    planner = _Planner(actor, workspace, rows)
    steps = [planner.step(row, _role_for(row, role, staff)) for row in rows]
    notes, warning = [], ""
    if sync and (line := planner.unclear_line):
        notes.append(
            _("Nobody is removed, because line %d has a problem and could be anyone. Correct it first.") % line
        )
    elif sync:
        steps += planner.leavers(removable)
        if all(row.role for row in rows if not row.skipped):
            _spare_the_deleted(steps)
        warning = _mismatch(steps, planner.known)
    elif count := planner.dropped_but_here():
        note = ngettext(
            "%d person who has left according to the file is still here. A sync removes them.",
            "%d people who have left according to the file are still here. A sync removes them.",
            count,
        )
        notes.append(note % count)
    return RosterPlan(steps, [warning, *notes] if warning else notes, warning)


def _role_for(row: Row, role: str, staff: str) -> str:
    """An assistant in the portal's own export does not become a manager along with its managers."""
    if row.role == ShownRole.ASSISTANT and staff == StaffChoice.MANAGER:
        return ShownRole.ASSISTANT
    return row.gets or (staff if row.staff else role)


def is_above(role: str, other: str) -> bool:
    return ShownRole.values.index(role) < ShownRole.values.index(other)


def _spare_the_deleted(steps: Sequence[RosterStep]) -> None:
    """An export lists no deleted account, and one that comes back unedited must change nothing."""
    deleted = [step for step in steps if step.action == RosterAction.REMOVE and step.tenant and step.tenant.deleted_at]
    if len(deleted) == RosterPlan(list(steps)).changes:
        for step in deleted:
            step.action, step.last_course = RosterAction.SKIP, False
            step.note = _("Not removed: their account is deleted, so an export does not list them.")


def _mismatch(steps: Sequence[RosterStep], known: KnownPeople) -> str:
    """A class that is swapped for strangers is more likely the same class under other names."""
    present = [*(one.shown_role for one in known.entries), *(one.role for one in known.invitations)].count(Role.USER)
    removed = [step.person for step in steps if step.action == RosterAction.REMOVE]
    new = [step.person for step in steps if step.action in (RosterAction.INVITE, RosterAction.CREATE)]
    if 2 * len(removed) <= present or 2 * len(new) < len(removed):
        return ""
    return _(
        "This looks wrong: it removes %(removed)d of %(present)d people, and adds %(new)d whom the portal does not "
        "know. The list may name the same people in another way, such as “%(theirs)s” where this workspace has "
        "“%(ours)s”. Check where its usernames come from, and that it is for this course."
    ) % {
        "removed": len(removed),
        "present": present,
        "new": len(new),
        "theirs": new[0].username or new[0].email,
        "ours": removed[0].username or removed[0].email,
    }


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


def _corrected(invitation: Invitation, person: Profile) -> Profile:
    """What the row says, and for the rest what the invitation said."""
    old = invitation.profile()
    named = person if person.full_name and person.full_name != old.full_name else old
    if not login(person):
        return old._replace(email=old.email or person.email, first_name=named.first_name, last_name=named.last_name)
    return Profile(person.username, person.email or old.email, named.first_name, named.last_name)


class _Planner:
    def __init__(self, actor: Actor, workspace: Workspace, rows: Sequence[Row]) -> None:
        self.actor, self.workspace, self.entry = actor, workspace, f"workspaces.{workspace.name}"
        self.known = KnownPeople(workspace, rows)
        self.blocked = {tenant.pk for tenant in self.known.blocked}
        self.blocked_addresses = {matching.trusted_address(tenant) for tenant in self.known.blocked} - {""}
        self.blocked_typed_addresses = {tenant.email for tenant in self.known.blocked} - {""}

        # What the rows have turned out to be.
        self.listed: set[Tenant | Invitation] = set()
        self.dropped: set[Tenant | Invitation] = set()
        self.lines: dict[Tenant | Invitation, int] = {}
        self.strangers: list[Profile] = []
        self.unclear_line = 0

    def step(self, row: Row, role: str) -> RosterStep:
        person = _person(row)
        if row.skipped:  # A repeated line may say more than the first.
            (self.dropped if row.left else self.listed).update(self._candidates(person))
            return RosterStep(row.line, RosterAction.SKIP, person, row.skipped)
        if problem := row.problem or _fault(person):
            self.listed.update(found := self._candidates(person))
            self.unclear_line = self.unclear_line or (0 if found else row.line)
            return RosterStep(row.line, RosterAction.ERROR, person, problem)

        tenant, invitations = self.known.tenant(person), self.known.invitations_of(person)
        self.listed.update(invitations, [tenant] if tenant else [])
        if not login(person) and person.username not in self.known.by_username:
            self.listed.update(member.tenant for member in self.known.members_by_address[person.email])
        if not tenant:
            self.strangers.append(person)
        if (same := tenant or next(iter(invitations), None)) in self.lines:
            return RosterStep(row.line, RosterAction.SKIP, person, _("Already on line %d.") % self.lines[same])
        if role in STAFF_ROLES and not login(person):
            # Promoting an invitation under a username would give the rights to someone whom this line does not name.
            invitations = [one for one in invitations if not is_above(role, one.role) or not login(one.profile())]
        if same := tenant or next(iter(invitations), None):
            self.lines[same] = row.line

        step = RosterStep(row.line, RosterAction.SKIP, person, tenant=tenant)
        step.place = self.known.members.get(tenant.pk) if tenant else next(iter(invitations), None)
        step.role = role if role in STAFF_ROLES else Role.USER
        if role == StaffChoice.SKIP and not invitations and not (tenant and self._is_in(tenant)):
            step.note = _("The file says “%s”, and staff are left out.") % row.staff
        elif tenant:
            step.action, step.note = self._for_tenant(row, step, tenant)
            if not row.role:  # An export repeats addresses that members typed themselves.
                self._drop_spare(step, invitations)
        elif invitations:
            step.action, step.note = self._for_invited(row, step, invitations)
        else:
            step.action, step.note = self._for_stranger(row, step)
        if step.role in STAFF_ROLES and step.action in ADDING:
            becomes = _("Becomes a manager.") if step.role == Role.MANAGER else _("Becomes an assistant.")
            step.note = f"{step.note} {becomes}".strip()
        return step

    def _is_in(self, tenant: Tenant) -> bool:
        return self.known.role_of(tenant) in (Role.USER, *STAFF_ROLES)

    def _candidates(self, person: Profile) -> list[Tenant | Invitation]:
        """Whomever a line that is not imported may stand for."""
        known = self.known
        found: list[Tenant | Invitation | None] = [
            known.by_username.get(person.username),
            known.by_address.get(person.email),
            *(member.tenant for member in known.members_by_address[person.email]),
            known.invited_by_username.get(person.username),
            *known.invited_by_address[person.email],
        ]
        return [one for one in found if one]

    def _for_tenant(self, row: Row, step: RosterStep, tenant: Tenant) -> _Verdict:
        role, promoted = self.known.role_of(tenant), step.role in STAFF_ROLES
        if role == Role.MANAGER:
            return RosterAction.UNCHANGED, _("Stays a manager.")
        if role == ShownRole.ASSISTANT and step.role != Role.MANAGER:
            return RosterAction.UNCHANGED, _("Stays an assistant.")
        if (role == Role.USER and not promoted) or (role and row.role == Role.CANDIDATE):
            elsewise = login(step.person) and row.username != tenant.username_key
            return RosterAction.UNCHANGED, _("A member with another username has this address.") if elsewise else ""
        if row.role == Role.CANDIDATE:
            return RosterAction.SKIP, _("Had only asked to join.")
        if tenant.pk in self.blocked and not self._is_in(tenant):
            return self._blocked(step)
        only_marked = role == Role.USER and step.role == ShownRole.ASSISTANT
        if tenant.deleted_at or (tenant.file_owns(self.entry) and not only_marked):
            return RosterAction.ERROR, _("Only an admin can make it possible to add this person.")
        if promoted and not self.known.is_certain(step.person, tenant):
            if step.role == ShownRole.ASSISTANT:
                return RosterAction.ERROR, _("To make this member an assistant, give the username they sign in with.")
            return RosterAction.ERROR, _("To make this member a manager, give the username that they sign in with.")
        if self._is_in(tenant):
            return _RAISED_BY[step.role], ""
        return RosterAction.ENROL, _("Their request to join is approved.") if role else ""

    def _blocked(self, step: RosterStep) -> _Verdict:
        step.blocked = True
        return RosterAction.SKIP, _("Blocked from this workspace. Lift the block first.")

    def _drop_spare(self, step: RosterStep, invitations: Sequence[Invitation]) -> None:
        """An invitation to this address gives way to a row that says whose address it is."""
        spare = [one for one in invitations if one.username not in self.known.usernames and one.role == Role.USER]
        if spare and step.action not in (RosterAction.SKIP, RosterAction.ERROR):
            step.duplicates = spare
            if step.action == RosterAction.UNCHANGED:
                step.action, step.note = RosterAction.UPDATE, _("Is here already. The spare invitation is withdrawn.")

    def _for_invited(self, row: Row, step: RosterStep, invitations: Sequence[Invitation]) -> _Verdict:
        first, *others = invitations
        person, promoted = _corrected(first, step.person), is_above(step.role, first.role)
        if row.role or not login(step.person):
            others = []  # They may be different people who share an address.
        spare = [one for one in others if one.role == Role.USER]
        if is_above(first.role, step.role) and person.username != first.username:  # A file does not hand that on.
            if first.role == ShownRole.ASSISTANT:
                return RosterAction.UNCHANGED, _("Already invited as an assistant.")
            return RosterAction.UNCHANGED, _("Already invited as a manager.")
        if person == first.profile() and not spare and not promoted:
            return RosterAction.UNCHANGED, _("Already invited.")
        step.person, step.invitation, step.duplicates = person, first, spare
        if promoted:
            was = _("Was invited as a member.") if first.role == Role.USER else _("Was invited as an assistant.")
            return _RAISED_BY[step.role], was
        step.role = first.role
        if spare:
            return RosterAction.UPDATE, _("Was invited twice. One invitation is kept.")
        before = (first.profile().full_name, first.username, first.email)
        return RosterAction.UPDATE, _("Was invited as %s.") % ", ".join(filter(None, before))

    def _for_stranger(self, row: Row, step: RosterStep) -> _Verdict:
        person = step.person
        if row.role == Role.CANDIDATE:
            return RosterAction.SKIP, _("Had only asked to join.")
        if person.email in self.blocked_addresses:
            return self._blocked(step)
        if not login(person) and person.email in self.blocked_typed_addresses:
            step.blocked = True
            return RosterAction.SKIP, _("A blocked person gave this address. Lift the block, or give a username.")
        # A login that is an address may not be the username that Keycloak has, so no account is made under it.
        if self.actor.is_admin and all(person) and not row.email_is_login and person.email not in self.known.by_address:
            return RosterAction.CREATE, ""
        return RosterAction.INVITE, ""

    def dropped_but_here(self) -> int:
        gone = self.dropped - self.listed
        return sum((self.known.role_of(one) if isinstance(one, Tenant) else one.role) == Role.USER for one in gone)

    def leavers(self, removable: _Removable) -> list[RosterStep]:
        """Members and invited people who are not in the file."""
        steps = [*self._unlisted_members(removable), *self._unlisted_invitations(removable)]
        alone = members.without_other_course(self.workspace, [step.tenant.pk for step in steps if step.tenant])
        for step in steps:
            step.last_course = bool(step.action == RosterAction.REMOVE and step.tenant and step.tenant.pk in alone)
        return steps

    def _unlisted_members(self, removable: _Removable) -> Iterator[RosterStep]:
        """The deleted count too, or restoring them would bring them back."""
        addresses = {handle for person in self.strangers for handle in (person.email, person.username) if "@" in handle}
        addresses |= {one.email for one in self.listed if isinstance(one, Invitation) and one.email}
        bare_addresses = any(not login(person) for person in self.strangers)
        logins = {person.username.partition("@")[0] for person in self.strangers if "@" in person.username}
        is_base = self.workspace.name in settings.PORTAL_BASE_WORKSPACES
        for member in self.known.entries:
            tenant = member.tenant
            if tenant in self.listed or not removable(member):
                continue
            unknown = bare_addresses and not tenant.email and not member.given_email and tenant not in self.dropped
            if is_base or tenant.file_owns(self.entry):
                action, note = RosterAction.SKIP, _("Not removed: their place is set by an admin.")
            elif tenant.email in addresses or tenant.username_key in logins or unknown:
                action, note = RosterAction.SKIP, _("Not removed: one of the list's addresses may be theirs.")
            elif tenant.deleted_at:
                action, note = RosterAction.REMOVE, _("Their account is deleted. A restore will not bring them back.")
            else:
                action, note = RosterAction.REMOVE, _("Has left, the file says.") if tenant in self.dropped else ""
            yield RosterStep(None, action, member.profile(sees_all=self.actor.sees_all), note, tenant, place=member)

    def _unlisted_invitations(self, removable: _Removable) -> Iterator[RosterStep]:
        bare_addresses = any(not login(person) for person in self.strangers)
        bare_usernames = any(not person.email for person in self.strangers)
        for one in self.known.invitations:
            if one in self.listed or not removable(one):
                continue
            if one not in self.dropped and bare_addresses and not one.email:
                action, note = RosterAction.SKIP, _("Not removed: one of the list's addresses may be theirs.")
            elif one not in self.dropped and bare_usernames and not login(one.profile()):
                action, note = RosterAction.SKIP, _("Not removed: one of the list's usernames may be theirs.")
            else:
                action, note = RosterAction.REMOVE, _("The invitation is withdrawn.")
            yield RosterStep(None, action, one.profile(), note, invitation=one, place=one)
