import logging
from importlib import import_module

from django.apps import AppConfig


class PortalConfig(AppConfig):
    name = "portal"

    def ready(self) -> None:
        logging.captureWarnings(True)
        import_module("portal.celery")
        import_module("portal.checks")
