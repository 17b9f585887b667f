"""Making many tenants at once. Each ends up as `tenants.services.create` would leave it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.conf import settings

from core import bulk, names
from core.actor import SYSTEM, Actor
from core.audit.models import record_many
from core.sync import edits
from core.sync.models import ManagedNamespace
from tenants.enrolment import matching, storing
from tenants.enrolment.models import Role
from tenants.models import Tenant

_NAMESPACES = {"personal_id": "tenant", "sandbox_id": "sandbox"}


@dataclass(frozen=True)
class Newcomer:
    """All is clean, and the username and any name are free."""

    username: str
    first_name: str
    last_name: str
    email: str
    name: str = ""


def create_tenants(actor: Actor, people: Sequence[Newcomer]) -> dict[str, Tenant]:
    """By username in lower case. The caller asks for their first pass, as enrolling them does."""
    if not people:
        return {}
    actor.require_admin()
    taken = {*Tenant.objects.values_list("name", flat=True), *(one.name for one in people)}
    rows: list[dict[str, object]] = [
        {
            **vars(one),
            "username_key": one.username.lower(),
            "name": one.name or _first_free(names.object_names(one.username), taken),
        }
        for one in people
    ]
    _reserve_namespaces(rows)
    origin = Tenant.Origin.WANTED
    bulk.insert(Tenant, rows, origin=origin)

    created = matching.by_username([person.username.lower() for person in people])
    entries = [
        {
            "name": one.name,
            "after": {
                "username": one.username,
                "origin": origin,
                "firstName": one.first_name,
                "lastName": one.last_name,
                "email": one.email,
            },
        }
        for one in (created[person.username.lower()] for person in people)
    ]
    record_many(actor, Tenant.kind, entries, action="create")
    for tenant in created.values():
        edits.edited.send(Tenant, row=tenant, actor=actor, action="create", before={})
    for base in settings.PORTAL_BASE_WORKSPACES:
        storing.store_many(SYSTEM, base, [storing.Change(tenant, Role.USER) for tenant in created.values()])
    return created


def _reserve_namespaces(rows: list[dict[str, object]]) -> None:
    taken = set(ManagedNamespace.objects.values_list("name", flat=True))
    reserved = []
    for row in rows:
        for column, prefix in _NAMESPACES.items():
            row[column] = _first_free(names.namespace_names(prefix, str(row["name"])), taken)
            reserved.append({"name": row[column], "prefix": prefix, "owner_name": row["name"]})
    bulk.insert(ManagedNamespace, reserved, owner_kind=Tenant.kind)
    ids = dict(ManagedNamespace.objects.values_list("name", "pk"))
    for row in rows:
        row.update({column: ids[str(row[column])] for column in _NAMESPACES})


def _first_free(candidates: Iterator[str], taken: set[str]) -> str:
    name = next(candidate for candidate in candidates if candidate not in taken)
    taken.add(name)
    return name
