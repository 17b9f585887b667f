"""For what only admins may know of: anyone else gets 404, and an admin whose rights are read-only cannot change it."""

from django.http import HttpRequest

from core.actor import Actor
from tenants.views.base import actor_of


def admin_of(request: HttpRequest) -> Actor:
    actor = actor_of(request)
    actor.require_sees_all()
    return actor


def require_admin(actor: Actor) -> None:
    actor.require_sees_all()
    actor.require_admin()
