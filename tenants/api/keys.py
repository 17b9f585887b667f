"""A tenant's SSH keys, one by one."""

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import operation
from core.querysets import first_or_404
from tenants.api.views import TenantView
from tenants.keys import services
from tenants.models import SshKey


class KeySerializer(Shape):
    id = Whole(read_only=True)
    key = Text(source="line", help_text="A public key: an OpenSSH line, or the text of a `.pub` file.")
    name = Text(default="", help_text="Without one, the key's comment serves.")
    type = Text(read_only=True)
    fingerprint = Text(read_only=True, help_text="As `ssh-keygen -l` prints it.")
    problem = Text(read_only=True, help_text="Why a key that came from the cluster is not served.")
    addedAt = Time(source="added_at", read_only=True)


class KeyQuery(ListQuery):
    filters = {"fingerprint": "fingerprint"}

    fingerprint = Text(required=False)


class KeyList(TenantView):
    @operation("listKeys", "List SSH keys", query=KeyQuery, answer=KeySerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.page(SshKey.objects.filter(tenant=self.find(name)))

    @operation("addKey", "Add an SSH key", body=KeySerializer, answer=KeySerializer, status=201)
    def post(self, request: Request, name: str) -> Response:
        tenant, body = self.find(name), self.body()
        return self.answer(services.add(actor=self.actor, tenant=tenant, key=body["line"], name=body["name"]), 201)


class KeyDetail(TenantView):
    def key(self, name: str, id: int) -> SshKey:
        return first_or_404(self.find(name).keys.filter(pk=id), _("There is no such key."))

    @operation("getKey", "Read an SSH key", answer=KeySerializer)
    def get(self, request: Request, name: str, id: int) -> Response:
        return self.answer(self.key(name, id))

    @operation("removeKey", "Remove an SSH key")
    def delete(self, request: Request, name: str, id: int) -> Response:
        services.remove(actor=self.actor, key=self.key(name, id))
        return Response(status=204)
