"""A demo pool for the local stack. Its image is the one that `local --node` brings along."""

from addons.pools import spec_formats
from addons.pools.services import pools
from core.actor import SHELL
from workspaces.models import Workspace


def load() -> None:
    if workspace := Workspace.objects.filter(name="linux-basics", deleted_at=None, archived_at=None).first():
        simple = {"image": "localhost/demo-shell:1", "ports": "ssh:2222", "cpu": "100m", "memory": "64Mi"}
        fields = {
            "titleID": "Demo shell",
            "standingBy": 2,
            "max": 10,
            "crashesToMarkUnhealthy": 5,
            "sshUser": "student",
        }
        pools.create(actor=SHELL, workspace=workspace, name="shell", fields=fields | spec_formats.apply({}, simple))
