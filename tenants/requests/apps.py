from importlib import import_module

from django.apps import AppConfig


class RequestsConfig(AppConfig):
    name = "tenants.requests"

    def ready(self) -> None:
        import_module("tenants.requests.reactions")
