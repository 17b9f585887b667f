"""One page of usage, for a person, a workspace and the whole site."""

from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from core import quota, word_search
from core.actor import Actor
from core.errors import Refused
from teaching.usage import chart, export, reports
from teaching.usage.access import UsageScope
from teaching.usage.forms import PeriodForm
from teaching.usage.periods import Period, hours_of
from teaching.usage.reports import UsageRow
from teaching.views.base import managers_page, page_of
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tenants.views.base import Visitor, actor_of, own_page
from workspaces.models import Workspace

WEEKS = 12  # shown until days are chosen
LISTED = 10  # pods with a GPU, and gaps


@own_page
def own(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return _report(request, "own", UsageScope(tenant=visitor.tenant.pk), "workspace")


@managers_page
def course(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    return _report(request, "course", UsageScope(workspaces=(workspace.pk,)), "tenant", workspace)


def site(request: HttpRequest) -> HttpResponse:
    actor_of(request).require_sees_all()
    by = "tenant" if request.GET.get("by") == "tenant" else "workspace"
    return _report(request, "site", UsageScope(everything=True), by)


def _report(
    request: HttpRequest, template: str, scope: UsageScope, by: str, workspace: Workspace | None = None
) -> HttpResponse:
    form, template = PeriodForm(request.GET), f"teaching/usage/{template}.html"
    if not (period := _period(form)):
        return render(request, template, {"form": form, "workspace": workspace, "by": by}, status=400)
    if download := {"week": reports.by_week, "workspace": reports.by_workspace, "tenant": reports.by_tenant}.get(
        request.GET.get("csv", "")
    ):
        return export.as_csv(download(scope, period), period, request.GET["csv"])
    weeks = reports.by_week(scope, period)
    names, total = reports.resources(weeks), reports.total(week.amounts for week in weeks)
    chosen = asked if (asked := request.GET.get("resource", "")) in names else names[0]
    if scope.everything and by == "tenant":  # too many to sort by their hours
        words = request.GET.get("q")
        people = word_search.matching(reports.people(scope, period), words, ("name", "first_name", "last_name"))
        page = page_of(request, people, count=None if words else reports.count(people, scope, period))
        rows = reports.by_tenant(scope, period, page.object_list)  # type: ignore[arg-type]
    else:
        every = (reports.by_tenant if by == "tenant" else reports.by_workspace)(scope, period)
        page = page_of(request, sorted(every, key=lambda row: -row.amounts.get(chosen, 0)))
        rows = list(page)
    if by == "tenant":
        _name(rows, workspace)

    def cells(row: UsageRow) -> list[float]:
        return [row.amounts.get(name, 0) for name in names]

    drawn: dict[str, Any] = chart.by_week(weeks, chosen) if weeks else {"bars": []}
    context = {
        "form": PeriodForm(initial={"from": period.first, "to": period.last}),
        "workspace": workspace,
        "by": by,
        "period": period,
        "gap_hours": hours_of(period.gaps),
        "gaps": period.gaps[::-1][:LISTED],
        "is_unknown": all(week.is_unknown for week in weeks),
        "resources": [{"name": name, "label": _label(name), "total": total.get(name, 0)} for name in names],
        "chosen": {"name": chosen, "label": _label(chosen)},
        "chart": drawn,
        "weeks": [(bar, cells(bar["week"])) for bar in reversed(drawn["bars"])],
        "page": page,
        "rows": [(row, cells(row)) for row in rows],
        "gpu_pods": reports.gpu_pods(scope)[:LISTED],
    }
    return render(request, template, context)


def _period(form: PeriodForm) -> Period | None:
    if not form.is_valid():
        return None
    first, last = form.cleaned_data["from"], form.cleaned_data["to"]
    try:
        period, today = Period(first, last), timezone.localdate()
    except Refused as refusal:
        form.add_error(refusal.field, refusal.message)
        return None
    lately = today - timedelta(weeks=WEEKS - 1, days=today.weekday())
    return Period(lately) if not first and not last and period.first < lately else period


def _name(rows: list[UsageRow], workspace: Workspace | None) -> None:
    """A manager learns no more of a name here than from the list of members."""
    names = [row.name for row in rows]
    if workspace:
        members = Membership.objects.filter(workspace=workspace, tenant__name__in=names).select_related("tenant")
        titles = {member.tenant.name: member.profile().full_name for member in members}
    else:
        titles = {tenant.name: tenant.display_name for tenant in Tenant.objects.filter(name__in=names)}
    for row in rows:
        row.title = titles.get(row.name, "")


def _label(resource: str) -> str:
    known = {"cpu": _("CPU hours"), "memory": _("Memory, GiB hours"), "disk": _("Storage, GiB hours")}
    other = _("%(resource)s, GiB hours") if quota.is_size(resource) else _("%(resource)s, hours")
    return (known | {quota.GPU: _("GPU hours")}).get(resource) or other % {"resource": resource}
