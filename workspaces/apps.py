from django.apps import AppConfig


class WorkspacesConfig(AppConfig):
    name = "workspaces"

    def ready(self) -> None:
        from core.sync import reconcilers
        from workspaces.reconciler import WorkspaceReconciler

        reconcilers.register(WorkspaceReconciler())
