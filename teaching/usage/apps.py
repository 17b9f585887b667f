from django.apps import AppConfig


class UsageConfig(AppConfig):
    name = "teaching.usage"

    def ready(self) -> None:
        from core.sync import pod_watch
        from teaching.usage import signals
        from teaching.usage.recorder import UsageRecorder

        pod_watch.listeners.append(UsageRecorder)
