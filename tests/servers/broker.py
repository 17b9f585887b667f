"""A second realm as a university's SAML identity provider."""

ALIAS = "university"
FLOW = "first broker login"
_ATTRIBUTES = ("email", "firstName", "lastName")


def broker(realm, university):
    """Connect them as Keycloak's defaults have it. The NameID is the person's username at the university."""
    own, theirs = (f"{one.server.url}/realms/{one.name}" for one in (realm, university))
    if not university.admin.get_client_id(own):
        mappers = [
            {"name": name, "protocol": "saml", "protocolMapper": "saml-user-property-mapper"}
            | {"config": {"user.attribute": name, "attribute.name": name}}
            for name in _ATTRIBUTES
        ]
        client = {"clientId": own, "protocol": "saml", "redirectUris": [f"{own}/*"], "protocolMappers": mappers}
        attributes = {"saml.client.signature": "false", "saml.server.signature": "true"}
        university.call("POST", "/clients", client | {"attributes": attributes})
    [key] = (key for key in university.call("GET", "/keys")["keys"] if key["algorithm"] == "RS256")
    config = {
        "entityId": own,
        "singleSignOnServiceUrl": f"{theirs}/protocol/saml",
        "nameIDPolicyFormat": "urn:oasis:names:tc:SAML:1.1:nameid-format:unspecified",
        "postBindingResponse": "true",
        "validateSignature": "true",
        "signingCertificate": key["certificate"],
    }
    realm.call("POST", "/identity-provider/instances", {"alias": ALIAS, "providerId": "saml", "config": config})
    for name in _ATTRIBUTES:
        add_mapper(realm, name, "saml-user-attribute-idp-mapper", {"user.attribute": name, "attribute.name": name})


def add_mapper(realm, name, kind, config):
    mapper = {"name": name, "identityProviderAlias": ALIAS, "identityProviderMapper": kind, "config": config}
    realm.call("POST", f"/identity-provider/instances/{ALIAS}/mappers", mapper)


def review_profile(realm, requirement, when="missing"):
    path = f"/authentication/flows/{FLOW}/executions"
    [step] = (step for step in realm.call("GET", path) if step.get("providerId") == "idp-review-profile")
    realm.call("PUT", path, step | {"requirement": requirement})
    path = f"/authentication/config/{step['authenticationConfig']}"
    realm.call("PUT", path, realm.call("GET", path) | {"config": {"update.profile.on.first.login": when}})
