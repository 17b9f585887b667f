"""The routes of the add-ons that are switched on."""

from importlib.util import find_spec

from django.conf import settings
from django.urls import URLResolver, include, path


def routes(prefix: str, module: str) -> list[URLResolver]:
    """`module` is the name inside each add-on, such as `urls`. One that lacks it adds nothing."""
    return [path(prefix, include(f"addons.{name}.{module}")) for name in settings.PORTAL_ADDONS if _has(name, module)]


def _has(name: str, module: str) -> bool:
    try:
        return find_spec(f"addons.{name}.{module}") is not None
    except ModuleNotFoundError:
        return False
