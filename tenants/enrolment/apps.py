from importlib import import_module

from django.apps import AppConfig


class EnrolmentConfig(AppConfig):
    name = "tenants.enrolment"

    def ready(self) -> None:
        import_module("tenants.enrolment.signals")
