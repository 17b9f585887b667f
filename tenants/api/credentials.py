"""What opens the cluster and the SSH servers. These routes answer with files; their errors are JSON as ever."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.views import ApiView, operation
from tenants.api.views import TenantView
from tenants.credentials import services
from tenants.credentials.kubeconfig import MEDIA_TYPE, as_download
from tenants.keys import authorized_keys

answers_lines = extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
answers_kubeconfig = extend_schema(responses={(200, MEDIA_TYPE): OpenApiTypes.OBJECT})


def _as_text(lines: str) -> HttpResponse:
    return HttpResponse(lines, content_type="text/plain; charset=utf-8")


class AuthorizedKeys(ApiView):
    @answers_lines
    @operation("getAuthorizedKeys", "Read everyone's authorized_keys lines")
    def get(self, request: Request) -> HttpResponse:
        """`<type> <blob> <tenant name>` for each usable key of an active tenant. An admin's read-only token will do."""
        return _as_text(authorized_keys.served(actor=self.actor))


class TenantAuthorizedKeys(ApiView):
    @answers_lines
    @operation("getTenantAuthorizedKeys", "Read one tenant's authorized_keys lines")
    def get(self, request: Request, name: str) -> HttpResponse:
        """For admins. Empty while the tenant is suspended or deleted, or their keys have lapsed."""
        return _as_text(authorized_keys.served(actor=self.actor, name=name))


class Kubeconfig(TenantView):
    @answers_kubeconfig
    @operation("getKubeconfig", "Get a kubeconfig that signs in through Keycloak")
    def get(self, request: Request, name: str) -> HttpResponse:
        """It holds no secret, and needs the kubelogin plugin."""
        return as_download(services.download(actor=self.actor, tenant=self.find(name)))


class ClusterTokens(TenantView):
    @answers_kubeconfig
    @operation("issueClusterToken", "Get a kubeconfig with a new token")
    def post(self, request: Request, name: str) -> HttpResponse:
        """The token is short-lived and reaches only the tenant's own namespaces. 503 while the cluster is down."""
        return as_download(services.issue_token(actor=self.actor, tenant=self.find(name)))

    @operation("revokeClusterTokens", "Revoke all of a tenant's cluster tokens")
    def delete(self, request: Request, name: str) -> Response:
        """Saved even while the cluster is down. The cluster knows at the latest when `sync.pending` is false."""
        services.revoke_tokens(actor=self.actor, tenant=self.find(name))
        return Response(status=204)
