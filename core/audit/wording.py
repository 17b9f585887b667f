"""An entry's fields and values as people say them. The API gives them as they are stored."""

import re
from collections.abc import Mapping
from typing import Any

from django.utils import formats, timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from core.audit.models import AuditEntry
from core.quota import GPU
from core.text import time_or_none

NOTHING = "–"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_BOOKKEEPING = ("usernameKey", "origin")

# Where taking the name apart at its capitals does not say it.
_FIELDS: dict[str, Any] = {
    "accessEndedAt": _("access ended"),
    "archivedAt": _("archived"),
    "archivedByAdmin": _("archived by an admin"),
    "autoEnroll": _("who can join"),
    "buildID": _("build ID"),
    "cpu": _("CPU"),
    "crashesCount": _("crashes"),
    "createSandbox": _("sandbox"),
    "deletedAt": _("deleted"),
    "disk": _("storage"),
    "email": _("e-mail"),
    "endsAt": _("ends"),
    "expiresAt": _("expires"),
    "gpuHoursPerWeek": _("GPU hours a week"),
    "lastLogin": _("last sign-in"),
    "max": _("most servers"),
    "prettyName": _("title"),
    "publicKeys": _("SSH keys"),
    "purgeAfter": _("kept until"),
    "quotaExpiresAt": _("quota ends"),
    "sent": _("mails sent"),
    "sub": _("Keycloak account"),
    "suspendedAt": _("suspended"),
    "suspendedFor": _("reason"),
    "titleID": _("title"),
    "verifiedEmail": _("verified e-mail"),
    "woken": _("namespaces prepared"),
    GPU: _("GPUs"),
}
choices: dict[str, Mapping[str, Any]] = {}  # a field's values in words, filled in by the layers above


def _words(field: str) -> str:
    """A key that is somebody's own, such as a label's, stays as it is."""
    if field in _FIELDS:
        return str(_FIELDS[field])
    if not re.fullmatch(r"[a-z]+([A-Z][a-z]+)+", field):
        return field
    return re.sub("[A-Z]", lambda capital: f" {capital[0].lower()}", field)


def readable(value: object, field: str = "") -> str:
    if isinstance(value, str) and value in choices.get(field, ()):
        return str(choices[field][value])
    if value is None or value in ("", [], {}):
        return NOTHING
    if isinstance(value, bool):
        return str(_("yes") if value else _("no"))
    if isinstance(value, Mapping):
        parts = {_words(key): readable(part, key) for key, part in value.items()}
        return ", ".join(f"{key} {part}" for key, part in parts.items() if part != NOTHING) or NOTHING
    if isinstance(value, list):
        return ", ".join(readable(part, field) for part in value)
    if isinstance(value, str) and _TIME.fullmatch(value) and (moment := time_or_none(value)):
        return formats.date_format(timezone.localtime(moment), "j M Y, H:i T")
    return str(value)


def differences(entry: AuditEntry) -> list[tuple[str, str, str]]:
    """Field, before and after. Of a field with parts, such as a quota, only the parts that changed."""
    return _differences(entry.before, entry.after, "")


def _differences(before: Mapping[str, Any], after: Mapping[str, Any], within: str) -> list[tuple[str, str, str]]:
    rows = []
    for field in {**before, **after}:
        old, new = before.get(field), after.get(field)
        name = f"{within}, {_words(field)}" if within else _words(field)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            rows += _differences(old, new, name)
        elif old != new and field not in _BOOKKEEPING:
            rows.append(
                (name if "/" in name.partition(" ")[0] else capfirst(name), readable(old, field), readable(new, field))
            )
    return [row for row in rows if row[1:] != (NOTHING, NOTHING)]
