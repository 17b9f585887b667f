from typing import Any

from django.utils.encoding import escape_uri_path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from addons.lms.models import UsernameClaim
from addons.lms.services import platforms
from core.api.fields import Choice, Shape, Text, Whole
from core.api.paging import ListQuery
from core.api.views import AdminView, operation
from core.fields import as_field


class PlatformSerializer(Shape):
    name = Text(help_text="As teachers and students know it.")
    issuer = Text()
    clientId = Text(source="client_id")
    authUrl = Text(source="auth_url")
    tokenUrl = Text(source="token_url")
    keySetUrl = Text(source="key_set_url")
    deploymentIds = serializers.ListField(
        child=Text(), source="deployment_ids", required=False, help_text="Empty accepts every deployment."
    )
    hosts = serializers.ListField(
        child=Text(), required=False, help_text="Called besides those of its addresses: `host` or `host:port`."
    )
    usernameClaim = Choice(UsernameClaim.values, source="username_claim", required=False)
    courses = Whole(read_only=True, help_text="How many workspaces follow one of its courses.")


class PlatformQuery(ListQuery):
    searched = ("name", "issuer")
    default_ordering = "name"


class PlatformView(AdminView):
    section = "learning platforms"

    def fields(self) -> dict[str, Any]:
        return {as_field(name): value for name, value in self.body().items()}


class PlatformList(PlatformView):
    @operation("listPlatforms", "List learning platforms", query=PlatformQuery, answer=PlatformSerializer)
    def get(self, request: Request) -> Response:
        """Only admins see platforms."""
        return self.page(platforms.visible(self.actor))

    @operation("registerPlatform", "Register one", body=PlatformSerializer, answer=PlatformSerializer, status=201)
    def post(self, request: Request) -> Response:
        """The platform is not called. `tenant-portal doctor` tries it."""
        name = platforms.create(actor=self.actor, fields=self.fields()).name
        answer = self.answer(platforms.find(self.actor, name), 201)
        return self.located(answer, escape_uri_path(f"/api/v1/lms/platforms/{name}/"))


class PlatformDetail(PlatformView):
    @operation("getPlatform", "Read a platform", answer=PlatformSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(platforms.find(self.actor, name))

    @operation("updatePlatform", "Change some fields", body=PlatformSerializer, answer=PlatformSerializer)
    def patch(self, request: Request, name: str) -> Response:
        platform = platforms.find(self.actor, name)
        platforms.update(actor=self.actor, platform=platform, changes=self.fields())
        return self.answer(platform)

    @operation("removePlatform", "Remove a platform")
    def delete(self, request: Request, name: str) -> Response:
        """Its courses are unlinked, and their members stay."""
        platforms.delete(actor=self.actor, platform=platforms.find(self.actor, name))
        return Response(status=204)


class KeyRotation(PlatformView):
    @operation("rotateToolKey", "Rotate the tool's key")
    def post(self, request: Request) -> Response:
        """The old key stays at `/lti/jwks/` for an hour."""
        platforms.rotate_key(actor=self.actor)
        return Response(status=204)
