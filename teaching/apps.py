from django.apps import AppConfig


class TeachingConfig(AppConfig):
    name = "teaching"

    def ready(self) -> None:
        from teaching import signals, tasks
        from teaching.views import home
        from tenants.views import dashboard

        dashboard.extensions.append(home.taught)
