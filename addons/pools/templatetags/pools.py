from django import template
from django.db.models import QuerySet

from addons.pools.models import Claim
from tenants.models import Tenant

register = template.Library()


@register.simple_tag
def held_by(tenant: Tenant) -> QuerySet[Claim]:
    return tenant.claims.filter(ended_at=None).select_related("workspace")
