"""Reading, previewing, applying and exporting a workspace's roster. Page, API and command all come here."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor, Door
from core.errors import Refused
from core.fields import as_field
from core.text import clean_choice
from core.transactions import importing, writing
from teaching.rosters import files, planner
from teaching.rosters.planner import RosterAction, RosterPlan, StaffChoice
from teaching.rosters.plans import RAISING
from tenants import services
from tenants.enrolment import access, invitations, memberships
from tenants.enrolment.models import Profile, Role, RosterDraft, ShownRole
from tenants.models import Account, Tenant
from workspaces.models import Workspace

MAX_ADDED = 200  # without a preview
FORMATS = {
    "csv": (files.to_csv, "text/csv; charset=utf-8"),
    "xlsx": (files.to_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def read(
    data: bytes | str | files.Table,
    columns: Mapping[str, int] | None = None,
    field: str = "file",
    encoding: str | None = None,
) -> files.Roster:
    """Raises `files.Ambiguous` where the columns must be picked."""
    try:
        return files.read(data, columns=columns, encoding=encoding, matricola_prefix=settings.PORTAL_MATRICOLA_PREFIX)
    except files.Unreadable as refusal:
        raise Refused(field, str(refusal)) from None


def preview(
    *,
    actor: Actor,
    workspace: Workspace,
    rows: Sequence[files.Row],
    sync: bool = False,
    role: str = Role.USER,
    staff: str = StaffChoice.SKIP,
) -> RosterPlan:
    access.require_manager(actor, workspace.name)
    workspace.refresh_from_db()
    access.require_active(workspace)
    return planner.make_plan(
        actor, workspace, rows, sync=sync, role=role, staff=clean_choice("staff", staff, StaffChoice.values)
    )


def apply(
    *,
    actor: Actor,
    workspace: Workspace,
    rows: Sequence[files.Row],
    sync: bool = False,
    expect_removals: int | None = None,
    digest: str = "",
    notify: bool = True,
    staff: str = StaffChoice.SKIP,
) -> RosterPlan:
    """Import every row without a problem. With a preview's `digest`, do exactly what that showed or nothing."""
    with importing(workspace, *concerned(workspace, rows)):
        plan = preview(actor=actor, workspace=workspace, rows=rows, sync=sync, staff=staff)
        require_confirmed(plan, digest, expect_removals if sync or expect_removals is not None else plan.removals)
        carry_out(replace(actor, door=Door.ROSTER), workspace, plan, notify)
        return plan


def require_confirmed(plan: RosterPlan, digest: str, expect_removals: int | None) -> None:
    if digest and digest != plan.digest:
        raise Refused("digest", _("The members have changed since the preview. Nothing was imported; check it again."))
    if expect_removals != plan.removals:
        message = _("The number of people to remove is %d. Nothing was imported; confirm exactly that number.")
        raise Refused("expectRemovals", f"{message % plan.removals} {plan.warning}".strip())


@writing()
def add(*, actor: Actor, workspace: Workspace, people: str, role: str = Role.USER, notify: bool = True) -> RosterPlan:
    """Add or invite a few people, given as usernames or addresses; all or none. Nobody is demoted."""
    access.require_manager(actor, workspace.name)
    role = clean_choice("role", role, [Role.USER, ShownRole.ASSISTANT, Role.MANAGER])
    if len(people) > 100 * MAX_ADDED:
        raise _too_many()
    try:
        roster = read(people, field="people")
    except files.Ambiguous:
        raise Refused(
            "people", _("Give one username or address for each person, or import this as a roster.")
        ) from None
    if len(roster.rows) > MAX_ADDED:
        raise _too_many()
    if (first := roster.rows[0]).skipped and first.username and not first.left:
        raise Refused("people", f"`{first.username}`: {first.skipped}")
    plan = preview(actor=actor, workspace=workspace, rows=roster.rows, role=role, staff=role)
    for step in plan.steps:
        if step.action == RosterAction.ERROR or step.blocked:
            raise Refused("people", f"`{step.person}`: {step.note}" if str(step.person) else step.note)
    carry_out(actor, workspace, plan, notify)
    return plan


def concerned(workspace: Workspace, rows: Sequence[files.Row]) -> list[QuerySet[Tenant]]:
    """The members, and everyone whom a row may stand for."""
    addresses = {row.email for row in rows if row.email}
    return [
        Tenant.objects.filter(memberships__workspace=workspace),
        Tenant.objects.filter(username_key__in={row.username for row in rows if row.username}),
        Tenant.objects.filter(Q(email__in=addresses) | Q(verified_email__in=addresses)),
    ]


