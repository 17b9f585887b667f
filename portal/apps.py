import logging
from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.signals import pre_migrate

from core.postgresql.base import DatabaseWrapper
from core.postgresql.schema import DatabaseSchemaEditor


def _prepare_for_migrations(using: str, **_: Any) -> None:
    """A migration may take as long as it needs, and must not deadlock with a request."""
    if isinstance(connection := connections[using], DatabaseWrapper):
        connection.lift_limits()
        if using == DEFAULT_DB_ALIAS:  # the one that requests use
            connection.SchemaEditorClass = DatabaseSchemaEditor


def _signed_out_at_keycloak(session: Any) -> bool:
    from portal.signin import sessions  # slow to import, and most processes never ask

    return bool(origin := session.get(sessions.ORIGIN)) and sessions.signed_out_since(origin)


class PortalConfig(AppConfig):
    name = "portal"

    def ready(self) -> None:
        from portal import celery, checks
        from tenants.accounts import sessions

        sessions.ended.append(_signed_out_at_keycloak)
        logging.captureWarnings(True)
        pre_migrate.connect(_prepare_for_migrations)
