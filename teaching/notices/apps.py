from importlib import import_module

from django.apps import AppConfig


class NoticesConfig(AppConfig):
    name = "teaching.notices"

    def ready(self) -> None:
        import_module("teaching.notices.signals")
