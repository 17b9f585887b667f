"""What the admin pages of tenants and workspaces share: sync state, lifecycle, manifests and history."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from core.admin import display
from core.admin.actions import AdminAction
from core.admin.forms import EditableAdmin
from core.audit.models import AuditEntry
from core.forms import quota_initial
from core.kube import documents, kinds
from core.kube.kinds import Object
from core.sync import lifecycle
from core.sync.models import ManagedNamespace, Resource
from core.views import attachment

FAILING = ~Q(last_error="") | ~Q(problems=[])
WAITING = Q(generation__gt=F("synced_generation"))


class ChoicesFilter(admin.SimpleListFilter):
    """A filter whose `options` map each value to a label and a condition."""

    options: dict[str, tuple[Any, Q]]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(value, label) for value, (label, _condition) in self.options.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        value = self.value()
        return queryset.filter(self.options[value][1]) if value in self.options else queryset


class SyncFilter(ChoicesFilter):
    title, parameter_name = _("sync"), "sync"
    options = {
        "failing": (_("Failing"), FAILING),
        "waiting": (_("Waiting"), WAITING),
        "not-ready": (_("Not ready"), Q(status__ready=False)),
        "done": (_("In sync"), ~FAILING & ~WAITING),
        "gitops": (_("Managed in a file"), Q(gitops__isnull=False)),
    }


class PurgeForm(forms.Form):
    understood = forms.BooleanField(label=_("I understand that the data cannot be brought back"), label_suffix="")


RESYNC = AdminAction(
    "resync",
    _("Re-sync"),
    _("Compares the cluster and Keycloak with the portal, and puts right what differs. Nobody loses anything."),
    lambda actor, row: lifecycle.resync(actor=actor, row=row),
    for_support=True,
)


def deletion(lost: Callable[[Any], list[str]], regained: Callable[[Any], list[str]]) -> tuple[AdminAction, ...]:
    def lost_until_purged(row: Resource) -> list[str]:
        day = formats.date_format(timezone.localtime(lifecycle.end_of_grace()))
        return [*lost(row), _("Volumes are destroyed on %s.") % day]

    return (
        AdminAction(
            "delete",
            _("Delete"),
            _("Access ends and workloads stop at once. Until the grace period is over, you can restore the volumes."),
            lambda actor, row: lifecycle.delete(actor=actor, row=row),
            lost_until_purged,
            lambda row: not row.deleted_at,
            danger=True,
        ),
        AdminAction(
            "restore",
            _("Restore"),
            _("Undoes the deletion. The namespaces and volumes are still there."),
            lambda actor, row: lifecycle.restore(actor=actor, row=row),
            regained,
            lambda row: row.deleted_at and not row.purging,
        ),
        AdminAction(
            "purge",
            _("Purge"),
            _("Destroys namespaces and volumes now, without waiting for the grace period. This cannot be undone."),
            lambda actor, row, understood=False: lifecycle.purge(actor=actor, row=row),
            destroyed,
            lambda row: row.deleted_at and not row.purging,
            PurgeForm,
            danger=True,
        ),
    )


def _when(moment: Any) -> str:
    return formats.localize(timezone.localtime(moment))


class ResourceAdmin(EditableAdmin):
    def manifests(self, row: Any) -> list[Object]:
        raise NotImplementedError

    def looked_at(self, row: Resource) -> tuple[str, str]:
        return row.kind, row.name

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.manifests_view)
        return [path("<int:object_id>/manifests/", view, name=self.route("manifests")), *super().get_urls()]

    def tools(self, row: Resource) -> list[tuple[Any, str]]:
        return [
            (_("Manifests"), reverse(f"admin:{self.route('manifests')}", args=[row.pk])),
            (_("History"), display.list_url(AuditEntry, about=f"{row.kind}/{row.name}")),
        ]

    def manifests_view(self, request: HttpRequest, object_id: int) -> HttpResponse:
        if not (row := self.get_object(request, str(object_id))):
            raise Http404
        objects = self.manifests(row)
        if "download" in request.GET:
            return attachment(documents.dump(objects), "application/yaml", f"{row.name}.yaml")
        context = {
            "title": _("Manifests of %s") % row.name,
            "way_back": display.url_of(row),
            "documents": [
                (item["kind"], kinds.name_of(item), kinds.namespace_of(item), documents.dump([item]))
                for item in objects
            ],
        }
        return TemplateResponse(request, "core/admin/manifests.html", self.admin_site.each_context(request) | context)

    @admin.display(description=_("State"))
    def state(self, row: Resource) -> str:
        return display.life_state(row)

    @admin.display(description=_("Sync"))
    def sync(self, row: Resource) -> str:
        return display.sync_state(row)

    @admin.display(description=_("State"))
    def condition(self, row: Resource) -> str:
        notes: list[Any] = [format_html("{} {}", display.life_state(row), display.sync_state(row))]
        notes += filter(None, [getattr(row, "suspended_for", ""), row.last_error, *row.problems])
        if failing := row.status.get("failingWorkspaces"):
            notes.append(_("Missing workspaces, or candidacies where none is offered: %s.") % ", ".join(failing))
        if row.purge_after:
            notes.append(_("Volumes are kept until %s") % _when(row.purge_after))
        if row.pending_since:
            notes.append(_("A change has waited since %s") % _when(row.pending_since))
        if row.gitops:
            notes.append(_("A GitOps file owns: %s.") % ", ".join(row.gitops))
        return display.lines(notes)

    @admin.display(description=_("Namespaces"))
    def namespace_states(self, row: Resource) -> str:
        return display.lines(
            format_html("{} ({})", display.link(display.url_of(item), item.name), item.get_state_display().lower())
            for item in row.namespaces
        )

    @admin.display(description=_("CPU"))
    def cpu(self, row: Any) -> object:
        return _quota_part(row, "cpu")

    @admin.display(description=_("Memory"))
    def memory(self, row: Any) -> object:
        return _quota_part(row, "memory")

    @admin.display(description=_("Instances"))
    def instances(self, row: Any) -> object:
        return _quota_part(row, "instances")

    @admin.display(description=_("GPUs"))
    def gpus(self, row: Any) -> object:
        return _quota_part(row, "gpus")

    @admin.display(description=_("Storage"))
    def disk(self, row: Any) -> object:
        return _quota_part(row, "disk")

    @admin.display(description=_("Other resources"))
    def other_resources(self, row: Any) -> object:
        return _quota_part(row, "other_resources")


def _quota_part(row: Any, part: str) -> object:
    value = quota_initial(row.quota).get(part)
    return display.NOTHING if value in (None, "") else value


def _existing(row: Resource) -> list[ManagedNamespace]:
    return [namespace for namespace in row.namespaces if namespace.state != ManagedNamespace.State.ABSENT]


def locked(row: Resource) -> list[str]:
    names = ", ".join(namespace.name for namespace in _existing(row))
    return [_("Workloads stop in %s.") % names] if names else []


def destroyed(row: Resource) -> list[str]:
    told = []
    for namespace in _existing(row):
        volumes, size = (namespace.used.get(key, "0") for key in ("persistentvolumeclaims", "requests.storage"))
        words = {"name": namespace.name, "volumes": volumes, "size": size}
        told.append(_("%(name)s is destroyed. Volumes last seen in it: %(volumes)s, of %(size)s in all.") % words)
    return told or [str(_("It has no namespace. The name becomes free."))]
