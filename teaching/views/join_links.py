"""Where a join link leads. Opening it changes nothing, since mail scanners and chat previews open links too."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from core.actor import Door
from core.errors import NotFound
from core.views import refusals_as_messages
from teaching.services import join_links
from tenants.enrolment import access
from tenants.enrolment.models import Role
from tenants.models import Account


@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    account = cast(Account, request.user)
    try:
        workspace = join_links.find(secret).workspace
        if request.method == "POST":
            with refusals_as_messages(request):
                join_links.join(actor=account.actor(Door.PAGE), secret=secret)
                messages.success(request, _("You are in %s.") % workspace.pretty_name)
                return redirect("workspace", workspace.name)
    except NotFound as dead:
        return render(request, "teaching/join.html", {"reason": str(dead)}, status=404)
    role = account.tenant and access.role_of(account.tenant, workspace.name)
    is_in = role in (Role.USER, Role.MANAGER)
    barred = access.why_not_join(account.tenant, [workspace.name]) if account.tenant and not is_in else {}
    context = {"workspace": workspace, "is_in": is_in, "barred": barred.get(workspace.name)}
    return render(request, "teaching/join.html", context)