def _too_many() -> Refused:
    return Refused("people", _("Add up to %d people here. For more, import a roster.") % MAX_ADDED)


def carry_out(actor: Actor, workspace: Workspace, plan: RosterPlan, notify: bool) -> None:
    """The caller has checked who asks, and has made the plan in this transaction."""
    newcomers = [services.NewTenant(**step.person._asdict()) for step in plan.of(RosterAction.CREATE)]
    created = services.create_tenants(actor, newcomers)
    by = actor.name if notify else ""
    changes = []
    for step in plan.steps:
        if step.action in (RosterAction.CREATE, RosterAction.ENROL) or (step.action in RAISING and step.tenant):
            tenant = step.tenant or created[step.person.username]
            changes.append(memberships.MembershipChange(tenant, step.role, step.person, actor.is_admin, by))
        elif step.action == RosterAction.REMOVE and step.tenant:
            changes.append(memberships.MembershipChange(step.tenant, None))
        elif step.action == RosterAction.DEMOTE and step.tenant:
            changes.append(memberships.MembershipChange(step.tenant, step.role, unmark=True))
    memberships.store_many(actor, workspace.name, changes)
    ended = [step.invitation for step in plan.steps if step.invitation and step.action != RosterAction.SKIP]
    invitations.discard(actor, workspace, [*ended, *(one for step in plan.steps for one in step.duplicates)])
    # A corrected invitation is made anew. Its person is told if no mail has gone to this address yet.
    groups: dict[tuple[str, bool], list[Profile]] = defaultdict(list)
    for step in plan.steps:
        if step.action == RosterAction.INVITE:
            groups[step.role, notify].append(step.person)
        elif step.action in (RosterAction.UPDATE, RosterAction.DEMOTE, *RAISING) and (old := step.invitation):
            tell = old.mail_due if old.email == step.person.email else notify
            groups[step.role, tell].append(step.person)
    for (role, tell), people in groups.items():
        invitations.invite(actor, workspace, people, role=role, notify=tell)


def export(*, actor: Actor, workspace: Workspace, extension: str) -> tuple[bytes, str]:
    """Members and invited people, as a file and its media type. Importing it changes nothing."""
    write, media_type = FORMATS[clean_choice("format", extension, FORMATS)]
    members = access.visible_members(actor, workspace).order_by("tenant__username_key")
    rows = [files.Member(*member.profile(sees_all=actor.sees_all), role=member.shown_role.value) for member in members]
    rows += [files.Member(*one.profile(), role=one.role) for one in workspace.invitations.order_by("username", "email")]
    return write(rows), media_type


_FIELDS = {as_field(field): field for field in files.FIELDS}


def parse_columns(text: str | None) -> dict[str, int] | None:
    if not text:
        return None
    columns = {}
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,4})\s*", part)
        if not match or match[1] not in _FIELDS or _FIELDS[match[1]] in columns:
            message = _("Write this like `username=1,email=4`, each field once. The fields are: %s.")
            raise Refused("columns", message % ", ".join(_FIELDS))
        columns[_FIELDS[match[1]]] = int(match[2]) - 1
    return columns


def columns_refusal(question: files.Ambiguous) -> Refused:
    offered = "; ".join(f"{choice.position + 1}: {choice.header}" for choice in question.choices)
    hint = _("Give `columns`, like `username=1,email=4`. The file has: %s.") % offered
    return Refused("columns", f"{question} {hint}")


DRAFTS_KEPT_FOR = timedelta(hours=1)


def keep_draft(owner: Account, workspace: Workspace, table: files.Table) -> RosterDraft:
    """It takes the place of the owner's earlier one for this workspace."""
    RosterDraft.objects.filter(owner=owner, workspace=workspace).delete()
    return RosterDraft.objects.create(owner=owner, workspace=workspace, table=table.to_json())


def find_draft(owner: Account, workspace: Workspace, key: UUID) -> RosterDraft | None:
    fresh = RosterDraft.objects.filter(created_at__gt=timezone.now() - DRAFTS_KEPT_FOR)
    return fresh.filter(pk=key, owner=owner, workspace=workspace).first()


def forget_old_drafts() -> None:
    RosterDraft.objects.filter(created_at__lte=timezone.now() - DRAFTS_KEPT_FOR).delete()
