"""The kubeconfig that a tenant downloads. Its builders are pure, and take a tenant fetched `with_details`."""

import base64
from collections.abc import Sequence

import yaml
from django.conf import settings
from django.http import HttpResponse

from core import names
from core.kube.kinds import Object
from core.views import attachment
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant

MEDIA_TYPE = "application/yaml"


def _cluster_name() -> str:
    return names.slug(settings.PORTAL_SITE_NAME) or "lab"


def file_name() -> str:
    return f"{_cluster_name()}.kubeconfig"


def with_sign_in(tenant: Tenant, *, cluster_ca: bytes, issuer_ca: bytes, more: Sequence[str] = ()) -> Object:
    """Holds no secret: kubelogin signs its user in at Keycloak. It reaches managed workspaces too."""
    arguments = [
        "oidc-login",
        "get-token",
        f"--oidc-issuer-url={settings.PORTAL_CLUSTER_OIDC_ISSUER}",
        f"--oidc-client-id={settings.PORTAL_KEYCLOAK_ROLES_CLIENT}",
        *([f"--certificate-authority-data={_encoded(issuer_ca)}"] if issuer_ca else []),
    ]
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "kubectl",
        "args": arguments,
        "interactiveMode": "IfAvailable",
    }
    managed = [workspace.namespace.name for workspace in Entitlements.of(tenant).managed]
    return _config(tenant, f"{tenant.name}@{_cluster_name()}", {"exec": plugin}, cluster_ca, [*managed, *more])


def with_token(tenant: Tenant, token: str, *, cluster_ca: bytes, more: Sequence[str] = ()) -> Object:
    return _config(tenant, f"{tenant.name}-token@{_cluster_name()}", {"token": token}, cluster_ca, more)


def _config(tenant: Tenant, user: str, login: Object, authority: bytes, more: Sequence[str] = ()) -> Object:
    """A context for each namespace, named after it. The sandbox has one while off too, so the file stays right."""
    cluster = {"server": settings.PORTAL_CLUSTER_URL}
    if authority:
        cluster["certificate-authority-data"] = _encoded(authority)
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": tenant.personal.name,
        "clusters": [{"name": _cluster_name(), "cluster": cluster}],
        "contexts": [
            {"name": name, "context": {"cluster": _cluster_name(), "user": user, "namespace": name}}
            for name in (tenant.personal.name, tenant.sandbox.name, *more)
        ],
        "users": [{"name": user, "user": login}],
    }


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def as_download(config: Object) -> HttpResponse:
    return attachment(yaml.safe_dump(config, sort_keys=False), MEDIA_TYPE, file_name())
