"""How many of a tenant's instances the add-ons hold. Kubernetes cannot count those, so the tenant's row does."""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any

from django.db.models import Func, IntegerField, OuterRef, QuerySet, Subquery

from addons import hooks
from core.prepared import Argument, prepared_update
from tenants.models import Tenant


@prepared_update
def _count(tenant: Argument) -> tuple[QuerySet[Tenant], dict[str, Any]]:
    held = (source().filter(tenant=OuterRef("pk")).order_by() for source in hooks.held_instances)
    counts = (Subquery(rows.values(count=Func("pk", function="COUNT")), IntegerField()) for rows in held)
    return Tenant.objects.filter(pk=tenant), {"servers_held": reduce(add, counts)}


def recount(tenants: Iterable[int | None]) -> QuerySet[Tenant]:
    """Returns the tenants, whose next reconcile moves their namespace's quota of instances."""
    ids = set(filter(None, tenants))
    for pk in ids:
        _count(pk)
    return Tenant.objects.filter(pk__in=ids)
