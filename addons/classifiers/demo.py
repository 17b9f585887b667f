"""Demo data for the local stack. Some ready-made classifiers are left for the admin to add."""

from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, requirements
from core.actor import SHELL
from workspaces.models import Workspace

ADDED = ("gpus", "kubevirt", "kubernetes-1.30", "default-storage")
REQUIRED = {"cloud-computing": ["kubernetes-1.30"], "machine-learning": ["gpu", "kubernetes-1.30"]}


def load() -> None:
    for name in ADDED:
        if not Classifier.objects.filter(name=name).exists():
            classifiers.add_ready_made(actor=SHELL, name=name)
    for workspace in Workspace.objects.filter(name__in=REQUIRED, deleted_at=None):
        requirements.require(
            actor=SHELL, workspace=workspace, wanted=[(key, "true") for key in REQUIRED[workspace.name]]
        )
