"""System checks of the add-on's settings."""

from typing import Any

from django.conf import settings
from django.core.checks import Error

from addons.apps import specs
from addons.apps.presets import PRESETS
from core.errors import Refused


def check(**_: Any) -> list[Error]:
    problems = []
    for name, image in settings.PORTAL_APP_IMAGES.items():
        if name not in PRESETS:
            problems.append(f"PORTAL_APP_IMAGES names `{name}`. The presets are: {', '.join(PRESETS)}.")
        try:
            specs.CLEANERS["image"](image)
        except Refused as refusal:
            problems.append(f"PORTAL_APP_IMAGES is wrong for `{name}`: {refusal.message}")
    return [Error(problem, id="apps.E001") for problem in problems]
