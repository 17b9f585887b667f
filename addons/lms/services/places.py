"""Carrying out a sync's plan, and noting which places are the sync's own. The caller holds the transaction."""

from collections import defaultdict

from django.db.models import Q

from addons.lms import people
from addons.lms.launches import Launch
from addons.lms.models import CourseLink
from core.actor import Actor, Door
from core.transactions import editing
from teaching.rosters import planner
from teaching.rosters import services as roster
from teaching.rosters.plans import ADDING, RAISING, RosterAction, RosterPlan
from tenants.enrolment.models import Invitation, Membership, Role
from tenants.models import Tenant
from workspaces.models import Workspace


def actor_of(link: CourseLink) -> Actor:
    """Without an admin's rights, so that a platform's word makes no account and looks up nobody's details."""
    return Actor(link.platform.name, Door.SYSTEM)


def carry_out(actor: Actor, workspace: Workspace, plan: RosterPlan, *, notify: bool) -> None:
    roster.carry_out(actor, workspace, plan, notify)
    tenants: dict[tuple[str, bool], list[int]] = defaultdict(list)
    handles: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for step in plan.steps:
        if step.action in ADDING:
            marks = (step.role, True)
        elif step.place and step.action in (*RAISING, RosterAction.DEMOTE):
            marks = (step.role, step.place.synced_place)
        elif step.invitation and step.action == RosterAction.UPDATE:  # which is made anew
            marks = (step.invitation.synced_role, step.invitation.synced_place)
        else:
            continue
        if step.tenant:
            tenants[marks].append(step.tenant.pk)
        else:
            handles[marks].append(step.person.username or step.person.email)
    for (role, is_added), ids in tenants.items():
        Membership.objects.filter(workspace=workspace, tenant__in=ids).update(synced_role=role, synced_place=is_added)
    for (role, is_added), names in handles.items():
        invited = Invitation.objects.filter(
            Q(username__in=names) | Q(username="", email__in=names), workspace=workspace
        )
        invited.update(synced_role=role, synced_place=is_added)


def hand_over(workspace: Workspace) -> None:
    """Plain members and invited people. Staff stay the managers' own."""
    marks = {"synced_role": Role.USER, "synced_place": True}
    Membership.objects.filter(workspace=workspace, role=Role.USER, assistant=False).update(**marks)
    Invitation.objects.filter(workspace=workspace, role=Role.USER).update(**marks)


def hand_back(workspace: Workspace) -> None:
    for model in (Membership, Invitation):
        model.objects.filter(workspace=workspace).exclude(synced_role="").update(synced_role="", synced_place=False)


def admit(link: CourseLink, launch: Launch) -> None:
    """Add whomever the platform has just vouched for, as the next sync would.

    The place goes to the person whom the launch names, never to whoever holds it. It is kept before they sign in,
    so that they may do so on a site with closed sign-up.
    """
    person, workspace, actor = launch.person, link.workspace, actor_of(link)
    if not person.role or not link.due_at:  # a manager has yet to confirm the first sync
        return
    rows = people.rows([person], instructors_manage=link.instructors_manage)

    def planned() -> RosterPlan:
        steps = planner.make_plan(actor, workspace, rows, sync=False).steps
        return RosterPlan([step for step in steps if step.action in ADDING and workspace.active])

    if plan := planned().steps:  # asked first without the lock, since it is seldom so
        with editing(workspace, Tenant.objects.filter(pk__in=[step.tenant.pk for step in plan if step.tenant])):
            workspace.refresh_from_db()
            if CourseLink.objects.filter(pk=link.pk).exists():
                carry_out(actor, workspace, planned(), notify=False)
