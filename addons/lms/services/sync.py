"""A sync: read the course's whole list, plan against it, and store the plan in one transaction."""

from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.lms import people, planning
from addons.lms.client import PlatformFault, PlatformSilent
from addons.lms.listing import CourseListing, PlatformReader
from addons.lms.models import CourseLink
from addons.lms.services import groups, links, places
from core import languages
from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Refused
from core.mail import outbox
from core.transactions import importing
from teaching.notices.reminders import member_addresses
from teaching.rosters import services as roster
from teaching.rosters.plans import IDLE, RosterAction, RosterPlan
from tenants.enrolment import access
from workspaces.models import Workspace

RETRY_SECONDS = 600
FEW_REMOVALS = 3  # more than these wait as well if the class looks swapped for strangers


@dataclass(frozen=True)
class Confirmation:
    """A manager's word on removals, however many. With a preview's `digest`, on exactly what that showed."""

    removals: int | None
    digest: str = ""
    hand_over: bool = False


def _require_say(actor: Actor, workspace: Workspace) -> CourseLink:
    access.require_manager(actor, workspace.name)
    access.require_active(workspace)
    return links.find(workspace)


def sync_now(*, actor: Actor, workspace: Workspace, expect_removals: int | None = None) -> CourseLink:
    """What goes wrong at the platform is in the link's `error`. `expect_removals` releases those that are held."""
    link = _require_say(actor, workspace)
    with PlatformReader(link.platform) as reader:
        run(link, reader, _as_roster(actor), None if expect_removals is None else Confirmation(expect_removals))
    return links.find(workspace)


def read(*, actor: Actor, workspace: Workspace) -> CourseListing:
    """For a preview."""
    link = _require_say(actor, workspace)
    try:
        with PlatformReader(link.platform) as reader:
            return reader.members(link)
    except PlatformFault as fault:
        raise Refused("", str(fault)) from fault


def preview(*, actor: Actor, workspace: Workspace, listing: CourseListing, hand_over: bool = False) -> RosterPlan:
    return planning.make_plan(_as_roster(actor), _require_say(actor, workspace), listing, hand_over=hand_over)


def confirm(
    *, actor: Actor, workspace: Workspace, listing: CourseListing, word: Confirmation, notify: bool
) -> RosterPlan:
    """Carry out a preview. The hourly sync follows from then on."""
    link = _require_say(actor, workspace)
    with _locked(link, listing):
        links.update(actor=actor, workspace=workspace, choices={"notify": notify})
        plan = _store(_as_roster(actor), link, listing, word)
        if link.groups_url:  # which a preview does not read
            CourseLink.objects.filter(pk=link.pk).update(due_at=timezone.now())
    return plan


def _as_roster(actor: Actor) -> Actor:
    return replace(actor, door=Door.ROSTER, is_admin=False)  # see `places.actor_of`


@languages.english()
def run(link: CourseLink, reader: PlatformReader, actor: Actor, word: Confirmation | None = None) -> bool:
    """False if the platform is best left alone for now. A list that changes nothing takes no lock."""
    try:
        listing = reader.members(link)
        plan = planning.make_plan(actor, link, listing)
        if listing.pages > 1 and (plan.removals or plan.counts[RosterAction.DEMOTE]):
            # Pages count from the start, so someone is skipped if another leaves between two of them.
            known = {person.user_id for person in listing.people}
            listing.people += [person for person in reader.members(link).people if person.user_id not in known]
        if plan.changes or word:
            with _locked(link, listing):
                plan = _store(actor, link, listing, word)
        else:
            _note(link, listing, plan, held=0)
        if link.groups_url:
            groups.feed(link, reader.groups(link), listing, plan)
    except PlatformFault as fault:
        fail(link, str(fault), fault.retry_after)
        return not fault.retry_after and not isinstance(fault, PlatformSilent)
    except Refused as refusal:
        if word and refusal.field == "expectRemovals":
            raise
        if refusal.field != "listing":
            fail(link, refusal.message)
    return True


def _locked(link: CourseLink, listing: CourseListing) -> AbstractContextManager[None]:
    return importing(
        link.workspace, *roster.concerned(link.workspace, people.rows(listing.people, instructors_manage=True))
    )


def _store(actor: Actor, link: CourseLink, listing: CourseListing, word: Confirmation | None) -> RosterPlan:
    workspace, read_from = link.workspace, (link.platform_id, link.memberships_url)
    workspace.refresh_from_db()
    access.require_active(workspace)
    stored = links.of(workspace)
    is_current = stored and (stored.pk, stored.platform_id, stored.memberships_url) == (link.pk, *read_from)
    if not stored or not is_current or (stored.last_sync_at and stored.last_sync_at > listing.at):
        raise Refused("listing", _("Another sync has run meanwhile, so nothing was changed. Look at the list again."))
    if hand_over := bool(word and word.hand_over):
        places.hand_over(workspace)
        record(actor, "hand over members", workspace.kind, workspace.name, workspace=workspace.name)
    plan, held = planning.make_plan(actor, stored, listing, hand_over=hand_over), 0
    if word:
        roster.require_confirmed(plan, word.digest, word.removals)
    elif plan.removals > settings.PORTAL_LMS_MAX_REMOVALS or (plan.warning and plan.removals > FEW_REMOVALS):
        plan, held = RosterPlan([step for step in plan.steps if step.action != RosterAction.REMOVE]), plan.removals
    places.carry_out(actor, workspace, plan, notify=stored.notify)
    _note(stored, listing, plan, held)
    if held and not stored.held_since:
        _tell_managers(stored, listing, held)
    return plan


def _note(link: CourseLink, listing: CourseListing, plan: RosterPlan, held: int) -> None:
    left_out = Counter(blocked=sum(step.blocked for step in plan.steps), problems=plan.counts[RosterAction.ERROR])
    values: dict[str, Any] = {
        "last_sync_at": listing.at,
        "due_at": timezone.now() + timedelta(seconds=settings.PORTAL_LMS_SYNC_SECONDS),
        "error": "",
        "gaps": people.gaps(listing.people) | +left_out,
        "held_removals": held,
        "held_since": (link.held_since or listing.at) if held else None,
        "context_id": link.context_id or listing.context_id,
        "title": listing.title or link.title,
    }
    if plan.changes:
        values["changes"] = {action.value: count for action, count in plan.counts.items() if action not in IDLE}
        values["changed_at"] = listing.at
    _as_read(link).exclude(last_sync_at__gt=listing.at).update(**values)


def fail(link: CourseLink, error: str, seconds: float = 0) -> None:
    """A link whose first sync was never confirmed stays without a schedule."""
    seconds = seconds or min(RETRY_SECONDS, settings.PORTAL_LMS_SYNC_SECONDS)
    _as_read(link).update(error=error)
    _as_read(link).exclude(due_at=None).update(due_at=timezone.now() + timedelta(seconds=seconds))


def _as_read(link: CourseLink) -> QuerySet[CourseLink]:
    """Its row, unless that was pointed at another course while the platform was being read."""
    return CourseLink.objects.filter(pk=link.pk, platform=link.platform_id, memberships_url=link.memberships_url)


def _tell_managers(link: CourseLink, listing: CourseListing, held: int) -> None:
    managers = member_addresses(Workspace.objects.filter(pk=link.workspace_id))[link.workspace.name]
    context = {"workspace": link.workspace, "platform": link.platform.name, "held": held}
    outbox.post_many(
        outbox.Letter(f"lms removals {link.pk} {listing.at} {address}", address, "lms_removals", context)
        for address, _role in managers
    )
