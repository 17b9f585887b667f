from importlib import import_module

from django.apps import AppConfig


class PrivacyConfig(AppConfig):
    name = "portal.privacy"

    def ready(self) -> None:
        import_module("portal.privacy.signals")
