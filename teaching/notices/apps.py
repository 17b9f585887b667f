from django.apps import AppConfig


class NoticesConfig(AppConfig):
    name = "teaching.notices"

    def ready(self) -> None:
        from teaching.notices import signals
