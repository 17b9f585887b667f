"""The proxy's side of the hand-over. `services` describes the whole."""

import re
from contextlib import suppress
from urllib.parse import urlencode

from aiohttp import web
from django.conf import settings
from django.urls import reverse

from addons.apps.gateway import addresses
from addons.apps.gateway.proxy import headers, pages
from addons.apps.gateway.proxy.questions import NEW, WebProcess
from addons.apps.gateway.proxy.visits import NotAllowed, Visit, Visits

STATE_SECONDS = 1800  # to sign in


async def visit_of(request: web.Request, label: str, visits: Visits) -> Visit:
    cookie = headers.cookie_named(request.headers, headers.SESSION_COOKIE)
    if not re.fullmatch(addresses.SECRET, cookie, re.ASCII):
        raise NotAllowed
    return await visits.admit(label, cookie)


def start(label: str, path: str) -> web.Response:
    state = addresses.new_secret()
    digest = addresses.digest(state)
    query = urlencode({"state": digest, "next": addresses.safe_path(path)})
    response = pages.redirect(f"{settings.PORTAL_URL}{reverse('gateway-hand-over', args=[label])}?{query}")
    _set(response, _state_cookie(digest), state, STATE_SECONDS)
    return response


async def enter(request: web.Request, label: str, portal: WebProcess, visits: Visits) -> web.Response:
    onward = addresses.origin(label) + addresses.safe_path(request.query.get("next", "/"))
    name, code = _state_cookie(request.query.get("state", "")), request.query.get("code", "")
    state, response = headers.cookie_named(request.headers, name), pages.redirect(onward)
    if all(re.fullmatch(addresses.SECRET, secret, re.ASCII) for secret in (state, code)):
        _sent, answer = await portal.ask(NEW, "gateway-redeem", label=label, code=code, state=state)
        if answer["cookie"]:
            _set(response, headers.SESSION_COOKIE, answer["cookie"])
            _set(response, name, "", 0)
            return response
    with suppress(NotAllowed):  # they are in already, and have pressed Back
        await visit_of(request, label, visits)
        return response
    return pages.show(request, pages.STALE_LINK, retry_url=onward)  # going round by itself might never end


def _state_cookie(digest: str) -> str:
    """One for each hand-over, since a browser that restores its tabs starts several at once."""
    return f"{headers.OUR_COOKIES}-state-{digest[:8]}"


def _set(response: web.Response, name: str, value: str, seconds: int | None = None) -> None:
    """Lax, since the browser comes from the portal, which is another site."""
    response.set_cookie(name, value, max_age=seconds, secure=True, httponly=True, samesite="Lax")
