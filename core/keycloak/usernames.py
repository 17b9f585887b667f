"""Whether a realm lets people choose their usernames, and whether one account can have done so."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

import requests
from django.conf import settings

from core.keycloak.client import VIEW_ROLES, Keycloak, KeycloakFault

INSTITUTIONAL = ("saml", "oidc", "keycloak-oidc")  # at any other kind, such as GitHub, people pick their own names
REVIEW_PROFILE = "idp-review-profile"


@dataclass(frozen=True)
class Opening:
    """One way in which people can choose a username."""

    problem: str
    fix: str


REGISTRATION = Opening("Anyone may register, under any free username.", "Turn `User registration` off.")
EDITING = Opening("People may edit their username.", "Turn `Edit username` off.")
ADDRESSES = Opening("People's usernames follow the address that they type.", "Turn `Email as username` off.")
UNSEEN = Opening(
    "The realm has an identity provider, and the sync client may not see whether it lets people choose a username.",
    f"Run `tenant-portal setup_realm`, which gives the client {' and '.join(VIEW_ROLES)}.",
)


@dataclass
class UsernamePolicy:
    """Reads the realm's settings once, when they are first needed."""

    keycloak: Keycloak

    @cached_property
    def openings(self) -> list[Opening]:
        realm = self._realm
        switches = {
            REGISTRATION: realm["registrationAllowed"]
            if "registrationAllowed" in realm
            else self._offers_to_register(),
            EDITING: realm.get("editUsernameAllowed"),
            ADDRESSES: realm.get("registrationEmailAsUsername"),
        }
        return [*(opening for opening, is_on in switches.items() if is_on), *self._provider_openings()]

    def openings_for(self, user_id: str) -> list[Opening]:
        """Without `view-realm`, only an account's own form shows that usernames can be edited."""
        if "editUsernameAllowed" in self._realm:
            return self.openings
        fields = self._user(user_id, userProfileMetadata="true")["userProfileMetadata"]["attributes"]
        editable = any(field["name"] == "username" and not field["readOnly"] for field in fields)
        return self.openings + [EDITING] * editable

    def was_assigned(self, user_id: str, username: str) -> bool:
        """Whether a directory or an institution's identity provider gave the account this very username.

        An account that is linked to neither shows nothing, since people can unlink theirs.
        """
        user = self._user(user_id)
        social = {one["alias"] for one in self._providers or () if one["providerId"] not in INSTITUTIONAL}
        links = (link for link in user.get("federatedIdentities", ()) if link["identityProvider"] not in social)
        if username.lower() in {link.get("userName", "").lower() for link in links}:
            return True
        if not user.get("federationLink") or user["username"].lower() != username.lower():
            return False
        if directory := (self.keycloak.directories() or {}).get(user["federationLink"]):
            if directory.option("editMode") == "READ_ONLY":
                return True
            if directory.option("syncRegistrations") == "true":
                return False  # whoever gets an account in Keycloak is written to the directory
        return not {REGISTRATION, EDITING, ADDRESSES} & set(self.openings_for(user_id))

    @cached_property
    def _realm(self) -> dict[str, Any]:
        """Without `view-realm`, this is little more than its name."""
        return self.keycloak.read("")

    @cached_property
    def _providers(self) -> list[dict[str, Any]] | None:
        """None if we may not see them, or their flows."""
        try:
            providers = list(self.keycloak.pages("identity-provider/instances"))
        except KeycloakFault as fault:
            if fault.status != 403:
                raise
            return None
        return providers if "firstBrokerLoginFlow" in self._realm else None

    def _provider_openings(self) -> list[Opening]:
        if self._providers is None:
            # Keycloak lists an account's links, even if it has none, in just those realms that have a provider.
            own = self.keycloak.search(f"service-account-{self.keycloak.login.name}")
            return [UNSEEN] if not own or "federatedIdentities" in self._user(own.id) else []
        openings = []
        flows: dict[str, list[str]] = {}
        for provider in (one for one in self._providers if one["enabled"] and not one.get("linkOnly")):
            if provider["providerId"] not in INSTITUTIONAL:
                problem = f"People choose their own usernames at the identity provider `{provider['alias']}`."
                openings.append(Opening(problem, "Turn its `Account linking only` on."))
            flow = provider.get("firstBrokerLoginFlowAlias") or self._realm["firstBrokerLoginFlow"]
            flows.setdefault(flow, []).append(f"`{provider['alias']}`")
        for flow, aliases in flows.items():
            steps = self.keycloak.read(f"authentication/flows/{quote(flow, safe='')}/executions")
            # Its own setting "off" is not enough: the page about an existing account has a button that leads to it.
            if any(step.get("providerId") == REVIEW_PROFILE and step["requirement"] != "DISABLED" for step in steps):
                problem = f"People from {', '.join(aliases[:5])} may choose a username at their first sign-in."
                openings.append(Opening(problem, f"Disable the step `Review Profile` of the flow `{flow}`."))
        return openings

    def _offers_to_register(self) -> bool:
        """Ask the public page. It answers 400 if registration is off, and else sends this incomplete request back."""
        realm = f"{settings.PORTAL_KEYCLOAK_URL}/realms/{quote(settings.PORTAL_KEYCLOAK_REALM)}"
        query = {"client_id": settings.PORTAL_OIDC_CLIENT_ID, "redirect_uri": f"{settings.PORTAL_URL}/oidc/callback/"}
        try:
            answer = requests.get(
                f"{realm}/protocol/openid-connect/registrations",
                query,
                allow_redirects=False,
                timeout=self.keycloak.timeout,
                verify=settings.PORTAL_KEYCLOAK_CA_FILE or True,
            )
        except OSError as error:
            raise KeycloakFault("Keycloak does not answer.") from error
        if answer.status_code == 429 or answer.status_code >= 500:  # a guess would mark places for good
            raise KeycloakFault("Keycloak does not answer.")
        return answer.status_code != 400

    def _user(self, user_id: str, **query: str) -> dict[str, Any]:
        return self.keycloak.read(f"users/{quote(user_id, safe='')}", **query)
