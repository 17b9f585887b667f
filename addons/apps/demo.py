"""Demo apps for the local stack. `local --node` brings their images along."""

from addons.apps.services import apps
from core.actor import SHELL
from workspaces.models import Workspace

PRESETS = {"cloud-computing": ("jupyterlab", "kubectl"), "machine-learning": ("jupyterlab",)}
SMALL = {"jupyterlab": {"memory": "1Gi"}}


def load() -> None:
    for workspace in Workspace.objects.filter(name__in=PRESETS, deleted_at=None, archived_at=None):
        for preset in PRESETS[workspace.name]:
            apps.create(actor=SHELL, workspace=workspace, name=preset, preset=preset, fields=SMALL.get(preset, {}))
