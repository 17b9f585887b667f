import logging
from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.models.signals import pre_migrate

from core.postgresql.base import DatabaseWrapper


def _lift_limits(using: str, **_: Any) -> None:
    """A migration may take as long as it needs."""
    if isinstance(connection := connections[using], DatabaseWrapper):
        connection.lift_limits()


class PortalConfig(AppConfig):
    name = "portal"

    def ready(self) -> None:
        from portal import celery, checks

        logging.captureWarnings(True)
        pre_migrate.connect(_lift_limits)
