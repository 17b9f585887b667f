"""A workspace as one person sees it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from core.prepared import Argument, prepared
from core.quota import STORAGE, Quota
from tenants.enrolment.access import OFFERED, why_not_join
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Membership, Role, ShownRole
from tenants.models import Tenant
from tenants.views import usage_bars
from workspaces.models import Workspace


@dataclass(frozen=True)
class WorkspaceCard:
    name: str
    workspace: Workspace | None  # None if the person is listed for one that does not exist
    role: str = ""
    failing: bool = False
    teachers: list[str] = field(default_factory=list)
    waiting: int = 0  # candidates, which only a manager is told
    barred: str = ""  # why this person cannot join
    assists: bool = False

    @property
    def title(self) -> str:
        return self.workspace.pretty_name if self.workspace else self.name

    @property
    def gives(self) -> dict[str, str]:
        return usage_bars.in_words(Quota.of(self.workspace.quota)) if self.workspace and self.workspace.active else {}

    @property
    def extras(self) -> list[tuple[str, str]]:
        """An icon and the words for each optional part that it gives."""
        parts = usage_bars.extras(Quota.of(self.workspace.quota)) if self.workspace else {}
        icons = {key: "archive" if key == STORAGE else "box" for key, value in parts.items() if value}
        return [(icon, usage_bars.phrase(key, parts[key])) for key, icon in icons.items()]

    @property
    def offer(self) -> str:
        """The role that joining would give."""
        if self.barred or not self.workspace or not self.workspace.active:
            return ""
        return OFFERED.get(self.workspace.auto_enroll, "")

    @property
    def badge(self) -> dict[str, str]:
        if self.workspace is None:
            label, tone = _("Does not exist"), "warning"
        elif not self.workspace.active:
            label, tone = _("Deleted") if self.workspace.deleted_at else _("Archived"), "secondary"
        elif self.failing:
            label, tone = _("Takes no requests"), "warning"
        elif self.assists:
            label, tone = str(ShownRole.ASSISTANT.label), "primary"
        elif self.role:
            label = str(Role(self.role).label)
            tone = {"manager": "primary", "user": "success"}.get(self.role, "info")
        elif self.barred:
            label, tone = _("Closed to you"), "secondary"
        else:
            offers = {"user": pgettext("to new members", "Open"), "candidate": _("On request")}
            label, tone = offers.get(self.offer, pgettext("to new members", "Closed")), "secondary"
        return {"label": label, "tone": tone}


def other_cards(tenant: Tenant | None, workspaces: list[Workspace]) -> list[WorkspaceCard]:
    """For workspaces that the person is not in."""
    barred = why_not_join(tenant, {item.name for item in workspaces}) if tenant else {}
    return [WorkspaceCard(item.name, item, barred=barred.get(item.name, "")) for item in workspaces]


@prepared
def _teachers(workspaces: Argument) -> QuerySet[Membership]:
    managers = Membership.objects.filter(
        workspace__in=workspaces, role=Role.MANAGER, tenant__deleted_at=None, tenant__suspended_at=None
    )
    given = ("workspace", "introduced", "given_email", "given_first_name", "given_last_name")
    own = ("tenant__username", "tenant__email", "tenant__first_name", "tenant__last_name")
    return managers.select_related("tenant").only(*given, *own)


@prepared
def _candidacies(workspaces: Argument) -> QuerySet[Membership, Any]:
    candidates = Membership.objects.filter(workspace__in=workspaces, role=Role.CANDIDATE, tenant__deleted_at=None)
    return candidates.values_list("workspace_id", flat=True)


def own_cards(tenant: Tenant) -> list[WorkspaceCard]:
    """The person's workspaces, those in use first. Only someone who is in a workspace learns who teaches it."""
    entitlements = Entitlements.of(tenant)
    enrolled, teachers = [workspace.name for workspace in entitlements.enrolled], defaultdict(list)
    for membership in _teachers(enrolled) if enrolled else ():
        teacher = membership.profile()
        teachers[membership.workspace_id].append(teacher.full_name or teacher.username)
    managed = [name for name, role in entitlements.valid.items() if role == Role.MANAGER]
    waiting = Counter(_candidacies(managed) if managed else ())
    failing, valid, assisted = entitlements.failing, entitlements.valid, entitlements.assisted
    cards = [
        WorkspaceCard(name, workspace, role, name in failing, teachers[name], waiting[name], assists=name in assisted)
        for name, role in entitlements.roles.items()
        if not (workspace := entitlements.workspaces.get(name)) or not workspace.deleted_at
    ]
    return sorted(cards, key=lambda card: (card.name not in valid, card.title.casefold()))
