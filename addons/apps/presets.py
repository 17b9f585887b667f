"""Ready-made fields for well-known programs.

Each runs as user 1000 with no capabilities, which the `restricted` Pod Security level allows. So each command goes
round its image's entry point, which may want root or a setuid helper. None asks for a password: the gateway does.
"""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils.translation import gettext_lazy as _

KUBECTL = "kubectl"
USER = 1000

_RSTUDIO = (
    r'mkdir -p /tmp/rstudio && printf "provider=sqlite\ndirectory=/tmp/rstudio\n" >/tmp/rstudio/database.conf'
    " && USER=rstudio exec /usr/lib/rstudio-server/bin/rserver --server-daemonize=0 --server-user=rstudio"
    " --auth-none=1 --www-port=$(APP_PORT) --server-data-dir=/tmp/rstudio/run"
    " --database-config-file=/tmp/rstudio/database.conf --secure-cookie-key-file=/tmp/rstudio/cookie-key"
)
_JUPYTER = (
    "jupyter lab --ip=0.0.0.0 --port=$(APP_PORT) --no-browser --IdentityProvider.token="
    " --ServerApp.allow_remote_access=True --ServerApp.trust_xheaders=True --ServerApp.quit_button=False"
)
_CODE_SERVER = "code-server --bind-addr=0.0.0.0:$(APP_PORT) --auth=none --disable-telemetry --disable-update-check ."


@dataclass(frozen=True)
class Preset:
    name: str
    title: str
    description: Any
    usual_image: str
    port: int | None
    command: list[str]
    home: str
    cpu: str = "1"
    memory: str = "2Gi"
    home_size: str = "5Gi"

    @property
    def image(self) -> str:
        return settings.PORTAL_APP_IMAGES.get(self.name, self.usual_image)

    @property
    def fields(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "image": self.image,
            "port": self.port,
            "command": self.command,
            "runAsUser": USER,
            "cpu": self.cpu,
            "memory": self.memory,
            "home": {"path": self.home, "size": self.home_size},
            "kubectl": self.name == KUBECTL,
        }


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "jupyterlab",
            "JupyterLab",
            _("Python notebooks, with the usual scientific libraries."),
            "quay.io/jupyter/scipy-notebook:2025-12-31",
            8888,
            _JUPYTER.split(),
            "/home/jovyan",
        ),
        Preset(
            "code-server",
            "code-server",
            _("The VS Code editor, with a terminal."),
            "docker.io/codercom/code-server:4.104.2",
            8080,
            _CODE_SERVER.split(),
            "/home/coder",
        ),
        Preset(
            "rstudio",
            "RStudio",
            _("R, with its editor, console and plots."),
            "docker.io/rocker/rstudio:4.5",
            8787,
            ["sh", "-c", _RSTUDIO],
            "/home/rstudio",
        ),
        Preset(
            KUBECTL,
            "kubectl shell",
            _("A terminal in which kubectl is signed in to the student’s own space."),
            "docker.io/alpine/k8s:1.34.1",
            None,
            ["sleep", "3650d"],
            "/home/student",
            cpu="250m",
            memory="256Mi",
            home_size="1Gi",
        ),
    )
}
