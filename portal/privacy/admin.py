"""Erasing a person and exporting their data, from the tenant's page in the Django admin."""

from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from core.admin import resources
from core.admin.actions import AdminAction
from core.admin.base import actor_of
from portal.privacy import services
from portal.privacy.views import download
from tenants.admin.tenants import TenantAdmin
from tenants.models import Tenant

admin.site.unregister(Tenant)


@admin.register(Tenant)
class TenantWithPrivacyAdmin(TenantAdmin):
    operations = (
        *TenantAdmin.operations,
        AdminAction(
            "erase",
            _("Erase"),
            _("Purges now, and takes the person out of the audit trail, mail and all else. This cannot be undone."),
            lambda actor, row, understood=False: services.erase(actor=actor, who=row.name),
            resources.destroyed,
            lambda row: row.deleted_at,
            resources.PurgeForm,
            danger=True,
        ),
    )

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.data_view)
        return [path("<int:object_id>/data/", view, name=self.route("data")), *super().get_urls()]

    def tools(self, row: Any) -> list[tuple[Any, str]]:
        return [*super().tools(row), (_("Export data"), reverse(f"admin:{self.route('data')}", args=[row.pk]))]

    @method_decorator(require_safe)
    def data_view(self, request: HttpRequest, object_id: int) -> HttpResponse:
        if not (row := self.get_object(request, str(object_id))):
            raise Http404
        return download(actor_of(request), row.name)
