"""Where an SSH key opens something. Nobody is asked for one anywhere else."""

from collections.abc import Callable, Collection, Iterable

from django.conf import settings

from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant

# For add-ons. Each is given names of workspaces, and answers with those in which it lets members in by their keys.
sources: list[Callable[[Collection[str]], Iterable[str]]] = []


def everywhere() -> bool:
    return bool(settings.PORTAL_SSH_KEYS_REQUIRED or settings.PORTAL_SSH_BASTION)


def in_workspaces(names: Collection[str]) -> set[str]:
    """Those of these workspaces whose members need a key."""
    return set(names) if everywhere() else {name for source in sources for name in source(names)}


def needed_by(tenant: Tenant) -> bool:
    return everywhere() or bool(in_workspaces([workspace.name for workspace in Entitlements.of(tenant).enrolled]))
