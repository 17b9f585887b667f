"""What a workspace lets its members do beside its quota. The admission policies enforce it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from core import names
from core.errors import Refused
from core.text import clean_flag, hint_at, printable

EVERY = "*"
PARTS = ("ingress", "tolerations", "storageClasses")
MAX_NAMES = 50


@dataclass(frozen=True)
class Permissions:
    ingress: bool = False
    tolerations: frozenset[str] = frozenset()  # taint keys
    storage_classes: frozenset[str] = frozenset()  # empty for the site's list

    @classmethod
    def of(cls, spec: Mapping[str, Any] | None) -> "Permissions":
        given = spec or {}
        lists = (frozenset(given.get(name, ())) for name in ("tolerations", "storageClasses"))
        return cls(bool(given.get("ingress")), *lists)

    @classmethod
    def union(cls, shares: Iterable["Permissions"]) -> "Permissions":
        listed = list(shares)
        return cls(
            any(one.ingress for one in listed),
            frozenset(key for one in listed for key in one.tolerations),
            frozenset(name for one in listed for name in one.usable_classes),
        )

    def spec(self) -> dict[str, Any]:
        return dict(zip(PARTS, (self.ingress, sorted(self.tolerations), sorted(self.storage_classes)), strict=True))

    @property
    def usable_classes(self) -> frozenset[str]:
        classes = self.storage_classes or frozenset(settings.PORTAL_STORAGE_CLASSES or [EVERY])
        return frozenset([EVERY]) if EVERY in classes else classes


def clean_permissions(value: object) -> dict[str, Any] | None:
    """As they are stored: only what is granted, with sorted lists, and None for nothing."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise Refused("permissions", _("Permissions are `ingress`, `tolerations` and `storageClasses`."))
    for name in (printable(name, 60) for name in value if name not in PARTS):
        message = _("There is no such permission.")
        raise Refused(f"permissions.{name}", f"{message} {hint_at(name, PARTS)}")
    not_a_taint = _("`%s` is not the key of a taint, such as `example.org/reserved`. Leave out its value and effect.")
    not_a_class = _("`%s` is not the name of a StorageClass, such as `fast-ssd`.")
    cleaned = Permissions(
        value.get("ingress") is not None and clean_flag("permissions.ingress", value["ingress"]),
        _clean_names("permissions.tolerations", value.get("tolerations"), names.is_label_key, not_a_taint),
        _clean_names("permissions.storageClasses", value.get("storageClasses"), names.is_object_name, not_a_class),
    )
    return {name: granted for name, granted in cleaned.spec().items() if granted} or None


def _clean_names(field: str, value: object, is_valid: Callable[[str], bool], message: str) -> frozenset[str]:
    listed = [] if value is None else value
    if not isinstance(listed, list) or len(listed) > MAX_NAMES:
        raise Refused(field, _("This must be a list of up to %d names.") % MAX_NAMES)
    for name in listed:
        if not isinstance(name, str) or not (name == EVERY or is_valid(name)):
            raise Refused(field, message % printable(name, 100))
    return frozenset(listed)
