"""The top of a teacher's overview: each course, what waits for them in it, and how many are ready."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from teaching.services import readiness
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Membership, Role
from tenants.templatetags.terms import day
from tenants.views.base import Visitor
from workspaces.models import Workspace

ENDS_SOON = timedelta(days=14)


@dataclass(frozen=True)
class WaitingMatter:
    icon: str
    text: str
    url: str


@dataclass(frozen=True)
class TaughtCourse:
    workspace: Workspace
    tally: readiness.ReadinessTally
    waiting: list[WaitingMatter]


def taught(visitor: Visitor) -> dict[str, Any]:
    """The context of `teaching/home.html`. Courses in which something waits come first."""
    workspaces = Entitlements.of(visitor.tenant).managed
    if not workspaces:
        return {}
    tallies = readiness.tallies(actor=visitor.actor)
    candidates = _counted(Membership.objects.filter(workspace__in=workspaces, role=Role.CANDIDATE))
    courses = [
        TaughtCourse(one, tallies[one.name], _waiting(one, candidates[one.name], tallies[one.name].failed))
        for one in workspaces
    ]
    return {"taught": sorted(courses, key=lambda one: (not one.waiting, one.workspace.pretty_name.casefold()))}


def _counted(members: QuerySet[Membership]) -> Counter[str]:
    return Counter(dict(members.filter(tenant__deleted_at=None).values_list("workspace_id").annotate(Count("pk"))))


def _waiting(workspace: Workspace, candidates: int, failed: int) -> list[WaitingMatter]:
    def matter(icon: str, text: str, route: str, query: str = "") -> WaitingMatter:
        return WaitingMatter(icon, text, reverse(route, args=[workspace.name]) + query)

    found = []
    if candidates:
        text = ngettext("%d person asks to join", "%d people ask to join", candidates) % candidates
        found.append(matter("user-plus", text, "members", f"?role={Role.CANDIDATE}"))
    if failed:
        text = ngettext("Set-up failed for %d student", "Set-up failed for %d students", failed) % failed
        found.append(matter("alert-triangle", text, "board", f"?show={readiness.Lack.FAILED}"))
    if (end := workspace.end_to_come) and end - timezone.now() < ENDS_SOON:
        found.append(matter("calendar", _("The course ends on %s") % day(end), "workspace-term"))
    return found
