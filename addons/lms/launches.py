"""The two messages of a launch: the platform asks for a login, and then answers ours with a signed token.

Until that token is accepted nothing is stored: the browser carries the state in a signed cookie. An accepted launch
says who is in which course. It signs nobody in.
"""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.core import signing
from django.core.cache.backends.locmem import LocMemCache
from django.utils.translation import gettext as _
from jwcrypto.common import JWException
from jwt import PyJWTError
from pylti1p3.cookie import CookieService
from pylti1p3.exception import LtiException
from pylti1p3.message_launch import MessageLaunch
from pylti1p3.registration import Registration
from pylti1p3.request import Request
from pylti1p3.session import SessionService
from pylti1p3.tool_config import ToolConfAbstract

from addons.lms import hosts, people
from addons.lms.client import SILENCE_SECONDS, PlatformFault, PlatformSession, document
from addons.lms.listing import with_query
from addons.lms.models import MAX_URL, Platform, SpentNonce
from addons.lms.people import CLAIM, ListedPerson, part, text
from core.errors import Refused

STATE_LASTS, LAUNCH_LASTS = timedelta(minutes=10), timedelta(hours=1)
_MEMBERS = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
_GROUPS = "https://purl.imsglobal.org/spec/lti-gs/claim/groupsservice"

key_sets = LocMemCache(__name__, {"TIMEOUT": 600})  # by address


@dataclass(frozen=True)
class Launch:
    id: str
    platform_id: int
    person: ListedPerson
    deployment_id: str
    context_id: str
    title: str
    memberships_url: str
    groups_url: str = ""
    group_sets_url: str = ""

    def signed(self) -> str:
        return signing.dumps(asdict(self), salt="addons.lms.launch", compress=True)

    @classmethod
    def unsigned(cls, signed: str) -> "Launch | None":
        try:
            fields = signing.loads(signed, salt="addons.lms.launch", max_age=LAUNCH_LASTS)
        except signing.BadSignature:
            return None
        return cls(**fields | {"person": ListedPerson(*fields["person"])})


def asking_platform(asked: Mapping[str, Any]) -> Platform:
    """Every Canvas in the cloud has one issuer, so the client tells them apart. Not every platform names it."""
    platforms = Platform.objects.filter(issuer=text(asked.get("iss")))
    found = list(platforms.filter(client_id=text(asked["client_id"])) if asked.get("client_id") else platforms)
    if len(found) != 1:
        raise Refused("", _("This learning platform is not registered with the portal. Please tell an admin."))
    if not asked.get("login_hint"):
        raise Refused("", _("The learning platform did not say who you are."))
    return found[0]


def begin(platform: Platform, asked: Mapping[str, Any], launch_url: str) -> tuple[str, str, str]:
    """Where the browser goes next, the state, and what the browser keeps for that state."""
    state, nonce = secrets.token_hex(16), secrets.token_hex(16)
    query = {"scope": "openid", "response_type": "id_token", "response_mode": "form_post", "prompt": "none"}
    query |= {"client_id": platform.client_id, "redirect_uri": launch_url, "state": state, "nonce": nonce}
    query |= {name: asked[name] for name in ("login_hint", "lti_message_hint") if asked.get(name)}
    return (
        with_query(platform.auth_url, query),
        state,
        signing.dumps([platform.pk, state, nonce], salt="addons.lms.state"),
    )


