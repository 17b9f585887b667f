"""What a sync would do: a roster's plan, in which only what a sync gave can be taken away."""

from django.utils.translation import gettext as _

from addons.lms import people
from addons.lms.listing import CourseListing
from addons.lms.models import CourseLink
from core.actor import Actor
from teaching.rosters import planner
from teaching.rosters.plans import RosterAction, RosterPlan, RosterStep
from tenants.enrolment import access
from tenants.enrolment.models import Invitation, Membership, Role


def make_plan(actor: Actor, link: CourseLink, listing: CourseListing, *, hand_over: bool = False) -> RosterPlan:
    """With `hand_over`, every plain member counts as added by a sync."""

    def is_handed_over(place: Membership | Invitation) -> bool:
        return hand_over and place.shown_role == Role.USER

    def may_take(place: Membership | Invitation) -> bool:
        """A role that a person has raised since is theirs to take. And the list cannot know of a later arrival."""
        is_given = bool(place.synced_role) and not planner.is_above(place.shown_role, place.synced_role)
        return is_handed_over(place) or (is_given and place.since < listing.at)

    rows = people.rows(listing.people, instructors_manage=link.instructors_manage)
    plan = planner.make_plan(actor, link.workspace, rows, sync=True, removable=may_take)
    steps = []
    for step in plan.steps:
        place = step.place
        if place and step.action == RosterAction.REMOVE and not (place.synced_place or is_handed_over(place)):
            if place.shown_role == Role.USER:
                continue
            _demote(step, Role.USER)  # they were here before a sync raised them
        elif place and step.action == RosterAction.UNCHANGED and _is_demotion(link, step, place) and may_take(place):
            _demote(step, step.role)
        steps.append(step)
    _spare_last_manager(link, steps)
    return RosterPlan(steps, plan.notes, plan.warning)


def _is_demotion(link: CourseLink, step: RosterStep, place: Membership | Invitation) -> bool:
    is_pinned = step.tenant is not None and step.tenant.file_owns(f"workspaces.{link.workspace.name}")
    return planner.is_above(place.shown_role, step.role) and not is_pinned


def _demote(step: RosterStep, role: str) -> None:
    step.action, step.role, step.last_course = RosterAction.DEMOTE, role, False
    step.note = _("Stays as a member.") if role == Role.USER else _("Stays as an assistant.")
    step.invitation = step.place if isinstance(step.place, Invitation) else None


def _spare_last_manager(link: CourseLink, steps: list[RosterStep]) -> None:
    """Someone who is only invited, or has only been named in this very list, is no manager yet."""
    taking = (RosterAction.REMOVE, RosterAction.DEMOTE)
    losing = [
        one for one in steps if one.action in taking and one.tenant and one.place and one.place.role == Role.MANAGER
    ]
    if (
        losing
        and not access.active_managers(link.workspace).exclude(tenant__in=[one.tenant for one in losing]).exists()
    ):
        for step in losing:
            step.action, step.last_course = RosterAction.SKIP, False
            step.note = _("Stays a manager, since the workspace would have none.")
