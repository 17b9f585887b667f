"""The last step of every service: store, audit, mark due and tell the layers above, in one transaction."""

from collections.abc import Mapping
from typing import Any

from django.dispatch import Signal
from django.utils.translation import gettext as _

from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Forbidden, NotFound, Refused
from core.fields import as_field
from core.sync import queue
from core.sync.models import Resource

# Sent inside the transaction, with `row`, `actor`, `action` and `before` (the old values of the fields that changed).
edited = Signal()


def refresh(row: Resource, *, deleted_too: bool = False) -> None:
    """Read a row again now that we hold the write lock."""
    try:
        row.refresh_from_db()
    except row.DoesNotExist:
        raise NotFound(_("`%s` no longer exists.") % row.name) from None
    if row.deleted_at and not deleted_too:
        raise Refused("", _("`%s` is deleted. Restore it first.") % row.name)


def require_unowned(actor: Actor, row: Resource, field: str) -> None:
    if actor.door != Door.CLUSTER and row.file_owns(field):
        message = _("`%(field)s` of `%(name)s` is managed in a GitOps file. Change it there.")
        raise Forbidden(message % {"field": field, "name": row.name})


def announce(actor: Actor, row: Resource, action: str, **details: Any) -> None:
    """Audit a change that is already stored, and ask for a reconcile."""
    record(actor, action, row.kind, row.name, **details)
    queue.touch(row, bulk=actor.bulk)


def created(actor: Actor, row: Resource, fields: Mapping[str, Any]) -> None:
    announce(actor, row, "create", after={as_field(field): value for field, value in fields.items()})
    edited.send(type(row), row=row, actor=actor, action="create", before={})


def recheck(actor: Actor, row: Resource) -> None:
    """Ask for a reconcile that trusts nothing it remembers."""
    announce(actor, row, "resync")
    edited.send(type(row), row=row, actor=actor, action="resync", before={})


def edit(actor: Actor, row: Resource, action: str, *, note: str = "", **fields: Any) -> bool:
    """Set fields of a fresh row. Where nothing differs, nothing happens."""
    before = {field: getattr(row, field) for field, value in fields.items() if getattr(row, field) != value}
    if not before:
        return False
    for field in before:
        require_unowned(actor, row, as_field(field))
    for field in before:
        setattr(row, field, fields[field])
    row.save(update_fields=list(before))
    old, new = ({as_field(field): values[field] for field in before} for values in (before, fields))
    announce(actor, row, action, before=old, after=new, note=note)
    edited.send(type(row), row=row, actor=actor, action=action, before=before)
    return True
