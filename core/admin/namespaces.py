from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.admin import display
from core.admin.base import ReadOnlyAdmin, only_supports
from core.admin.resources import ChoicesFilter
from core.sync import reconcilers
from core.sync.models import OVER_QUOTA, ManagedNamespace
from core.sync.namespaces import OVERDUE


def excess(namespace: ManagedNamespace) -> str:
    return ", ".join(f"{key} {namespace.used[key]} / {namespace.hard[key]}" for key in namespace.over_quota)


class TroubleFilter(ChoicesFilter):
    title, parameter_name = _("trouble"), "trouble"
    options = {
        "over-quota": (_("Over quota"), OVER_QUOTA),
        "stuck": (_("Stuck being deleted"), Q(deleting_since__lt=Now() - OVERDUE)),
        "refused": (_("A pod was refused"), ~Q(refusal="")),
    }


@admin.register(ManagedNamespace)
class NamespaceAdmin(ReadOnlyAdmin):
    section = _("Namespaces")
    list_display = ["name", "belongs_to", "state", "trouble"]
    list_filter = ["state", TroubleFilter]
    search_fields = ["name", "owner_name"]
    ordering = ["name"]
    fields = ["owner_page", "state", "trouble", "stops", "deleting_since", "purge_after", "last_refusal", "usage"]
    support_routes = ("changelist", "change")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ManagedNamespace]:
        """The help desk gets no team's: what the cluster refused there may quote an exam."""
        rows = super().get_queryset(request)
        return rows.filter(owner_kind__in=("tenant", "workspace")) if only_supports(request) else rows

    def looked_at(self, row: ManagedNamespace) -> tuple[str, str]:
        return row.owner_kind, row.owner_name

    @admin.display(description=_("Owner"), ordering="owner_name")
    def belongs_to(self, namespace: ManagedNamespace) -> str:
        return f"{namespace.owner_kind} {namespace.owner_name}"

    @admin.display(description=_("Owner"))
    def owner_page(self, namespace: ManagedNamespace) -> str:
        models = {reconciler.model.kind: reconciler.model for reconciler in reconcilers.of_resources()}
        model = models.get(namespace.owner_kind)
        owner = model.objects.filter(name=namespace.owner_name).first() if model else None
        return display.link(display.url_of(owner), self.belongs_to(namespace)) if owner else self.belongs_to(namespace)

    @admin.display(description=_("Trouble"))
    def trouble(self, namespace: ManagedNamespace) -> str:
        over = excess(namespace) if namespace.usable else ""
        blocker = display.lines([namespace.blocker]) or display.NOTHING
        return display.pill("warning", _("Over quota: %s") % over) if over else blocker

    @admin.display(description=_("Pods are stopped"))
    def stops(self, namespace: ManagedNamespace) -> str:
        times = sorted(namespace.stop_times.items())
        told = display.lines(f"{key}: {timezone.localtime(at):%Y-%m-%d %H:%M %Z}" for key, at in times)
        return told or display.NOTHING

    @admin.display(description=_("Last refusal"))
    def last_refusal(self, namespace: ManagedNamespace) -> str:
        told = display.lines([f"{namespace.refusal_object}: {namespace.refusal}"])
        return told if namespace.refusal else display.NOTHING

    @admin.display(description=_("Usage"))
    def usage(self, namespace: ManagedNamespace) -> str:
        rows = [(key, namespace.used.get(key, "0"), limit) for key, limit in sorted(namespace.hard.items())]
        headings = [_("Resource"), _("Used"), _("Limit")]
        table = {"headings": headings, "rows": rows}
        return render_to_string("core/admin/table.html", table) if rows else display.NOTHING
