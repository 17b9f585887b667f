"""Creating or updating many tenants as one change."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Forbidden, Refusals, Refused
from core.sync import queue
from core.transactions import importing
from tenants import services
from tenants.enrolment import memberships
from tenants.models import Tenant
from workspaces.models import Workspace

MAX_TENANTS = 500  # many other changes wait while these are stored
_PLAIN = {*services.PROFILE, "workspaces"}


@dataclass(frozen=True)
class BulkResult:
    name: str
    action: str  # create, update or unchanged


def put_all(*, actor: Actor, entries: Sequence[Mapping[str, Any]], dry_run: bool = False) -> list[BulkResult]:
    """All or nothing. An entry is found by its `name`, else by its `username`; fields that it lacks are kept."""
    actor.require_admin()
    keys = {key for entry in entries for key in _keys(entry)}
    known = Tenant.objects.filter(Q(name__in=keys) | Q(username_key__in=keys))
    with importing(known, memberships.named_workspaces(entries)):
        outcomes = _put_all(actor, entries)
        transaction.set_rollback(dry_run)
    return outcomes


def _keys(entry: Mapping[str, Any]) -> set[str]:
    return {str(entry.get(key, "")).strip().lower() for key in ("name", "username")} - {""}


def _put_all(actor: Actor, entries: Sequence[Mapping[str, Any]]) -> list[BulkResult]:
    outcomes: dict[str, BulkResult] = {}
    refusals = []
    created = _create_plain(actor.in_bulk(), entries)
    for index, entry in enumerate(entries):
        if index in created:
            outcomes[created[index]] = BulkResult(created[index], "create")
            continue
        try:
            with transaction.atomic():
                outcome = _put(actor.in_bulk(), dict(entry))
                if outcomes.setdefault(outcome.name, outcome) is not outcome:
                    raise Refused("", _("`%s` is listed twice.") % outcome.name)
        except (Refused, Forbidden) as refusal:
            field = f"tenants[{index}].{getattr(refusal, 'field', '')}".rstrip(".")
            refusals.append(Refused(field, str(refusal)))
    if refusals:
        raise Refusals(refusals)
    return list(outcomes.values())


def _create_plain(actor: Actor, entries: Sequence[Mapping[str, Any]]) -> dict[int, str]:
    """Create together the new tenants that have no more than a profile and workspaces. Returns their names by index.

    Whatever is in doubt is left to `_put`, which words the refusal.
    """
    keys = [_keys(entry) for entry in entries]
    uses = Counter(key for own in keys for key in own)
    known = Tenant.objects.filter(Q(name__in=uses) | Q(username_key__in=uses)).values_list("name", "username_key")
    uses.update(key for pair in known for key in pair)
    closed = set(Workspace.objects.exclude(archived_at=None, deleted_at=None).values_list("name", flat=True))

    people: dict[int, services.NewTenant] = {}
    roles: dict[int, dict[str, str]] = {}
    for index, entry in enumerate(entries):
        fields = {key: value for key, value in entry.items() if key not in ("name", "username")}
        if fields.keys() <= _PLAIN and all(uses[key] == 1 for key in keys[index]):
            with suppress(Refused):
                name, username = entry.get("name", "").strip(), entry.get("username", "").strip()
                name, username, cleaned = services.clean_new(name, username, fields)
                roles[index] = cleaned.get("workspaces", {})
                if username.lower() in keys[index] and not closed & roles[index].keys():
                    first, last, email = (cleaned[field] for field in services.PROFILE)
                    people[index] = services.NewTenant(username, first, last, email, name)

    made = services.create_tenants(actor, list(people.values()))
    tenants = {index: made[one.username.lower()] for index, one in people.items()}
    places: dict[tuple[int, str], list[memberships.MembershipChange]] = defaultdict(list)
    for index, tenant in tenants.items():
        for position, (workspace, role) in enumerate(roles[index].items()):
            places[position, workspace].append(memberships.MembershipChange(tenant, role))
    for position, workspace in sorted(places):
        memberships.store_many(actor, workspace, places[position, workspace])
    queue.mark_due(Tenant.objects.filter(pk__in=[tenant.pk for tenant in made.values()], generation=0), bulk=True)
    return {index: tenant.name for index, tenant in tenants.items()}


def _put(actor: Actor, entry: dict[str, Any]) -> BulkResult:
    name, username = entry.pop("name", "").strip(), entry.pop("username", "").strip()
    found = Tenant.objects.filter(name=name) if name else Tenant.objects.filter(username_key=username.lower())
    tenant = found.first()
    if tenant is None:
        return BulkResult(services.create(actor=actor, name=name, username=username, fields=entry).name, "create")
    if username and username.lower() != tenant.username.lower():
        raise Refused("username", _("This is `%s` and cannot be changed here.") % tenant.username)
    generation = tenant.generation
    services.update(actor=actor, tenant=tenant, changes=entry)
    return BulkResult(tenant.name, "unchanged" if found.filter(generation=generation).exists() else "update")
