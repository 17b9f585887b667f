from django.apps import AppConfig


class WorkspacesConfig(AppConfig):
    name = "workspaces"

    def ready(self) -> None:
        from core.sync import controllers
        from workspaces.reconciler import WorkspaceController

        controllers.register(WorkspaceController())
