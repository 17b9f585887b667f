from django.apps import AppConfig


class MetricsConfig(AppConfig):
    name = "core.metrics"
    label = "tallies"  # its table is named after this
