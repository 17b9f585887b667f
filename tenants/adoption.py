"""Rows for many new Tenant CRs at once. Each ends up as `core.sync.cr_import.adopt` would make it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from django.conf import settings
from django.utils import timezone

from core import bulk
from core.actor import CLUSTER, SYSTEM
from core.audit.models import record_many
from core.errors import Refused
from core.kube import metadata
from core.kube.kinds import Object, annotations_of, name_of
from core.sync import edits, queue
from core.sync.reconcilers import ParsedCR
from core.text import clean_time
from tenants import services, specs
from tenants.enrolment import memberships
from tenants.enrolment.access import is_base
from tenants.enrolment.models import Role
from tenants.models import Tenant

_TOGETHER = {*services.PROFILE, "lastLogin", "workspaces"}  # in the same few queries for any number


def adopt_many(crs: Sequence[tuple[Object, ParsedCR]]) -> list[Tenant]:
    """One with a bad or taken username is left out."""
    people: dict[str, services.NewTenant] = {}
    given: dict[str, ParsedCR] = {}
    for cr, parsed in crs:
        with suppress(Refused):
            username = services.clean_username(annotations_of(cr).get(metadata.USERNAME) or name_of(cr))
            first, last, email = (parsed.spec[field] for field in services.PROFILE)
            people.setdefault(username.lower(), services.NewTenant(username, first, last, email, name_of(cr)))
            given.setdefault(username.lower(), parsed)
    for key in Tenant.objects.filter(username_key__in=people).values_list("username_key", flat=True):
        del people[key], given[key]
    made = services.insert_wanted(CLUSTER, list(people.values())) if people else {}

    for key, parsed in given.items():
        if parsed.gitops is not None or any(parsed.extras.values()):
            edits.edit(CLUSTER, made[key], "update", gitops=parsed.gitops, **parsed.extras)
    _enrol({made[key]: parsed.spec["workspaces"] for key, parsed in given.items()})
    named = {tenant.name: tenant for tenant in made.values()}
    _note_logins({named[name_of(cr)]: cr for cr, parsed in crs if name_of(cr) in named and parsed.spec["lastLogin"]})
    for key, parsed in given.items():
        if rest := {field: value for field, value in parsed.spec.items() if value and field not in _TOGETHER}:
            services.apply(CLUSTER, Tenant.objects.get(pk=made[key].pk), rest)
    return list(made.values())


def _note_logins(crs: Mapping[Tenant, Object]) -> None:
    """Without the signal `edited`, since nobody new can be back from an absence."""
    for tenant, cr in crs.items():
        tenant.last_login = clean_time("lastLogin", specs.READERS["lastLogin"](cr["spec"]["lastLogin"]))
        absence = specs.absence(cr)
        tenant.active_at, tenant.idle = absence.get("active_at", timezone.now()), absence.get("idle", False)
    bulk.update(list(crs), ["last_login", "active_at", "idle"])
    entries = [{"name": tenant.name, "after": {"lastLogin": tenant.last_login}} for tenant in crs]
    record_many(CLUSTER, Tenant.kind, entries, action="update", before={"lastLogin": None})


def _enrol(newcomers: Mapping[Tenant, Mapping[str, str]]) -> None:
    """Each keeps the order of its entries, with the base workspaces last. Afterwards all are due."""
    places: dict[tuple[int, str], list[memberships.MembershipChange]] = defaultdict(list)
    for tenant, roles in newcomers.items():
        for position, (workspace, role) in enumerate(roles.items()):
            places[position, workspace].append(memberships.MembershipChange(tenant, role))
    for position, workspace in sorted(places):
        memberships.store_many(CLUSTER, workspace, places[position, workspace])
    for base in settings.PORTAL_BASE_WORKSPACES:
        lacking = [tenant for tenant, roles in newcomers.items() if base not in roles and is_base(tenant, base)]
        memberships.store_role(SYSTEM, base, lacking, Role.USER)
    if unenrolled := [tenant.pk for tenant, roles in newcomers.items() if not roles]:
        queue.mark_due(Tenant.objects.filter(pk__in=unenrolled))
