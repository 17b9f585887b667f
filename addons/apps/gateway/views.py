"""The portal's side of the hand-over, and what the proxy calls."""

import re
from dataclasses import asdict
from typing import cast
from urllib.parse import urlencode

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from addons.apps.gateway import access, addresses, services
from addons.apps.gateway.forms import AccessQuestionForm, RedeemForm
from addons.apps.gateway.models import Target
from tenants.models import Account
from tenants.views.base import actor_of


@require_safe
@never_cache
def open_service(request: HttpRequest, namespace: str, service: str, port: int) -> HttpResponse:
    """It always hands over anew, since a cookie that the browser has there may be from an earlier sign-in."""
    target = services.open_target(actor=actor_of(request), namespace=namespace, service=service, port=port)
    return _to_host(request, target, addresses.START)


@require_safe
@never_cache
def hand_over(request: HttpRequest, label: str) -> HttpResponse:
    target, state = access.target_labelled(label), request.GET.get("state", "")
    if not re.fullmatch(addresses.DIGEST, state):  # a link that was cut short
        access.require_target(actor_of(request), target)
        return _to_host(request, target, addresses.START)
    account, key = cast(Account, request.user), request.session.session_key or ""
    code = services.issue_code(account=account, session_key=key, target=target, state_digest=state)
    return _to_host(request, target, addresses.ENTER, code=code, state=state)


def _to_host(request: HttpRequest, target: Target, path: str, **query: str) -> HttpResponse:
    query["next"] = addresses.safe_path(request.GET.get("next", "/"))
    return HttpResponseRedirect(f"{addresses.origin(target.label)}{path}?{urlencode(query)}")


# The proxy has no secret of its own. It shows the browser's, and learns only what that browser may know.


@login_not_required
@csrf_exempt
@require_POST
def redeem(request: HttpRequest) -> HttpResponse:
    form = RedeemForm(request.POST)
    return JsonResponse({"cookie": services.redeem(**form.cleaned_data) if form.is_valid() else None})


@login_not_required
@csrf_exempt
@require_POST
def check(request: HttpRequest) -> HttpResponse:
    form = AccessQuestionForm(request.POST)
    answer = services.answer(**form.cleaned_data) if form.is_valid() else services.GatewayAnswer(allowed=False)
    return JsonResponse(asdict(answer))
