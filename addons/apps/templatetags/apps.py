from django import template

from addons.apps import access
from addons.apps.services import instances
from addons.apps.views.cards import AppCard
from tenants.enrolment.models import Role
from tenants.models import Tenant

register = template.Library()


@register.simple_tag
def apps_of(tenant: Tenant | None, course: str = "") -> list[AppCard]:
    """Those of one course, or of all in which this person is a student."""
    if not tenant or tenant.in_exam:
        return []
    offered = access.offered(tenant.pk, roles=access.MEMBERS if course else (Role.USER,))
    apps = [app for app in offered if course in ("", app.workspace.name)]
    running = (
        {one.name: one for one in instances.counted().filter(tenant=tenant)} if apps and tenant.servers_held else {}
    )
    return sorted((AppCard(app, running.get(app.object_name)) for app in apps), key=lambda card: not card.instance)
