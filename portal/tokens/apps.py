from django.apps import AppConfig


class TokensConfig(AppConfig):
    name = "portal.tokens"

    def ready(self) -> None:
        from portal.tokens import signals
