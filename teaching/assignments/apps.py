from django.apps import AppConfig


class AssignmentsConfig(AppConfig):
    name = "teaching.assignments"
