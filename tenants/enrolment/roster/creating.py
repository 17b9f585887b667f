"""Making many tenants at once. Each ends up as `tenants.services.create` would leave it."""

from collections.abc import Iterator, Sequence

from django.conf import settings

from core import bulk, names
from core.actor import SYSTEM, Actor
from core.audit.models import record_many
from core.sync import edits
from core.sync.models import ManagedNamespace
from tenants.enrolment import matching, storing
from tenants.enrolment.models import Profile, Role
from tenants.models import Tenant

_NAMESPACES = {"personal_id": "tenant", "sandbox_id": "sandbox"}


def create_tenants(actor: Actor, people: Sequence[Profile]) -> dict[str, Tenant]:
    """For clean profiles with free usernames in lower case. Enrolling them is what asks for their first pass."""
    if not people:
        return {}
    actor.require_admin()
    taken = set(Tenant.objects.values_list("name", flat=True))
    rows: list[dict[str, object]] = [
        {**one._asdict(), "username_key": one.username, "name": _first_free(names.object_names(one.username), taken)}
        for one in people
    ]
    _reserve_namespaces(rows)
    origin = Tenant.Origin.WANTED
    bulk.insert(Tenant, rows, origin=origin)

    created = matching.by_username([person.username for person in people])
    entries = [
        {
            "name": created[username].name,
            "after": {"username": username, "origin": origin, "firstName": first, "lastName": last, "email": email},
        }
        for username, email, first, last in people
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
