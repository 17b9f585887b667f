"""What the portal needs in a Keycloak realm, as Keycloak's own representations. No I/O."""

from typing import Any

Representation = dict[str, Any]

REALM = "crownlabs"
PORTAL_CLIENT = "tenant-portal"
SYNC_CLIENT = "tenant-portal-sync"
CLUSTER_CLIENT = "k8s"
ADMIN_ROLE = "admin"
GROUP_PREFIX = "kubernetes:"

# Roles of the `realm-management` client. Keycloak has no narrower role that may create a client's roles.
SYNC_ROLES = ("manage-users", "manage-clients")

KUBELOGIN_REDIRECTS = ("http://localhost:8000", "http://localhost:18000")


def portal_client(*, portal_url: str, secret: str) -> Representation:
    """Signs people in to the portal."""
    return _client(PORTAL_CLIENT, "Lab portal") | {
        "secret": secret,
        "standardFlowEnabled": True,
        "fullScopeAllowed": True,  # or its tokens would leave out the roles of the cluster's client
        "frontchannelLogout": False,
        "baseUrl": f"{portal_url}/",
        "redirectUris": [f"{portal_url}/oidc/callback/"],
        "attributes": {
            "pkce.code.challenge.method": "S256",
            "post.logout.redirect.uris": f"{portal_url}/*",
            "backchannel.logout.url": f"{portal_url}/oidc/backchannel-logout/",
            "backchannel.logout.session.required": "true",
        },
        "protocolMappers": [_roles_mapper("roles", claim=f"resource_access.{CLUSTER_CLIENT}.roles")],
    }


def sync_client(*, secret: str) -> Representation:
    """The portal's own account for the admin API. It needs SYNC_ROLES."""
    return _client(SYNC_CLIENT, "Lab portal sync") | {
        "secret": secret,
        "serviceAccountsEnabled": True,
        "fullScopeAllowed": True,
    }


def cluster_client(*, password_grant: bool = False) -> Representation:
    """Signs people in to kubectl, and holds the admin role and the workspace roles."""
    audience = {"included.client.audience": CLUSTER_CLIENT, "id.token.claim": "true", "access.token.claim": "true"}
    return _client(CLUSTER_CLIENT, "Kubernetes") | {
        "publicClient": True,
        "standardFlowEnabled": True,
        "directAccessGrantsEnabled": password_grant,
        "redirectUris": list(KUBELOGIN_REDIRECTS),
        "attributes": {"pkce.code.challenge.method": "S256"},
        "protocolMappers": [
            _mapper("audience", "oidc-audience-mapper", audience),
            _roles_mapper("groups", claim="groups", prefix=GROUP_PREFIX),
        ],
    }


def admin_role() -> Representation:
    return {"name": ADMIN_ROLE, "description": "May do everything in the lab portal"}


def new_realm(name: str, clients: list[Representation]) -> Representation:
    """A whole realm round the three clients above."""
    sync_account = {
        "username": f"service-account-{SYNC_CLIENT}",
        "enabled": True,
        "serviceAccountClientId": SYNC_CLIENT,
        "clientRoles": {"realm-management": list(SYNC_ROLES)},
    }
    return {
        "realm": name,
        "enabled": True,
        "displayName": "Lab portal",
        "clients": clients,
        "roles": {"client": {CLUSTER_CLIENT: [admin_role()]}},
        "users": [sync_account],
    }


def _client(client_id: str, name: str) -> Representation:
    """A client that may do nothing yet."""
    return {
        "clientId": client_id,
        "name": name,
        "protocol": "openid-connect",
        "enabled": True,
        "publicClient": False,
        "standardFlowEnabled": False,
        "directAccessGrantsEnabled": False,
        "fullScopeAllowed": False,
    }


def _mapper(name: str, kind: str, config: dict[str, str]) -> Representation:
    return {"name": name, "protocol": "openid-connect", "protocolMapper": kind, "config": config}


def _roles_mapper(name: str, *, claim: str, prefix: str = "") -> Representation:
    config = {
        "usermodel.clientRoleMapping.clientId": CLUSTER_CLIENT,
        "usermodel.clientRoleMapping.rolePrefix": prefix,
        "claim.name": claim,
        "jsonType.label": "String",
        "multivalued": "true",
        "id.token.claim": "true",
        "access.token.claim": "true",
        "userinfo.token.claim": "true",
    }
    return _mapper(name, "oidc-usermodel-client-role-mapper", config)
