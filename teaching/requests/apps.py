from django.apps import AppConfig


class RequestsConfig(AppConfig):
    name = "teaching.requests"

    def ready(self) -> None:
        from teaching.requests import signals
        from teaching.requests.models import RequestKind
        from tenants.views import activity

        activity.request_kinds.update(RequestKind.choices)
