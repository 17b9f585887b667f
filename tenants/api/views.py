"""Tenants themselves, and what an admin does to them."""

from contextlib import AbstractContextManager

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.resources import DetailQuery, ResourceView, as_changes
from core.api.views import operation
from core.audit import looks
from core.errors import NotFound
from core.sync import lifecycle
from core.transactions import editing, writing
from tenants import access, services
from tenants.accounts import services as accounts
from tenants.api.serializers import (
    RebindingSerializer,
    SuspensionSerializer,
    TenantQuery,
    TenantSerializer,
    for_listing,
)
from tenants.enrolment import memberships
from tenants.models import Tenant


class TenantView(ResourceView[Tenant]):
    """The base of every route under `tenants/{name}/`."""

    shape = TenantSerializer

    def visible(self) -> QuerySet[Tenant]:
        return access.with_details(access.visible_tenants(self.actor, support=self.as_support))

    def lock(self, name: str) -> AbstractContextManager[None]:
        return editing(Tenant.objects.filter(name=name), memberships.named_workspaces([self.request.data]))

    def update(self, name: str) -> Response:
        with self.changing(name) as tenant:
            services.update(actor=self.actor, tenant=tenant, changes=as_changes(self.shape, self.body(), tenant))
            return self.show_afresh(tenant)


class TenantList(TenantView):
    @operation("listTenants", "List tenants", query=TenantQuery, answer=TenantSerializer, support=True)
    def get(self, request: Request) -> Response:
        """Admins and the help desk see everyone; anyone else only themselves."""
        return self.page(for_listing(self.rows().select_related(None).prefetch_related(None)), self._noted)

    def _noted(self, tenants: list[Tenant]) -> list[Tenant]:
        """Each comes whole, so each was looked at."""
        if self.as_support:
            looks.note(self.actor, Tenant.kind, (tenant.name for tenant in tenants))
        return tenants

    @operation(
        "createTenant", "Create a tenant", body=TenantSerializer, answer=TenantSerializer, status=201, versioned=True
    )
    def post(self, request: Request) -> Response:
        """Give `name`, `username` or both; the missing one follows from the other."""
        self.actor.require_admin()
        fields = as_changes(self.shape, self.body())
        name, username = fields.pop("name", ""), fields.pop("username", "")
        with writing():
            return self.created(services.create(actor=self.actor, name=name, username=username, fields=fields))


class TenantDetail(TenantView):
    @operation("getTenant", "Read a tenant", query=DetailQuery, answer=TenantSerializer, versioned=True, support=True)
    def get(self, request: Request, name: str) -> Response:
        return self.show(self.find(name))

    @operation("replaceTenant", "Replace a tenant", body=TenantSerializer, answer=TenantSerializer, versioned=True)
    def put(self, request: Request, name: str) -> Response:
        """An optional field that is left out keeps its value. To empty one, send `[]`, `false` or `null`."""
        return self.update(name)

    @operation("updateTenant", "Change some fields", body=TenantSerializer, answer=TenantSerializer, versioned=True)
    def patch(self, request: Request, name: str) -> Response:
        """A list that is given replaces the whole list. `"quota": null` removes the tenant's own quota."""
        return self.update(name)

    @operation("deleteTenant", "Delete a tenant", versioned=True)
    def delete(self, request: Request, name: str) -> Response:
        """Access ends and workloads stop now. Volumes stay until `purgeAfter`."""
        with self.changing(name) as tenant:
            lifecycle.delete(actor=self.actor, row=tenant)
        return Response(status=204)


class Me(TenantView):
    def own_name(self) -> str:
        if name := Tenant.objects.filter(pk=self.actor.tenant_id or 0).values_list("name", flat=True).first():
            return name
        raise NotFound(_("The account `%s` has no tenant. `account/` describes it.") % self.actor.name)

    @operation("getMe", "Read your own tenant", answer=TenantSerializer, versioned=True)
    def get(self, request: Request) -> Response:
        return self.show(self.find(self.own_name()))

    @operation("replaceMe", "Replace your own tenant", body=TenantSerializer, answer=TenantSerializer, versioned=True)
    def put(self, request: Request) -> Response:
        return self.update(self.own_name())

    @operation("updateMe", "Change your own tenant", body=TenantSerializer, answer=TenantSerializer, versioned=True)
    def patch(self, request: Request) -> Response:
        return self.update(self.own_name())


class Suspend(TenantView):
    @operation("suspendTenant", "Suspend a tenant", body=SuspensionSerializer, answer=TenantSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        """Access ends and workloads stop. Volumes, keys and enrolments stay."""
        with self.changing(name) as tenant:
            services.suspend(actor=self.actor, tenant=tenant, **self.body())
            return self.show_afresh(tenant)


class Resume(TenantView):
    @operation("resumeTenant", "End a suspension", answer=TenantSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        with self.changing(name) as tenant:
            services.resume(actor=self.actor, tenant=tenant)
            return self.show_afresh(tenant)


class Rebind(TenantView):
    @operation(
        "rebindTenant", "Let go of the bound account", body=RebindingSerializer, answer=TenantSerializer, versioned=True
    )
    def post(self, request: Request, name: str) -> Response:
        """The next reconcile or sign-in binds the Keycloak account that has the username."""
        with self.changing(name) as tenant:
            accounts.rebind(actor=self.actor, tenant=tenant, **self.body())
            return self.show_afresh(tenant)


class TenantRestore(TenantView):
    @operation("restoreTenant", "Restore a deleted tenant", answer=TenantSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        return self.act(name, lifecycle.restore)


class TenantPurge(TenantView):
    @operation("purgeTenant", "Purge a deleted tenant", answer=TenantSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        """Destroys its namespaces and volumes without waiting for the grace period. This cannot be undone."""
        return self.act(name, lifecycle.purge)


class TenantResync(TenantView):
    @operation("resyncTenant", "Sync a tenant again", answer=TenantSerializer, versioned=True, support=True)
    def post(self, request: Request, name: str) -> Response:
        return self.act(name, lifecycle.resync)
