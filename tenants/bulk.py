"""Creating or updating many tenants as one change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Forbidden, Refusals, Refused
from core.transactions import writing
from tenants import services
from tenants.models import Tenant

MAX_TENANTS = 500  # every other change waits while these are stored


@dataclass(frozen=True)
class Outcome:
    name: str
    action: str  # create, update or unchanged


@writing()
def put_all(*, actor: Actor, entries: Sequence[Mapping[str, Any]], dry_run: bool = False) -> list[Outcome]:
    """All or nothing. An entry is found by its `name`, else by its `username`; fields that it lacks are kept."""
    actor.require_admin()
    outcomes: dict[str, Outcome] = {}
    refusals = []
    for index, entry in enumerate(entries):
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
    transaction.set_rollback(dry_run)
    return list(outcomes.values())


def _put(actor: Actor, entry: dict[str, Any]) -> Outcome:
    name, username = entry.pop("name", "").strip(), entry.pop("username", "").strip()
    found = Tenant.objects.filter(name=name) if name else Tenant.objects.filter(username_key=username.lower())
    tenant = found.first()
    if tenant is None:
        return Outcome(services.create(actor=actor, name=name, username=username, fields=entry).name, "create")
    if username and username.lower() != tenant.username.lower():
        raise Refused("username", _("This is `%s` and cannot be changed here.") % tenant.username)
    generation = tenant.generation
    services.update(actor=actor, tenant=tenant, changes=entry)
    return Outcome(tenant.name, "unchanged" if found.filter(generation=generation).exists() else "update")
