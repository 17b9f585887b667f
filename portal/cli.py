"""The `tenant-portal` command: Django's management commands under our own name."""

import os
import sys
from importlib import import_module

# These run before there is any configuration, so they must not ask for production's secrets.
NEED_NO_CONFIGURATION = {"manifests", "chart_values", "setup_realm", "help", "--help", "-h", "version", "--version"}
NEED_NO_CONFIGURATION |= {"gateway"}  # and this one must not have them


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    flavour = "local" if command == "local" else "unconfigured" if command in NEED_NO_CONFIGURATION else "production"
    if command == "local":  # it makes its own wiring, and the shell may hold production's
        for name in ("DJANGO_SETTINGS_MODULE", "PORTAL_URL", "PORTAL_DATABASE_URL"):
            os.environ.pop(name, None)
    else:
        os.environ.setdefault("PORTAL_ADDONS", "")  # only the local stack has them on unasked
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", f"portal.settings.{flavour}")

    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    try:
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
    except ImproperlyConfigured as error:
        sys.exit(f"tenant-portal: {error}")
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(f"tenant-portal: The database is busy or out of reach: {error}")
