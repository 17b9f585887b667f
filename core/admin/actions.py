"""Actions that show their effect first.

The preview runs the real service and rolls it back, so it knows what will be refused. The confirmation carries a digest
of what was shown, and nothing is done if that is no longer true.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db import OperationalError, transaction
from django.utils.functional import Promise
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Forbidden, NotFound, Refused
from core.transactions import editing_at_once, writing

MAX_ROWS = 500  # each run holds the write lock, and everyone else's changes wait
REFUSALS = (Refused, Forbidden, NotFound)


@dataclass(frozen=True)
class AdminAction:
    name: str
    label: Promise | str
    summary: Promise | str  # what it does to any row
    run: Callable[..., object]  # takes the actor, the row and the form's fields
    effects: Callable[[Any], list[str]] = lambda row: []  # what this very row gains or loses
    applies: Callable[[Any], object] = lambda row: True
    form: type[forms.Form] = forms.Form
    danger: bool = False
    for_support: bool = False


@dataclass(frozen=True)
class RowPreview:
    row: Any
    effects: list[str]
    obstacle: str = ""


def preview(operation: AdminAction, actor: Actor, rows: Sequence[Any]) -> list[RowPreview]:
    described = [RowPreview(row, operation.effects(row), _inapplicable(operation, row)) for row in rows]
    if len(rows) > 1:
        with writing(dry_run=True):
            return [line if line.obstacle else _try(operation, actor, line) for line in described]
    # One row's preview is a GET, which waits for nobody. If it cannot try, a refusal shows on confirming instead.
    with suppress(OperationalError), editing_at_once(*rows):
        described = [line if line.obstacle else _try(operation, actor, line) for line in described]
        transaction.set_rollback(True)
    return described


def _inapplicable(operation: AdminAction, row: Any) -> str:
    return "" if operation.applies(row) else _("This does not apply in its present state.")


def _try(operation: AdminAction, actor: Actor, line: RowPreview) -> RowPreview:
    try:
        with writing():
            operation.run(actor, type(line.row)._default_manager.get(pk=line.row.pk))
    except line.row.DoesNotExist:
        return RowPreview(line.row, [], _("It no longer exists."))
    except REFUSALS as refusal:
        return RowPreview(line.row, [], str(refusal))
    return line


def digest(lines: Sequence[RowPreview]) -> str:
    shown = sorted((line.row.pk, line.effects) for line in lines if not line.obstacle)
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def perform(operation: AdminAction, actor: Actor, rows: Any, shown: str, values: dict[str, Any]) -> int:
    """All of the queryset or none of it. Returns how many."""
    with writing():
        lines = [RowPreview(row, operation.effects(row), _inapplicable(operation, row)) for row in rows.all()]
        if digest(lines) != shown:
            raise Refused("", _("Something changed since the preview, so nothing was done. Please check it again."))
        chosen = [line.row for line in lines if not line.obstacle]
        for row in chosen:
            operation.run(actor.in_bulk() if len(chosen) > 1 else actor, row, **values)
    return len(chosen)
