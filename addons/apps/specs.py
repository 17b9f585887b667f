"""An app's fields as the API names them, and what each may be."""

import posixpath
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from addons.apps.models import App
from core import names, quantity, quota
from core.errors import Refused
from core.fields import Cleaners, as_field
from core.text import clean_flag, clean_text, printable

MIN_MINUTES, MAX_MINUTES = 5, 7 * 24 * 60
MAX_WORDS = 100
DEFAULTS = {"cpu": "1", "memory": "1Gi"}
_IMAGE = re.compile(r"[a-zA-Z0-9][-\w.:/@]*", re.ASCII)
# A volume there would hide what the container needs in order to start.
_SYSTEM_FOLDERS = re.compile(r"/(bin|etc|lib|lib64|sbin|usr|var)?|/(dev|proc|sys|run|var/run)(/.*)?")


def of(app: App) -> dict[str, Any]:
    attributes = (field.name for field in App._meta.concrete_fields)
    return {as_field(name): getattr(app, name) for name in attributes if as_field(name) in CLEANERS}


def clean_name(value: object) -> str:
    name = names.clean_name("name", value)
    if "." in name or len(name) > names.MAX_LABEL:
        raise Refused("name", _("An app’s name has at most %d characters, and no dots.") % names.MAX_LABEL)
    return name


def _image(value: object) -> str:
    if not _IMAGE.fullmatch(image := clean_text("image", value, limit=500)) or "://" in image:
        raise Refused("image", _("`%s` is not the name of an image, such as `nginx:stable`.") % image)
    return image


def _number(field: str, least: int, most: int, value: object, *, optional: bool = True) -> int | None:
    if value is None and optional:
        return None
    if type(value) is not int or not least <= value <= most:
        raise Refused(field, _("Give a whole number from %(least)d to %(most)d.") % {"least": least, "most": most})
    return value


def _command(value: object) -> list[str]:
    words = [] if value is None else value
    if not isinstance(words, list) or len(words) > MAX_WORDS:
        raise Refused("command", _("Give the program and its arguments as a list of up to %d texts.") % MAX_WORDS)
    for word in words:
        clean_text("command", word, limit=4000, required=False, lines=True)
    return [word.replace("\r\n", "\n") for word in words]


def _amount(field: str, part: str, value: object) -> Any:
    """By the rules of that part of a quota."""
    if value in (None, "") and part != "otherResources":
        raise Refused(field, _("This cannot be empty."))
    try:
        cleaned = quota.clean_quota({**DEFAULTS, "instances": 0, part: value}, min_instances=0).get(part)
    except Refused as refusal:
        raise Refused(field, refusal.message) from None
    if isinstance(cleaned, str) and not quantity.parse(cleaned):
        raise Refused(field, _("This must be more than 0."))
    return cleaned


def _other_resources(value: object) -> dict[str, str]:
    given = _amount("otherResources", "otherResources", value) or {}
    for key in (key for key in given if not quota.is_extended(quota.resource_name(key))):
        raise Refused("otherResources", _("`%s` is not a device such as `nvidia.com/gpu`.") % key)
    return {quota.resource_name(key): amount for key, amount in given.items() if quantity.parse(amount)}


def _home(value: object) -> dict[str, str] | None:
    if value is None:
        return None
    if not isinstance(value, Mapping) or value.keys() != {"path", "size"}:
        raise Refused("home", _("A home folder needs a `path` and a `size`."))
    text = clean_text("home.path", value["path"])
    path = posixpath.normpath(re.sub("/+", "/", text))
    if not path.startswith("/") or ":" in path or _SYSTEM_FOLDERS.fullmatch(path):
        message = _("`%s` cannot be a home folder. Give a full path of its own, such as `/home/student`.")
        raise Refused("home.path", message % printable(text))
    return {"path": path, "size": _amount("home.size", "disk", value["size"])}


CLEANERS: Cleaners = {
    "title": partial(clean_text, "title", limit=100),
    "image": _image,
    "port": partial(_number, "port", 1, 65535),
    "command": _command,
    "runAsUser": partial(_number, "runAsUser", 1, 2**31 - 1),
    "cpu": partial(_amount, "cpu", "cpu"),
    "memory": partial(_amount, "memory", "memory"),
    "otherResources": _other_resources,
    "home": _home,
    "idleMinutes": partial(_number, "idleMinutes", MIN_MINUTES, MAX_MINUTES, optional=False),
    "maxMinutes": partial(_number, "maxMinutes", MIN_MINUTES, MAX_MINUTES),
    "kubectl": partial(clean_flag, "kubectl"),
}
