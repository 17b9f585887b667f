"""Who may see and use pools and claims."""

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from addons.pools.models import Claim, Pool
from core.actor import Actor
from core.errors import NotFound
from core.prepared import Argument, first, prepared
from core.querysets import first_or_404
from tenants.enrolment import access
from tenants.enrolment.models import Membership, Role


def enrolments() -> QuerySet[Membership]:
    """The memberships that let someone hold a server."""
    return Membership.objects.filter(
        role__in=(Role.USER, Role.MANAGER),
        tenant__deleted_at=None,
        tenant__suspended_at=None,
        workspace__deleted_at=None,
        workspace__archived_at=None,
    )


def own_pools(actor: Actor) -> QuerySet[Pool]:
    """Those that the actor can claim from as a member."""
    joined = enrolments().filter(tenant_id=actor.tenant_id or 0).values("workspace_id")
    return Pool.objects.filter(workspace__name__in=joined, deleted_at=None).select_related("workspace")


def visible_pools(actor: Actor) -> QuerySet[Pool]:
    pools = Pool.objects.filter(deleted_at=None).select_related("workspace")
    if actor.sees_all:
        return pools
    return pools.filter(Q(pk__in=own_pools(actor).values("pk")) | Q(workspace__in=access.managed_workspaces(actor)))


@prepared
def _named(workspace: Argument, name: Argument, tenant: Argument, *, own: bool) -> QuerySet[Pool]:
    pools = Pool.objects.filter(workspace__name=workspace, name=name, deleted_at=None).select_related("workspace")
    return pools.filter(workspace__name__in=enrolments().filter(tenant=tenant).values("workspace_id")) if own else pools


def own_pool(actor: Actor, workspace: str, name: str) -> Pool:
    return _one(actor, workspace, name, own=True)


def visible_pool(actor: Actor, workspace: str, name: str) -> Pool:
    pool = _one(actor, workspace, name, own=False)
    if actor.sees_all or _named(workspace, name, actor.tenant_id, own=True):
        return pool
    return first_or_404(visible_pools(actor).filter(pk=pool.pk), _("There is no such pool."))


def _one(actor: Actor, workspace: str, name: str, *, own: bool) -> Pool:
    pool = None if "\0" in workspace + name else first(_named(workspace, name, actor.tenant_id, own=own))
    if pool is None:
        raise NotFound(_("There is no such pool."))
    return pool


def visible_claims(actor: Actor) -> QuerySet[Claim]:
    claims = Claim.objects.select_related("server", "tenant", "workspace")
    if settings.PORTAL_APPS_DOMAIN:  # an address there names the pool's namespace
        claims = claims.prefetch_related("server__pool")
    if actor.sees_all:
        return claims
    return claims.filter(Q(tenant_id=actor.tenant_id or 0) | Q(workspace__in=access.managed_workspaces(actor)))


def visible_claim(actor: Actor, pk: int) -> Claim:
    return first_or_404(visible_claims(actor).filter(pk=pk), _("There is no such claim."))


def may_enter(actor: Actor, claim: Claim) -> bool:
    """Whether the actor is told the server's password."""
    return claim.tenant_id == actor.tenant_id if claim.tenant_id else actor.is_admin
