"""Who is calling. Cookies count for nothing here, so no other site can make a browser call the API."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

from core.errors import Forbidden
from portal.signin import bearer
from portal.tokens import services as tokens
from portal.tokens.models import ApiToken
from tenants.models import Account


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, Any] | None:
        scheme, _space, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":
            return None
        secret = secret.strip()
        if not secret.startswith(tokens.PREFIX):
            try:
                return bearer.authenticate(secret), None
            except bearer.InvalidToken as problem:
                raise AuthenticationFailed(problem.message) from None
        token = tokens.find(secret)
        if token is None:
            raise AuthenticationFailed(_("This token is unknown, expired or revoked."))
        tokens.note_use(token)
        return token.account, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenAllows(IsAuthenticated):
    """What the account may do is for the services to say."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if isinstance(request.auth, ApiToken) and request.auth.read_only and request.method not in SAFE_METHODS:
            raise Forbidden(_("This token is read-only."))
        return super().has_permission(request, view)
