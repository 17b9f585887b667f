"""Pools, claims and budgets in the operator's Django admin. A pool's spec is edited on its workspace's pages."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from addons.pools import status
from addons.pools.models import Budget, Claim, Ending, Pool
from addons.pools.services import budgets, claims, pools
from addons.pools.views import cards
from core.actor import Actor
from core.admin import display
from core.admin.actions import AdminAction
from core.admin.base import ReadOnlyAdmin
from core.admin.forms import QUOTA_ROWS, EditableAdmin, QuotaServiceForm
from core.admin.resources import ChoicesFilter
from core.errors import Refused
from workspaces.models import Workspace

_TONES = {"success": "good", "danger": "bad", "warning": "warning"}


def _losses(held: QuerySet[Claim]) -> list[str]:
    return [
        _("%(holder)s loses %(server)s and all that is on it.") % {"holder": cards.holder(claim), "server": claim}
        for claim in held.filter(ended_at=None).select_related("tenant")
    ]


@admin.register(Pool)
class PoolAdmin(ReadOnlyAdmin):
    section = _("Pools")
    list_display = ["name", "workspace", "state", "standing_by", "in_use", "crashes"]
    search_fields = ["name", "workspace__name"]
    fields = ["workspace", "namespace", "state", "standing_by", "in_use", "crashes", "last_crash", "trouble"]
    operations = (
        AdminAction(
            "reset",
            _("Reset"),
            _("Forgets the crashes, and replaces the unclaimed servers that run an earlier template."),
            lambda actor, row: pools.reset(actor=actor, pool=row),
        ),
        AdminAction(
            "delete",
            _("Delete"),
            _("Deletes the pool and all its servers at once."),
            lambda actor, row: pools.delete(actor=actor, pool=row),
            lambda row: _losses(row.claims.all()),
            lambda row: not row.deleted_at,
            danger=True,
        ),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Pool]:
        return status.with_servers(super().get_queryset(request).select_related("workspace"))

    def _way_back(self, rows: list[Any]) -> str:
        return display.list_url(Pool)  # a deleted pool's own page is gone in a moment

    def tools(self, row: Pool) -> list[tuple[Any, str]]:
        return [
            (_("Servers and settings"), reverse("pool", args=[row.workspace.name, row.name])),
            (_("Claims"), display.list_url(Claim, q=row.name)),
        ]

    @admin.display(description=_("State"))
    def state(self, pool: Pool) -> str:
        badge = cards.Badge(str(_("Being deleted")), "danger") if pool.deleted_at else cards.PoolCard(pool).badge
        return display.pill(_TONES.get(badge.tone, "quiet"), badge.label)

    @admin.display(description=_("Standing by"))
    def standing_by(self, pool: Pool) -> object:
        return status.status(pool)["currentStandingByReadyDesired"]

    @admin.display(description=_("In use"))
    def in_use(self, pool: Pool) -> object:
        return status.status(pool)["currentActive"]

    @admin.display(description=_("Trouble"))
    def trouble(self, pool: Pool) -> str | None:
        return display.lines(cards.PoolCard(pool).troubles) or None


class ClaimStateFilter(ChoicesFilter):
    title, parameter_name = _("state"), "state"
    options = {"active": (_("In use"), Q(ending=""))} | {one.value: (one.label, Q(ending=one)) for one in Ending}


@admin.register(Claim)
class ClaimAdmin(ReadOnlyAdmin):
    section = _("Claims")
    list_display = ["server_name", "workspace", "tenant", "started_at", "expires_at", "state"]
    list_filter = [ClaimStateFilter]
    list_select_related = ["workspace", "tenant"]
    search_fields = ["server_name", "tenant__name", "workspace__name"]
    ordering = ["-id"]
    fields = ["state", "workspace", "pool_name", "tenant", "session_id", "started_at", "expires_at", "ended_at"]
    operations = (
        AdminAction(
            "release",
            _("Stop"),
            _("Deletes the server at once."),
            lambda actor, row: claims.release(actor=actor, claim=row),
            lambda row: _losses(Claim.objects.filter(pk=row.pk)),
            lambda row: not row.ended_at,
            danger=True,
        ),
    )

    @admin.display(description=_("State"))
    def state(self, claim: Claim) -> str:
        return (
            display.pill("quiet", claim.get_ending_display()) if claim.ended_at else display.pill("good", _("In use"))
        )


class BudgetForm(QuotaServiceForm):
    workspace = forms.ModelChoiceField(Workspace.objects.filter(deleted_at=None), label=_("Workspace"))
    instances = forms.IntegerField(label=_("Servers"), required=False)


@admin.register(Budget)
class BudgetAdmin(EditableAdmin):
    section = _("Pool budgets")
    form = BudgetForm
    list_display = ["workspace", "limit", "used"]
    list_select_related = ["workspace"]
    search_fields = ["workspace__name"]
    ordering = ["workspace__name"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        shown = [(None, {"fields": ["workspace", *(["limit", "used"] if obj else [])]})]
        typed = (_("Budget"), {"fields": QUOTA_ROWS, "description": _("Leave all of it empty for the default.")})
        return [*shown, typed] if self.has_change_permission(request, obj) else shown

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        if obj:
            form.base_fields.pop("workspace", None)
        return form

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["workspace", "limit", "used"] if obj else []

    def create(self, actor: Actor, fields: dict[str, Any]) -> Budget:
        if fields["quota"] is None:
            raise Refused("cpu", str(_("Give the budget that is to replace the default.")))
        if present := budgets.own(fields["workspace"]):
            message = _("It has a budget already: %s. Open that in the list to change it.")
            raise Refused("workspace", message % display.quota(present))
        budgets.change(actor=actor, workspace=fields["workspace"], quota=fields["quota"])
        return Budget.objects.get(workspace=fields["workspace"])

    def update(self, actor: Actor, row: Budget, changes: Mapping[str, Any]) -> None:
        if "quota" in changes:
            budgets.change(actor=actor, workspace=row.workspace, quota=changes["quota"])

    @admin.display(description=_("Budget"))
    def limit(self, budget: Budget) -> str:
        return (
            display.quota(budget.quota) if budget.quota else _("Default: %s") % display.quota(budgets.default().spec())
        )

    @admin.display(description=_("In use"))
    def used(self, budget: Budget) -> str:
        return display.quota(budgets.used(budget.workspace).spec())
