"""Which requests a target takes, and what is changed on the way to the pod and back. Pure.

To a browser all targets are one site, so `SameSite` keeps none from another. These rules do.
"""

from collections.abc import Mapping
from urllib.parse import urlsplit

from multidict import CIMultiDict, MultiMapping

# With `__Host-`, a browser takes no such cookie from a sibling host.
OUR_COOKIES = "__Host-portal"
SESSION_COOKIE = f"{OUR_COOKIES}-session"

_ONE_HOP = {"connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"}
_ONE_HOP |= {"proxy-authenticate", "proxy-authorization"}
# A pod is not told where its visitor is.
_NOT_FOR_PODS = ("x-forwarded-", "x-original-", "x-real-ip", "forwarded", "expect", "cookie", "host")
# The first would have an nginx in front serve something else. The last empties the cookies of all targets.
_NOT_FROM_PODS = ("x-accel-", "alt-svc", "clear-site-data")
_FRAMES = ("iframe", "frame", "fencedframe", "object", "embed")


def is_websocket(method: str, headers: Mapping[str, str]) -> bool:
    is_upgrade = "upgrade" in _tokens(headers.get("Connection", ""))
    return method == "GET" and is_upgrade and headers.get("Upgrade", "").lower() == "websocket"


def is_navigation(method: str, headers: Mapping[str, str]) -> bool:
    """Whether a person is going to this address, so that they can be sent on or shown a page."""
    is_whole_page = headers.get("Sec-Fetch-Dest") not in _FRAMES and "Upgrade" not in headers
    return method in ("GET", "HEAD") and headers.get("Sec-Fetch-Mode", "navigate") == "navigate" and is_whole_page


def is_foreign(method: str, headers: Mapping[str, str], origin: str) -> bool:
    """Whether another origin's page has made this request. All that it may do is link here."""
    sender, site = headers.get("Origin"), headers.get("Sec-Fetch-Site")
    if is_websocket(method, headers):
        return sender != origin
    if site in ("same-origin", "none"):
        return sender not in (None, "null", origin)  # a page without a referrer sends its own forms as `null`
    if headers.get("Sec-Fetch-Mode") == "navigate":  # after a form's redirect it may have an Origin
        return not is_navigation(method, headers)
    return site is not None or sender not in (None, origin)


def cookie_named(headers: MultiMapping[str], name: str) -> str:
    """Compared exactly: a lenient parser would take a name that a sibling can set for ours. Two count as none."""
    values = [pair.removeprefix(f"{name}=") for pair in _cookies(headers) if pair.startswith(f"{name}=")]
    return values[0] if len(values) == 1 else ""


def for_pod(headers: MultiMapping[str], origin: str) -> CIMultiDict[str]:
    sent, address = _passed_on(headers, _NOT_FOR_PODS), urlsplit(origin)
    if cookies := [pair for pair in _cookies(headers) if not _is_ours(pair)]:
        sent["Cookie"] = "; ".join(cookies)
    sent.update({"Host": address.netloc, "X-Forwarded-Host": address.netloc, "X-Forwarded-Proto": address.scheme})
    return sent


def for_browser(headers: MultiMapping[str]) -> CIMultiDict[str]:
    sent = _passed_on(headers, _NOT_FROM_PODS)
    for cookie in sent.popall("Set-Cookie", ()):
        pair, *attributes = cookie.split(";")
        if not _is_ours(pair):
            kept = [one for one in attributes if one.partition("=")[0].strip().lower() != "domain"]
            sent.add("Set-Cookie", ";".join([pair, *kept]))
    # No cache in front of the gateway may hand it to someone else.
    caching = [rule for value in sent.popall("Cache-Control", ()) for rule in _tokens(value)]
    sent["Cache-Control"] = ", ".join(["private", *(rule for rule in caching if rule not in ("public", "private"))])
    return isolated(sent)


def isolated(headers: CIMultiDict[str]) -> CIMultiDict[str]:
    """No other origin can frame it, embed it, or keep a handle on its window. A second policy only ever narrows."""
    headers.add("Content-Security-Policy", "frame-ancestors 'self'")
    headers["Cross-Origin-Resource-Policy"] = "same-origin"
    headers["Origin-Agent-Cluster"] = "?1"  # which turns `document.domain` off
    if headers.get("Cross-Origin-Opener-Policy") != "same-origin":
        headers["Cross-Origin-Opener-Policy"] = "same-origin-allow-popups"
    return headers


def _passed_on(headers: MultiMapping[str], unwanted: tuple[str, ...]) -> CIMultiDict[str]:
    named = {token for value in headers.getall("Connection", ()) for token in _tokens(value)}
    dropped = _ONE_HOP | named - {"content-length"}
    return CIMultiDict(
        (name.title(), value)  # aiohttp keeps repeated headers only if they are spelt alike
        for name, value in headers.items()
        if name.lower() not in dropped and not name.lower().replace("_", "-").startswith(unwanted)
    )


def _tokens(value: str) -> list[str]:
    return [token.strip().lower() for token in value.split(",") if token.strip()]


def _cookies(headers: MultiMapping[str]) -> list[str]:
    pairs = (pair.strip(" \t") for line in headers.getall("Cookie", ()) for pair in line.split(";"))
    return [pair for pair in pairs if pair]


def _is_ours(pair: str) -> bool:
    """A cookie without a name is sent back as its bare value, which could then pass for a name."""
    return pair.lstrip(" \t=").lower().startswith(OUR_COOKIES.lower())
