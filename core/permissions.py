"""What a workspace lets its members do beside its quota. The admission policies enforce it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings

EVERY = "*"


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

    @property
    def usable_classes(self) -> frozenset[str]:
        classes = self.storage_classes or frozenset(settings.PORTAL_STORAGE_CLASSES or [EVERY])
        return frozenset([EVERY]) if EVERY in classes else classes
