"""LTI dynamic registration. An admin's one-time link names the hosts that the portal may call for it."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.lms import hosts, keys
from addons.lms.client import PlatformSession, document
from addons.lms.listing import GROUPS_SCOPE, MEMBERS_SCOPE, PAGE_SECONDS
from addons.lms.models import Platform, RegistrationLink, UsernameClaim
from addons.lms.people import part, text
from addons.lms.services import platforms
from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Refused
from core.fields import as_attributes, clean_fields
from core.mail.models import hashed
from core.transactions import writing

LINK_LASTS = timedelta(days=7)
_TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
_ADDRESSES = {"authUrl": "authorization_endpoint", "tokenUrl": "token_endpoint", "keySetUrl": "jwks_uri"}


def tool_urls() -> dict[str, str]:
    return {name: settings.PORTAL_URL + reverse(f"lti-{name}") for name in ("login", "launch", "jwks", "register")}


@writing()
def issue_link(*, actor: Actor, fields: Mapping[str, Any]) -> str:
    """The address to give to the platform. It takes the place of an earlier link for this name."""
    actor.require_admin()
    cleaners = {name: platforms.FIELDS[name] for name in ("name", "hosts", "usernameClaim")}
    cleaned = clean_fields(cleaners, {"usernameClaim": UsernameClaim.AUTOMATIC, **fields}, required=("name", "hosts"))
    if not cleaned["hosts"]:
        raise Refused("hosts", _("Give the platform’s host, such as `lms.example.org`."))
    platforms.require_free_name(cleaned["name"])
    secret, until = secrets.token_urlsafe(32), timezone.now() + LINK_LASTS
    RegistrationLink.objects.filter(name=cleaned["name"]).delete()
    RegistrationLink.objects.create(
        **as_attributes(cleaned), digest=hashed(secret), created_by=actor.name, expires_at=until
    )
    record(actor, "issue registration link", Platform.kind, cleaned["name"], after=cleaned)
    return f"{tool_urls()['register']}?key={secret}"


def waiting_links() -> QuerySet[RegistrationLink]:
    return RegistrationLink.objects.filter(expires_at__gt=timezone.now()).order_by("name")


@writing()
def revoke_link(*, actor: Actor, name: str) -> None:
    actor.require_admin()
    if RegistrationLink.objects.filter(name=text(name)).delete()[0]:
        record(actor, "revoke registration link", Platform.kind, text(name))


def find_link(secret: str) -> RegistrationLink:
    if link := waiting_links().filter(digest=hashed(text(secret))).first():
        return link
    raise Refused("", _("This link was used, revoked or has run out. An admin of the portal can make a new one."))


def register(*, secret: str, configuration_url: str, token: str) -> Platform:
    """Raises `Refused` or `PlatformFault`, and the link can then be tried again."""
    link = find_link(secret)
    platforms.require_free_name(link.name)
    keys.current()  # the platform may look at once
    # Canvas wants the token for its configuration too.
    headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    with PlatformSession(link.hosts, PAGE_SECONDS) as session:
        configuration = document(session.get(configuration_url, headers=headers))
        fields = {"issuer": configuration.get("issuer")} | {
            ours: configuration.get(theirs) for ours, theirs in _ADDRESSES.items()
        }
        try:  # before the platform is left with a registration that we cannot use
            fields = clean_fields(platforms.FIELDS, fields)
        except Refused as refusal:
            words = {"field": _ADDRESSES.get(refusal.field, refusal.field), "problem": refusal.message}
            raise Refused(
                "", _("The platform’s configuration has no usable `%(field)s`. %(problem)s") % words
            ) from None
        for address in map(str, fields.values()):  # their hosts would become the platform's
            if hosts.locate(address) and (reason := hosts.why_not(address, link.hosts)):
                raise Refused("", reason)
        endpoint = text(configuration.get("registration_endpoint"), 1000)
        answer = document(session.post(endpoint, headers=headers, json=_description(configuration)))
    if not text(answer.get("client_id")):
        raise Refused("", _("The platform’s answer holds no client ID."))
    fields |= {"name": link.name, "hosts": link.hosts, "usernameClaim": link.username_claim}
    fields |= {"clientId": text(answer["client_id"])}
    # Canvas makes a further deployment for each account or course that takes up the tool, so none is fixed for it.
    if (deployment := text(part(answer, _TOOL).get("deployment_id"))) and not _is_canvas(configuration):
        fields["deploymentIds"] = [deployment]
    with writing():
        find_link(secret).delete()
        return platforms.create(actor=Actor(link.created_by, Door.PAGE).elevated(), fields=fields)


def _description(configuration: Mapping[str, Any]) -> dict[str, Any]:
    urls, offered = tool_urls(), configuration.get("scopes_supported")
    scopes = [MEMBERS_SCOPE, *([GROUPS_SCOPE] if isinstance(offered, list) and GROUPS_SCOPE in offered else [])]
    message: dict[str, Any] = {
        "type": "LtiResourceLinkRequest",
        "label": settings.PORTAL_SITE_NAME,
        "target_link_uri": urls["launch"],
    }
    tool: dict[str, Any] = {
        "domain": urlsplit(settings.PORTAL_URL).netloc,
        "target_link_uri": urls["launch"],
        "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
        "messages": [message],
    }
    if _is_canvas(configuration):
        message["placements"] = ["course_navigation"]
        tool["custom_parameters"] = {UsernameClaim.CANVAS_LOGIN.value: "$Canvas.user.loginId"}
        tool["https://canvas.instructure.com/lti/privacy_level"] = "public"  # its default withholds everything
    return {
        "application_type": "web",
        "client_name": settings.PORTAL_SITE_NAME,
        "response_types": ["id_token"],
        "grant_types": ["implicit", "client_credentials"],
        "token_endpoint_auth_method": "private_key_jwt",
        "initiate_login_uri": urls["login"],
        "redirect_uris": [urls["launch"]],
        "jwks_uri": urls["jwks"],
        "scope": " ".join(scopes),
        _TOOL: tool,
    }


def _is_canvas(configuration: Mapping[str, Any]) -> bool:
    platform = part(configuration, "https://purl.imsglobal.org/spec/lti-platform-configuration")
    return platform.get("product_family_code") == "canvas"
