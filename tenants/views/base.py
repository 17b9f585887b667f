"""What a person's own pages share: who is looking, from which kind of computer, and asking before a loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from core.actor import Actor, Door
from tenants import access
from tenants.models import Account, Tenant

SYSTEMS = {"windows": "Windows", "macos": "macOS", "linux": "Linux"}


@dataclass(frozen=True)
class Visitor:
    actor: Actor
    tenant: Tenant


def actor_of(request: HttpRequest) -> Actor:
    return cast(Account, request.user).actor(Door.PAGE)


def tenant_of(actor: Actor) -> Tenant | None:
    return access.with_details(Tenant.objects.filter(pk=actor.tenant_id or 0)).first()


def own_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Hand the view its `Visitor`. An account without a tenant is told why there is nothing to see."""

    @never_cache
    @wraps(view)
    def page(request: HttpRequest, **parts: Any) -> HttpResponse:
        if tenant := cast(Account, request.user).tenant:
            return view(request, Visitor(actor_of(request), access.detailed(tenant)), **parts)
        return render(request, "tenants/no_tenant.html", status=200 if request.path == "/" else 404)

    return page


def systems(request: HttpRequest) -> dict[str, Any]:
    """The context of `tenants/systems.html`: the system asked for, or else the one that the browser names."""
    agent = request.headers.get("User-Agent", "")
    guess = "windows" if "Windows" in agent else "macos" if "Mac OS" in agent else "linux"
    asked = request.GET.get("os", "")
    return {"systems": SYSTEMS, "system": asked if asked in SYSTEMS else guess}


def is_confirmed(request: HttpRequest) -> bool:
    return request.POST.get("confirm") == "yes"


def ask(request: HttpRequest, *, heading: str, **question: object) -> HttpResponse:
    """`question` holds the parameters of `parts/confirm.html`."""
    return render(request, "tenants/confirm.html", {"heading": heading, **question})