def accept(state: str, kept: str, id_token: str) -> Launch:
    """Raises `Refused`, or `PlatformFault` if the platform's keys cannot be had."""
    try:
        platform_id, our_state, nonce = signing.loads(kept, salt="addons.lms.state", max_age=STATE_LASTS)
        platform = Platform.objects.get(pk=platform_id)
    except (signing.BadSignature, Platform.DoesNotExist):
        our_state = None
    if our_state != state:
        raise Refused("", _("This launch began in another browser or too long ago, or cookies are blocked here."))
    claims = _SignedMessage(platform, id_token).claims()
    audience = claims["aud"] if isinstance(claims.get("aud"), list) else [claims.get("aud")]
    party = claims.get("azp", audience[0] if len(audience) == 1 else None)
    deployment = text(claims.get(CLAIM + "deployment_id"))
    if claims.get("iss") != platform.issuer:
        raise Refused("", _("The launch names another issuer than the platform that was asked."))
    if platform.client_id not in audience or party != platform.client_id:
        raise Refused("", _("The launch is meant for another tool."))
    if not deployment or deployment not in (platform.deployment_ids or [deployment]):
        raise Refused(
            "", _("The deployment `%s` is not registered with the portal. Please tell an admin.") % deployment
        )
    if claims.get(CLAIM + "message_type") != "LtiResourceLinkRequest" or not part(claims, CLAIM + "context").get("id"):
        raise Refused("", _("The portal can only be opened from a link inside a course."))
    if claims.get("nonce") != nonce or not SpentNonce.objects.get_or_create(value=nonce)[1]:
        raise Refused("", _("This launch was used before, or belongs to another."))
    context = part(claims, CLAIM + "context")
    return Launch(
        nonce,
        platform.pk,
        people.of_launch(claims, platform.username_claim),
        deployment,
        text(context["id"]),
        text(context.get("title")) or text(context.get("label")),
        text(part(claims, _MEMBERS).get("context_memberships_url"), MAX_URL),
        text(part(claims, _GROUPS).get("context_groups_url"), MAX_URL),
        text(part(claims, _GROUPS).get("context_group_sets_url"), MAX_URL),
    )


def fetch_keys(platform: Platform) -> list[dict[str, Any]]:
    """Those that can sign with RS256, the one algorithm that LTI demands."""
    with PlatformSession(hosts.of(platform), SILENCE_SECONDS) as session:
        listed = document(session.get(platform.key_set_url)).get("keys")
    keys = [key for key in listed if isinstance(key, dict)] if isinstance(listed, list) else []
    if usable := [key for key in keys if key.get("kty") == "RSA" and key.get("alg", "RS256") == "RS256"]:
        return usable
    raise PlatformFault(_("The platform publishes no RSA key."))


class _SignedMessage(MessageLaunch):
    """The library checks the signature, the expiry and the message's form. It would check no nonce's reuse, and of an
    audience only the first entry, so `accept` does the rest.
    """

    def __init__(self, platform: Platform, id_token: str) -> None:
        unused: Any = {"session_service": SessionService(Request()), "cookie_service": CookieService()}  # type: ignore[abstract]
        super().__init__(Request(), ToolConfAbstract(), **unused)  # type: ignore[abstract]
        self.platform, self.id_token = platform, id_token
        self._registration = Registration().set_key_set_url(platform.key_set_url)
        self.set_auto_validation(False)
        # A platform's clock may be a little ahead.
        options: Any = {"verify_aud": False, "verify_iat": False, "verify_sub": False, "require": ["exp", "iat"]}
        self.set_jwt_verify_options(options)

    def _get_request_param(self, key: str) -> str:
        return self.id_token

    def fetch_public_key(self, key_set_url: str) -> Any:
        """A key that is not known yet may be new. Once that has turned out wrong, we do not ask again at once."""
        keys, wanted, rest = key_sets.get(key_set_url), self._jwt["header"].get("kid"), f"{key_set_url}#asked"
        if not keys or (all(key.get("kid") != wanted for key in keys) and not key_sets.get(rest)):
            key_sets.set(key_set_url, keys := fetch_keys(self.platform))
            key_sets.set(rest, all(key.get("kid") != wanted for key in keys), SILENCE_SECONDS)
        return {"keys": keys}

    def claims(self) -> dict[str, Any]:
        try:
            self.validate_jwt_format().validate_jwt_signature().validate_message()
        except (LtiException, PyJWTError, JWException, ValueError, TypeError, AttributeError) as error:
            reason = text(str(error), 200) if isinstance(error, LtiException) else ""
            message = _("The launch is not a valid message from this platform.")
            raise Refused("", f"{message} {reason}".strip()) from error
        return dict(self._jwt["body"])
