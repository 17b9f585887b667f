"""For what only admins may know of: anyone else gets 404, and an admin whose rights are read-only cannot change it."""

from typing import cast

from django.http import HttpRequest

from core.actor import Actor, Door
from tenants.models import Account


def admin_of(request: HttpRequest) -> Actor:
    actor = cast(Account, request.user).actor(Door.PAGE)
    actor.require_sees_all()
    return actor


def require_admin(actor: Actor) -> None:
    actor.require_sees_all()
    actor.require_admin()
