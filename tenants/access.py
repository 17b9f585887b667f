"""Who may see and change a tenant."""

import copy

from django.db.models import Prefetch, QuerySet
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import NotFound
from core.prepared import Argument, prepared
from core.sync.models import ManagedNamespace
from tenants.enrolment.models import Membership
from tenants.models import SshKey, Tenant


def with_details(tenants: QuerySet[Tenant]) -> QuerySet[Tenant]:
    """Fetch all that specs, quotas and manifests read, in a constant number of queries."""
    memberships = Prefetch("memberships", Membership.objects.select_related("workspace__namespace"))
    return tenants.select_related("personal", "sandbox").prefetch_related("keys", memberships)


def detailed(tenant: Tenant) -> Tenant:
    """A copy of a row that was just read, as `with_details` would give it, for a third of the work."""
    tenant = copy.copy(tenant)
    namespaces = {one.pk: one for one in _namespaces([tenant.personal_id, tenant.sandbox_id])}
    if len(namespaces) < 2:
        raise NotFound(_("There is no such person."))  # purged this very moment
    tenant.personal, tenant.sandbox = namespaces[tenant.personal_id], namespaces[tenant.sandbox_id]
    prefetched = vars(tenant)["_prefetched_objects_cache"] = {}
    for name, rows in (("keys", _keys(tenant.pk)), ("memberships", _memberships(tenant.pk))):
        for row in rows:
            row.tenant = tenant
        prefetched[name] = getattr(tenant, name).all()
        vars(prefetched[name]).update(_result_cache=rows, _prefetch_done=True)
    return tenant


@prepared
def _namespaces(pks: Argument) -> QuerySet[ManagedNamespace]:
    return ManagedNamespace.objects.filter(pk__in=pks)


@prepared
def _keys(tenant: Argument) -> QuerySet[SshKey]:
    return SshKey.objects.filter(tenant=tenant)


@prepared
def _memberships(tenant: Argument) -> QuerySet[Membership]:
    return Membership.objects.filter(tenant=tenant).select_related("workspace__namespace")


def visible_tenants(actor: Actor, *, support: bool = False) -> QuerySet[Tenant]:
    """An admin sees everyone, the deleted too, and with `support` so does the help desk.

    Anyone else sees only themselves; managers also see member lists.
    """
    everyone = actor.sees_all or (support and actor.is_support)
    return Tenant.objects.all() if everyone else Tenant.objects.filter(pk=actor.tenant_id or 0)


def require_self_or_admin(actor: Actor, tenant: Tenant) -> None:
    if actor.tenant_id != tenant.pk:
        if not actor.sees_all:
            raise NotFound(_("There is no such person."))
        actor.require_admin()
