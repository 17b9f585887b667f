from django.apps import AppConfig


class EnrolmentConfig(AppConfig):
    name = "tenants.enrolment"

    def ready(self) -> None:
        from tenants.enrolment import signals
