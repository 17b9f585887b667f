from typing import Any

from django.conf import settings
from django.core.checks import Error

from addons.capacity.services import LIMITS

_MOST = {
    "PORTAL_CAPACITY_CONCURRENCY": LIMITS["concurrency"],
    "PORTAL_CAPACITY_MAX_NODES": LIMITS["cap"],
    "PORTAL_CAPACITY_SECONDS": 24 * 3600,
}


def settings_are_usable(**_options: Any) -> list[Error]:
    return [
        Error(f"{name} cannot be {getattr(settings, name)}.", hint=f"Use 1 to {most}.", id="capacity.E001")
        for name, most in _MOST.items()
        if not 1 <= getattr(settings, name) <= most
    ]
