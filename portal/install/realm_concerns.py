"""What `setup_realm` and `doctor` warn of in a realm. These are the site's own choices, so neither changes them."""

from collections.abc import Iterator
from typing import NamedTuple

from django.conf import settings

from core.keycloak.client import VIEW_ROLES, Directory, DirectoryFault, Keycloak
from core.keycloak.usernames import UsernamePolicy


class RealmConcern(NamedTuple):
    topic: str
    problem: str
    fix: str


def find(keycloak: Keycloak) -> Iterator[RealmConcern]:
    for opening in UsernamePolicy(keycloak).openings:
        consequence = "So a place that waits under a username goes only to someone who can prove that it is theirs."
        yield RealmConcern("Usernames", f"{opening.problem} {consequence}", opening.fix)
    for directory in (keycloak.directories() or {}).values():
        try:
            keycloak.require_directory(directory.id)
        except DirectoryFault as fault:
            fix = "See the provider under `User federation`, and Keycloak's log."
            yield RealmConcern("Directory", f"{fault} Until it is back, none of its people is suspended.", fix)
        if directory.enabled and directory.option("connectionUrl"):
            yield from _of_ldap(directory)


def of_sync_client(keycloak: Keycloak) -> Iterator[RealmConcern]:
    held = keycloak.own_roles()
    if missing := [role for role in VIEW_ROLES if not {role, role.replace("view-", "manage-")} & held]:
        problem = (
            f"The sync client lacks {' and '.join(missing)}. So the portal cannot see all of how usernames and "
            "directories are set up, and where it doubts, it binds and suspends nobody."
        )
        yield RealmConcern("Keycloak rights", problem, "Run `tenant-portal setup_realm` again.")


def _of_ldap(directory: Directory) -> Iterator[RealmConcern]:
    option = directory.option
    concerns = [
        (
            option("importEnabled") == "false",
            "does not import its people, so Keycloak cannot give them workspace roles.",
            "Turn `Import users` on before anyone signs in. It changes their ids, so later each needs a Rebind.",
        ),
        (
            option("removeInvalidUsersEnabled") != "false",
            "lets Keycloak delete whomever it fails to find. A wrong filter would cost everyone their account.",
            "Turn `Remove invalid users during searches` off.",
        ),
        (
            option("cachePolicy", "DEFAULT") == "DEFAULT",
            "has no cache policy, so Keycloak may go on vouching for people who have left it.",
            "Set its cache policy to MAX_LIFESPAN, such as 600000 ms.",
        ),
        (
            settings.PORTAL_CREATE_ACCOUNTS,
            "holds your accounts, yet the portal creates one for each new tenant whom it lacks.",
            "Set PORTAL_CREATE_ACCOUNTS=false, unless you want local accounts for guests.",
        ),
    ]
    for applies, problem, fix in concerns:
        if applies:
            yield RealmConcern("Directory", f"`{directory.name}` {problem}", fix)
