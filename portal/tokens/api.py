"""The routes under `tokens/`, and `account/`."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _
from rest_framework.fields import SerializerMethodField
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Flag, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import ApiView, operation
from core.querysets import first_or_404
from portal.tokens import services
from portal.tokens.models import ApiToken


class TokenSerializer(Shape):
    id = Whole(read_only=True)
    name = Text(max_length=100, help_text="What it is for.")
    readOnly = Flag(source="read_only", default=False)
    days = Whole(
        write_only=True,
        required=False,
        min_value=1,
        max_value=services.MAX_DAYS,
        help_text=f"By default {services.DEFAULT_DAYS}, or what is left of the token that you call with.",
    )
    account = Text(source="account.username", read_only=True)
    createdAt = Time(source="created_at", read_only=True)
    expiresAt = Time(source="expires_at", read_only=True)
    revokedAt = Time(source="revoked_at", read_only=True, allow_null=True)
    lastUsedAt = Time(source="last_used_at", read_only=True, allow_null=True, help_text="To within five minutes.")
    valid = SerializerMethodField(help_text="Whether it works now. A suspension, for one, ends it without revoking it.")

    def get_valid(self, token: ApiToken) -> bool:
        return token.works if hasattr(token, "works") else token.valid  # a list has it from its one query


class IssuedTokenSerializer(TokenSerializer):
    secret = Text(read_only=True, help_text="The bearer token. It cannot be read again.")

    def to_representation(self, instance: Any) -> Any:
        token, secret = instance
        return {**TokenSerializer(token).data, "secret": secret}


class TokenQuery(ListQuery):
    filters = {"account": "account__username"}
    searched = ("name",)
    default_ordering = "-pk"

    everyone = Flag(default=False, help_text="For admins: everyone's tokens, not only your own.")
    account = Text(required=False, help_text="A username. Use it with `everyone`.")
    ended = Flag(default=False, help_text="Also list those that do not work.")


class AccountSerializer(Shape):
    username = Text()
    tenant = Text(allow_null=True, help_text="Null for an operator or a service account.")
    admin = Flag(help_text="Holds the admin role.")
    adminConfirmed = Flag(help_text="False makes admin rights read-only, until Keycloak confirms them again.")
    support = Flag(help_text="Holds the support role.")
    token = TokenSerializer(allow_null=True, help_text="The API token of this request; null for a Keycloak token.")


class TokenView(ApiView):
    section = "tokens"

    @property
    def caller(self) -> Any:
        return self.request.user

    @property
    def shown_token(self) -> ApiToken | None:
        return self.request.auth if isinstance(self.request.auth, ApiToken) else None


class TokenList(TokenView):
    @operation("listTokens", "List API tokens", query=TokenQuery, answer=TokenSerializer)
    def get(self, request: Request) -> Response:
        tokens = services.visible(self.actor, self.caller).select_related("account")
        own = Q() if self.query["everyone"] else Q(account=self.caller)
        working = ApiToken.objects.valid().values("pk")
        tokens = tokens.filter(own).annotate(works=Exists(working.filter(pk=OuterRef("pk"))))
        return self.page(tokens if self.query["ended"] else tokens.filter(works=True))

    @operation("createToken", "Make an API token", body=TokenSerializer, answer=IssuedTokenSerializer, status=201)
    def post(self, request: Request) -> Response:
        """It acts as you. It cannot outlive the API token that you call with, and is revoked with it."""
        issued = services.issue(actor=self.actor, account=self.caller, parent=self.shown_token, **self.body())
        return self.answer(issued, 201)


class TokenDetail(TokenView):
    def find(self, id: int) -> ApiToken:
        return first_or_404(services.visible(self.actor, self.caller).filter(pk=id), _("There is no such token."))

    @operation("getToken", "Read an API token", answer=TokenSerializer)
    def get(self, request: Request, id: int) -> Response:
        return self.answer(self.find(id))

    @operation("revokeToken", "Revoke an API token")
    def delete(self, request: Request, id: int) -> Response:
        """Your own; an admin can revoke anyone's."""
        services.revoke(actor=self.actor, token=self.find(id), caller=self.caller)
        return Response(status=204)


class AccountDetail(TokenView):
    @operation("getAccount", "Who am I?", answer=AccountSerializer)
    def get(self, request: Request) -> Response:
        return self.answer(
            {
                "username": self.actor.name,
                "tenant": self.caller.tenant and self.caller.tenant.name,
                "admin": self.actor.sees_all,
                "adminConfirmed": self.actor.is_admin,
                "support": self.actor.is_support,
                "token": self.shown_token,
            }
        )
