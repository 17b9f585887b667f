"""What the portal needs in a Keycloak realm, as Keycloak's own representations. No I/O."""

from typing import Any

Representation = dict[str, Any]

REALM = "crownlabs"
PORTAL_CLIENT = "tenant-portal"
SYNC_CLIENT = "tenant-portal-sync"
CLUSTER_CLIENT = "k8s"
ADMIN_ROLE = "admin"
SUPPORT_ROLE = "portal-support"  # the client is also the cluster's, where a site may well have a `support` already
GROUP_PREFIX = "kubernetes:"
ROLE_PREFIX = "usermodel.clientRoleMapping.rolePrefix"  # the key of a mapper's configuration that holds it

# Roles of the `realm-management` client. Keycloak has no narrower role that may create a client's roles.
# The last two show whether a directory is switched on, and whether people can choose their usernames.
SYNC_ROLES = ("manage-users", "manage-clients", "view-realm", "view-identity-providers")

KUBELOGIN_REDIRECTS = ("http://localhost:8000", "http://localhost:18000")


def portal_client(
    *, portal_url: str, secret: str, client_id: str = PORTAL_CLIENT, roles_client: str = CLUSTER_CLIENT
) -> Representation:
    """Signs people in to the portal."""
    escaped = roles_client.replace(".", r"\.")  # a dot would nest the claim
    return _client(client_id, "Lab portal") | {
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
        "protocolMappers": [_roles_mapper("roles", roles_client, claim=f"resource_access.{escaped}.roles")],
    }


def sync_client(*, secret: str, client_id: str = SYNC_CLIENT) -> Representation:
    """The portal's own account for the admin API. It needs SYNC_ROLES."""
    return _client(client_id, "Lab portal sync") | {
        "secret": secret,
        "serviceAccountsEnabled": True,
        "fullScopeAllowed": True,
    }


def cluster_client(*, password_grant: bool = False, client_id: str = CLUSTER_CLIENT) -> Representation:
    """Signs people in to kubectl, and holds the admin role and the workspace roles."""
    audience = {"included.client.audience": client_id, "id.token.claim": "true", "access.token.claim": "true"}
    return _client(client_id, "Kubernetes") | {
        "publicClient": True,
        "standardFlowEnabled": True,
        "directAccessGrantsEnabled": password_grant,
        "redirectUris": list(KUBELOGIN_REDIRECTS),
        "attributes": {"pkce.code.challenge.method": "S256"},
        "protocolMappers": [
            _mapper("audience", "oidc-audience-mapper", audience),
            _roles_mapper("groups", client_id, claim="groups", prefix=GROUP_PREFIX),
        ],
    }


def admin_role(name: str = ADMIN_ROLE) -> Representation:
    return {"name": name, "description": "May do everything in the lab portal"}


def support_role(name: str = SUPPORT_ROLE) -> Representation:
    return {"name": name, "description": "May look people up in the lab portal, and re-sync them"}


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
        "roles": {"client": {CLUSTER_CLIENT: [admin_role(), support_role()]}},
        "users": [sync_account],
    }


def trusted_issuer(
    url: str, authority: str, *, client_id: str = CLUSTER_CLIENT, username_prefix: str = "", groups_prefix: str = ""
) -> Representation:
    """How the API server reads the realm's tokens. `authority` is PEM, or empty for a public one."""
    return {
        "issuer": {"url": url, "audiences": [client_id]} | ({"certificateAuthority": authority} if authority else {}),
        "claimMappings": {
            "username": {"claim": "preferred_username", "prefix": username_prefix},
            "groups": {"claim": "groups", "prefix": groups_prefix},
        },
        # With no prefix, a token could otherwise pass for one of the cluster's own accounts or groups.
        "userValidationRules": [
            {"expression": "!user.username.startsWith('system:')", "message": "this username is reserved"},
            {"expression": "user.groups.all(name, !name.startsWith('system:'))", "message": "this group is reserved"},
        ],
    }


def authentication(issuers: list[Representation]) -> Representation:
    """The API server's --authentication-config."""
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", "jwt": issuers}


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


def _roles_mapper(name: str, client_id: str, *, claim: str, prefix: str = "") -> Representation:
    config = {
        "usermodel.clientRoleMapping.clientId": client_id,
        ROLE_PREFIX: prefix,
        "claim.name": claim,
        "jsonType.label": "String",
        "multivalued": "true",
        "id.token.claim": "true",
        "access.token.claim": "true",
        "userinfo.token.claim": "true",
    }
    return _mapper(name, "oidc-usermodel-client-role-mapper", config)
