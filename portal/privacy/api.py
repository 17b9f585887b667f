"""One person's data."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Flag, Shape, Text
from core.api.views import ApiView, operation
from core.errors import Refused
from portal.privacy import services, views


class ErasureSerializer(Shape):
    person = Text(help_text="A tenant's name, a username or an e-mail address.")
    confirm = Flag(help_text="Must be true: this cannot be undone.")


class ErasedSerializer(Shape):
    pseudonym = Text(help_text="What the audit trail calls them from now on.")
    pending = Flag(help_text="True if it ends with their purge, when `tenants/{name}/?deleted=true` turns 404.")


class PersonalData(ApiView):
    @operation("exportPersonalData", "Export all that is held about a person", answer=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str) -> HttpResponse:
        """Your own, or for an admin anyone's. An admin may also give the username or address of someone purged."""
        return views.download(self.actor, name)


class Erasures(ApiView):
    section = "tenants"

    @operation("erasePerson", "Erase a person", body=ErasureSerializer, answer=ErasedSerializer, status=202)
    def post(self, request: Request) -> Response:
        """Purges a deleted tenant and takes them out of every table. Also for someone purged, or only invited."""
        body = self.body()
        if not body["confirm"]:
            raise Refused("confirm", _("An erasure cannot be undone. Send true to go ahead."))
        return self.answer(services.erase(actor=self.actor, who=body["person"]), 202)
