"""A pool's fields under the names that the API uses, their rules, and where each is kept in a GameServerBuild."""

import hashlib
import itertools
import json
import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from addons.pools import kinds, pod_template
from core import names
from core.errors import Refused
from core.fields import Cleaners
from core.kube.kinds import Object
from core.quota import Quota
from core.text import clean_text, clean_time, printable, timestamp

MAX_NAME = names.MAX_LABEL - len("-abcde")  # a server and its Service are named after the pool
MAX_SERVERS = 10_000
MAX_SESSION_MINUTES = 7 * 24 * 60
MAX_ENTRIES = 50


def clean_name(value: object) -> str:
    name = clean_text("name", value, limit=MAX_NAME)
    if not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name):
        message = _("`%s` is not a pool's name: use a-z, 0-9 and `-`, starting with a letter and not ending in `-`.")
        raise Refused("name", message % name)
    return name


def name_for(title: str, taken: set[str]) -> str:
    stem = names.slug(title)
    stem = (stem if stem[:1].isalpha() else f"pool-{stem}")[:40].rstrip("-")
    return next(
        name for number in itertools.count(1) if (name := f"{stem}-{number}" if number > 1 else stem) not in taken
    )


def _whole(name: str, least: int, most: int, value: object) -> int:
    if type(value) is not int or not least <= value <= most:
        message = _("This must be a whole number from %(least)d to %(most)d.")
        raise Refused(name, message % {"least": least, "most": most})
    return value


def clean_uuid(name: str, value: object, *, random: bool = False) -> str:
    """With `random`, only version 4, as Thundernetes' `allocate` demands."""
    text = value.lower() if isinstance(value, str) else ""
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        raise Refused(name, _("This must be a UUID, such as `85ffe8da-c82f-4035-86c5-9d2b5f42d6f5`."))
    if random and uuid.UUID(text).version != 4:
        raise Refused(name, _("This must be a random UUID (version 4)."))
    return text


def _entries(name: str, value: object) -> list[Any]:
    if not isinstance(value, list) or len(value) > MAX_ENTRIES:
        raise Refused(name, _("This must be a list of at most %d entries.") % MAX_ENTRIES)
    return value


def _records(name: str, value: object, *keys: str) -> list[Mapping[str, Any]]:
    entries = _entries(name, value)
    if any(not isinstance(entry, Mapping) or entry.keys() != set(keys) for entry in entries):
        raise Refused(name, _("Each entry has exactly these fields: %s.") % ", ".join(keys))
    return entries


def _metadata(value: object) -> list[Object]:
    text = partial(clean_text, "buildMetadata", limit=2000, required=False, lines=True)
    return [{part: text(entry[part]) for part in entry} for entry in _records("buildMetadata", value, "key", "value")]


def _ssh_user(value: object) -> str:
    user = clean_text("sshUser", value, limit=32)
    if not re.fullmatch(r"[A-Za-z_][-_.A-Za-z0-9]*", user):
        raise Refused("sshUser", _("`%s` is not a user name such as `root` or `student`.") % user)
    return user


def read_labels(text: str) -> dict[str, str]:
    """From `key=value`, separated by commas or white space."""
    pairs = [pair.partition("=") for pair in re.split(r"[,\s]+", re.sub(r"[ \t]*=[ \t]*", "=", text)) if pair]
    for key, sign, _value in pairs:
        if not sign:
            raise Refused("requiredLabels", _("Write `%s` as `key=value`.") % printable(key, 60))
    return {key: value for key, _sign, value in pairs}


def spell_labels(labels: Mapping[str, str]) -> str:
    return ", ".join(map("=".join, labels.items()))


