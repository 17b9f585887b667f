"""Who may see and change a tenant."""

from django.db.models import Prefetch, QuerySet
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import NotFound
from tenants.enrolment.models import Membership
from tenants.models import Tenant


def with_details(tenants: QuerySet[Tenant]) -> QuerySet[Tenant]:
    """Fetch all that specs, quotas and manifests read, in a constant number of queries."""
    memberships = Prefetch("memberships", Membership.objects.select_related("workspace__namespace"))
    return tenants.select_related("personal", "sandbox").prefetch_related("keys", memberships)


def visible_tenants(actor: Actor) -> QuerySet[Tenant]:
    """An admin sees everyone, the deleted too. Anyone else sees only themselves; managers also see member lists."""
    return Tenant.objects.all() if actor.sees_all else Tenant.objects.filter(pk=actor.tenant_id or 0)


def require_self_or_admin(actor: Actor, tenant: Tenant) -> None:
    if actor.tenant_id != tenant.pk:
        if not actor.sees_all:
            raise NotFound(_("There is no such person."))
        actor.require_admin()
