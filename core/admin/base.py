"""What every page of the Django admin shares. A `ReadOnlyAdmin` changes nothing except through its actions."""

from functools import partial
from html import escape
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.safestring import SafeString
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from core import word_search
from core.actor import Actor, Door
from core.admin import actions, display
from core.admin.actions import MAX_ROWS, AdminAction
from core.admin.changelist import CountedOnce, PlainActionForm
from core.audit import looks
from core.errors import Forbidden, Refused


def actor_of(request: HttpRequest) -> Actor:
    return request.user.actor(Door.ADMIN)  # type: ignore[union-attr]


def only_supports(request: HttpRequest) -> bool:
    """`Actor.only_supports`, without the query for their tenant."""
    return request.user.is_support and not request.user.is_admin  # type: ignore[union-attr]


class ReadOnlyAdmin(admin.ModelAdmin):
    section: Any = ""  # its name in the navigation, if not the model's
    operations: tuple[AdminAction, ...] = ()
    support_routes: tuple[str, ...] = ()  # those that the help desk may open. With `change`, also write `looked_at`

    change_form_template = "core/admin/detail.html"
    change_list_template = "core/admin/list.html"
    action_form = PlainActionForm
    list_per_page = 50
    show_full_result_count = False  # `CountedOnce` shows it
    view_on_site = False  # the Django admin has no such route; `tools` gives links
    show_facets = admin.ShowFacets.NEVER

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_delete_permission = has_change_permission

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(self.support_routes) if only_supports(request) else super().has_view_permission(request, obj)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django lets an address filter by any column, which would spell out one that no page shows."""
        if request and only_supports(request):
            return lookup in (getattr(one, "parameter_name", f"{one}__exact") for one in self.list_filter)
        return super().lookup_allowed(lookup, value, request)

    def looked_at(self, row: Any) -> tuple[str, str]:
        """The kind and name of whom a row's page tells of."""
        raise NotImplementedError

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if only_supports(request) and request.method not in ("GET", "HEAD"):
            raise Forbidden(_("The help desk can look and re-sync, but not change anything."))
        return super().change_view(request, *args, **kwargs)

    def route(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"

    def get_urls(self) -> list[URLPattern]:
        unused = (self.route("delete"), self.route("history"), None)
        own = [path("do/<slug:name>/", self.admin_site.admin_view(self.operation_view), name=self.route("do"))]
        return [*(own if self.operations else []), *(url for url in super().get_urls() if url.name not in unused)]

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        return super().get_object(request, object_id) if _is_id(object_id) else None

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not all(map(_is_id, request.POST.getlist("_selected_action"))):
            return HttpResponseRedirect(request.path)
        if only_supports(request):
            looks.note(actor_of(request), looks.LIST, [str(self.opts.model_name) + "s"])
        return super().changelist_view(request, {"title": capfirst(self.section or self.opts.verbose_name_plural)})

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[CountedOnce]:
        return CountedOnce

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        columns = self.get_search_fields(request)
        return word_search.matching(queryset, search_term, columns) if columns else queryset, False

    def action_checkbox(self, obj: Any) -> SafeString:
        """Django renders three templates for each of these, which takes a third of a list's time."""
        box = '<input type="checkbox" name="{}" value="{}" class="action-select" aria-label="{}">'
        return SafeString(box.format(ACTION_CHECKBOX_NAME, escape(str(obj.pk)), escape(_("Select %s") % obj)))

    def name_of(self, row: Any) -> str:
        return str(row)

    def tools(self, row: Any) -> list[tuple[Any, str]]:
        """Links beside a row's heading, as label and address."""
        return []

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if row := context["original"]:
            offered, tools = [item for item in self._offered(request) if item.applies(row)], self.tools(row)
            if only_supports(request):
                kind, name = self.looked_at(row)
                looks.note(actor_of(request), kind, [name])
                tools = [tool for tool in tools if self.admin_site.support_opens(tool[1])]  # type: ignore[attr-defined]
            buttons = [(item, f"{self._operation_url(item)}?id={row.pk}") for item in offered]
            context |= {"title": self.name_of(row), "subtitle": None, "tools": tools, "buttons": buttons}
        return super().render_change_form(request, context, *args, **kwargs)

    def _offered(self, request: HttpRequest) -> list[AdminAction]:
        actor = actor_of(request)
        return [item for item in self.operations if actor.is_admin or (item.for_support and actor.support_confirmed)]

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        offered = self._offered(request)
        return {item.name: (partial(ReadOnlyAdmin._preview, operation=item), item.name, item.label) for item in offered}

    def _operation_url(self, operation: AdminAction) -> str:
        return reverse(f"admin:{self.route('do')}", args=[operation.name])

    def operation_view(self, request: HttpRequest, name: str) -> HttpResponse:
        operation = next((item for item in self.operations if item.name == name), None)
        ids = (request.POST if request.method == "POST" else request.GET).getlist("id")
        if not operation or not all(map(_is_id, ids)) or (only_supports(request) and not operation.for_support):
            raise Http404
        rows = self.get_queryset(request).filter(pk__in=ids)
        if request.method != "POST" or len(ids) > MAX_ROWS:
            return self._preview(request, rows, operation)
        form = operation.form(request.POST)
        if form.is_valid():
            try:
                shown = request.POST.get("shown", "")
                count = actions.perform(operation, actor_of(request), rows, shown, form.cleaned_data)
            except actions.REFUSALS as refusal:
                field = refusal.field if isinstance(refusal, Refused) else None
                form.add_error(field if field in form.fields else None, str(refusal))
            else:
                done = _("%(action)s: done for %(count)d.") if count > 1 else _("%(action)s: done.")
                messages.success(request, done % {"action": operation.label, "count": count})
                return HttpResponseRedirect(self._way_back(list(rows)))
        return self._preview(request, rows, operation, form)

    def _way_back(self, rows: list[Any]) -> str:
        return display.url_of(rows[0]) if len(rows) == 1 else display.list_url(self.model)

    def _preview(
        self, request: HttpRequest, chosen: QuerySet, operation: AdminAction, form: Any = None
    ) -> HttpResponse:
        rows = list(chosen[: MAX_ROWS + 1])
        if not 0 < len(rows) <= MAX_ROWS:
            messages.error(request, _("Nothing was done. Choose from 1 to %d rows that still exist.") % MAX_ROWS)
            return HttpResponseRedirect(display.list_url(self.model))
        lines = actions.preview(operation, actor_of(request), rows)
        context = {
            "title": operation.label,
            "operation": operation,
            "lines": [(self.name_of(line.row), line) for line in lines if not line.obstacle],
            "skipped": [(self.name_of(line.row), line) for line in lines if line.obstacle],
            "shown": actions.digest(lines),
            "form": form or operation.form(),
            "target": self._operation_url(operation),
            "way_back": self._way_back(rows),
        }
        return TemplateResponse(request, "core/admin/preview.html", self.admin_site.each_context(request) | context)


def _is_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19
