from importlib import import_module

from django.apps import AppConfig


class RequestsConfig(AppConfig):
    name = "teaching.requests"

    def ready(self) -> None:
        from teaching.requests.models import RequestKind
        from tenants.views import activity

        import_module("teaching.requests.signals")
        activity.request_kinds.update(RequestKind.choices)
