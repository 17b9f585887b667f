"""What the pages of one namespace share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from core.errors import Fault, Forbidden, NotFound
from tenants.views.base import actor_of
from tenants.views.namespaces import PageNotice
from tenants.workloads import access
from tenants.workloads.clients import NotYetBound
from tenants.workloads.text import one_line

View = Callable[..., HttpResponse]


def namespace_page(*, write: bool = False) -> Callable[[View], View]:
    """Hand the view the actor and their `NamespaceAccess`. An open page that has lost it is sent away."""

    def decorate(view: View) -> View:
        @never_cache
        @wraps(view)
        def page(request: HttpRequest, namespace: str, **parts: Any) -> HttpResponse:
            actor = actor_of(request)
            try:
                space = access.require(actor, namespace, write=write)
            except (NotFound, Forbidden):
                if request.headers.get("HX-Request"):
                    return HttpResponseClientRedirect(reverse("my-workloads"))
                raise
            return view(request, actor, space, **parts)

        return page

    return decorate


def notice_of(fault: Fault) -> PageNotice:
    status = getattr(fault, "status", None)
    if isinstance(fault, NotYetBound) or status in (401, 403):
        text = _("This usually takes a few seconds. If it lasts, tell the lab’s administrators.")
        return PageNotice(_("Your access is being prepared"), text, "info")
    if status == 0:
        text = _("You did nothing wrong, and what you have there is kept. Try again in a minute.")
        return PageNotice(_("The cluster does not answer"), text)
    text = _("If this lasts, give the lab’s administrators this message: `%s`") % one_line(fault, 600)
    return PageNotice(_("The cluster cannot tell us just now"), text)