def _labels(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or len(value) > MAX_ENTRIES:
        raise Refused("requiredLabels", _("This must be a mapping of at most %d labels.") % MAX_ENTRIES)
    for key, text in value.items():
        if not isinstance(text, str) or not (names.is_label_key(str(key)) and names.is_label_value(text)):
            raise Refused("requiredLabels", _("`%s` is not a label.") % printable(f"{key}={text}", 80))
    return dict(value)


def _warm_ups(value: object) -> list[Object]:
    cleaned = []
    for entry in _records("warmUps", value, "startsAt", "endsAt", "servers"):
        start, end = (clean_time(f"warmUps.{part}", entry[part] or "?") for part in ("startsAt", "endsAt"))
        if not start or not end or end <= start:
            raise Refused("warmUps.endsAt", _("A warm-up must end after it starts."))
        servers = _whole("warmUps.servers", 1, MAX_SERVERS, entry["servers"])
        cleaned.append({"startsAt": timestamp(start), "endsAt": timestamp(end), "servers": servers})
    return sorted(cleaned, key=lambda entry: str(entry["startsAt"]))


def _optional(cleaner: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else cleaner(value)


FIELDS: Cleaners = {
    "titleID": partial(clean_text, "titleID"),
    "buildID": partial(clean_uuid, "buildID"),
    "standingBy": partial(_whole, "standingBy", 0, MAX_SERVERS),
    "max": partial(_whole, "max", 0, MAX_SERVERS),
    "crashesToMarkUnhealthy": _optional(partial(_whole, "crashesToMarkUnhealthy", 0, 2**31 - 1)),
    "portsToExpose": lambda value: [_whole("portsToExpose", 1, 65535, one) for one in _entries("portsToExpose", value)],
    "buildMetadata": _optional(_metadata),
    "template": pod_template.clean,
    "sessionMinutes": _optional(partial(_whole, "sessionMinutes", 1, MAX_SESSION_MINUTES)),
    "sshUser": _optional(_ssh_user),
    "requiredLabels": _optional(_labels),
    "warmUps": _optional(_warm_ups),
}

# The fields that are annotations: the key, and how its text is read and written.
ANNOTATED: dict[str, tuple[str, Callable[[str], Any], Callable[[Any], str]]] = {
    "sessionMinutes": (kinds.SESSION_MINUTES, int, str),
    "sshUser": (kinds.SSH_USER, str, str),
    "requiredLabels": (kinds.REQUIRES, read_labels, spell_labels),
    "warmUps": (kinds.WARM_UPS, json.loads, json.dumps),
}


def value_in(cr: Object, name: str) -> Any:
    """A field as it stands in a CR, not yet checked."""
    if name not in ANNOTATED:
        return (cr.get("spec") or {}).get(name)
    key, read, _write = ANNOTATED[name]
    text = (cr.get("metadata", {}).get("annotations") or {}).get(key)
    try:
        return None if text is None else read(text)
    except (ValueError, RecursionError):
        raise Refused(name, _("The annotation `%s` cannot be read.") % key) from None


def write(cr: Object, fields: Mapping[str, Any]) -> Object:
    """Put clean fields into a CR. None removes one."""
    for name, value in fields.items():
        if name in ANNOTATED:
            key, _read, spell = ANNOTATED[name]
            place, value = cr.setdefault("metadata", {}).setdefault("annotations", {}), spell(value) if value else None
        else:
            key, place = name, cr.setdefault("spec", {})
        if value is None:
            place.pop(key, None)
        else:
            place[key] = value
    if cr.get("metadata", {}).get("annotations") == {}:
        del cr["metadata"]["annotations"]
    return cr


@dataclass(frozen=True)
class WarmUp:
    starts_at: datetime
    ends_at: datetime
    servers: int


@dataclass
class PoolSpec:
    """What a GameServerBuild asks for: its acceptable fields, and what is wrong with the others."""

    fields: dict[str, Any] = field(default_factory=dict)
    refusals: list[Refused] = field(default_factory=list)
    ports: list[pod_template.Port] = field(default_factory=list)

    @classmethod
    def of(cls, cr: Object) -> "PoolSpec":
        plan = cls()
        for name, cleaner in FIELDS.items():
            try:
                plan.fields[name] = cleaner(value_in(cr, name))
            except Refused as refusal:
                plan.refusals.append(refusal)
        if plan.fields.keys() >= {"template", "portsToExpose"}:
            try:
                plan.ports = pod_template.exposed_ports(plan.fields["template"], plan.fields["portsToExpose"])
            except Refused as refusal:
                plan.refusals.append(refusal)
        return plan

    @property
    def standing_by(self) -> int:
        return self.fields.get("standingBy", 0)

    @property
    def most(self) -> int:
        return self.fields.get("max", 0)

    @property
    def threshold(self) -> int | None:
        return self.fields.get("crashesToMarkUnhealthy")

    @property
    def session_minutes(self) -> int:
        return self.fields.get("sessionMinutes") or settings.PORTAL_POOL_SESSION_MINUTES

    @property
    def ssh_user(self) -> str:
        return self.fields.get("sshUser") or "root"

    @property
    def required_labels(self) -> dict[str, str]:
        return self.fields.get("requiredLabels") or {}

    @property
    def warm_ups(self) -> list[WarmUp]:
        return [
            WarmUp(datetime.fromisoformat(entry["startsAt"]), datetime.fromisoformat(entry["endsAt"]), entry["servers"])
            for entry in self.fields.get("warmUps") or ()
        ]

    @property
    def size(self) -> Quota:
        return pod_template.size(self.fields["template"]) if "template" in self.fields else Quota(instances=1)

    @property
    def revision(self) -> str:
        """Changes with whatever makes a new server differ from an old one."""
        parts = [self.ssh_user, *map(self.fields.get, ("template", "portsToExpose", "buildMetadata"))]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    def wanted(self, now: datetime, active: int) -> int:
        """How many should stand by. A warm-up counts the claimed ones too, or a class of 30 would end up with 60."""
        booked = (item.servers - active for item in self.warm_ups if item.starts_at <= now < item.ends_at)
        return max([self.standing_by, *booked])
