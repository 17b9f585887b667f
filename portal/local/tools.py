"""Server programs from conda-forge or from Go modules, put once into the user's cache folder."""

import fcntl
import hashlib
import logging
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from portal.local.errors import StackError, Unavailable
from portal.local.platforms import check_platform
from portal.local.process import Process

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "tenant-portal"


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fill `folder` unless that was done before.

    Installed programs remember their path, so the folder is filled in place, and a marker written last tells
    a finished one from an interrupted one.
    """
    marker = folder / ".complete"
    if marker.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / f"{folder.name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another stack to finish %s", folder)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                marker.touch()
    except OSError as error:
        raise Unavailable(f"Could not fill {folder}: {error}. XDG_CACHE_HOME chooses another cache folder.") from error
    return folder


@dataclass(frozen=True)
class Tool:
    name: str
    specs: tuple[str, ...]

    def fetch(self, cache: Path | None = None) -> Path:
        """The folder that holds the tool's `bin`. Only the first call needs the network."""
        check_platform()
        digest = hashlib.sha256(" ".join(self.specs).encode()).hexdigest()[:8]
        return cached((cache or cache_folder()) / f"{self.name.lower()}-{digest}", self._install)

    def program(self, name: str) -> Path:
        return self.fetch() / "bin" / name

    def _install(self, folder: Path) -> None:
        log.info("Fetching %s from conda-forge (first start only)", self.name)
        # In a process of its own, which Ctrl-C can end and whose native threads do not stay with us.
        script = Path(__file__).with_name("conda_install.py")
        command = [sys.executable, "-P", str(script), str(folder), *self.specs]
        try:
            Process("The download", command, folder, folder / "download.log", env=os.environ).run()
        except StackError as error:
            raise Unavailable(f"Could not fetch {self.name} from conda-forge. Is the network up? {error}") from error


@dataclass(frozen=True)
class GoTool(Tool):
    """Programs that conda-forge lacks. Each spec is `package@version`, which pins its dependencies too.

    They are built in one module, so that a library that several use is compiled once.
    """

    def _install(self, folder: Path) -> None:
        go = GO.program("go")
        log.info("Building the %s programs with Go (first start only, several minutes)", self.name)
        packages = [spec.partition("@")[0] for spec in self.specs]
        quickly = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]  # unoptimised, and without debug data
        steps = (["mod", "init", "programs"], ["get", *self.specs], ["install", *quickly, *packages])
        with TemporaryDirectory(dir=folder) as scratch:
            env = {name: value for name, value in os.environ.items() if name != "GOROOT"}
            env |= {"GOBIN": str(folder / "bin"), "GOCACHE": f"{scratch}/build", "GOMODCACHE": f"{scratch}/modules"}
            env |= {"GOTOOLCHAIN": "local", "GOWORK": "off", "CGO_ENABLED": "0", "GOGC": "400"}
            env["GOFLAGS"] = "-modcacherw -buildvcs=false"
            try:
                for step in steps:
                    Process("The build", [go, *step], Path(scratch), folder / "build.log", env=env).run()
            except StackError as error:
                raise Unavailable(f"Could not build the {self.name} programs. Is the network up? {error}") from error


KUBERNETES = Tool("Kubernetes", ("kubernetes-server 1.34.*", "etcd >=3.4,<3.7"))
KUBECTL = Tool("kubectl", ("kubernetes-client 1.34.*",))
REDIS = Tool("Redis", ("redis-server 8.*",))
POSTGRESQL = Tool("PostgreSQL", ("postgresql 18.*",))
JAVA = Tool("Java", ("openjdk 21.*", "maven 3.9.*"))
GO = Tool("Go", ("go-nocgo ==1.26.3",))
COREDNS = Tool("CoreDNS", ("coredns ==1.8.4",))
TRAEFIK = Tool("Traefik", ("traefik ==3.7.1",))
NODE = GoTool(
    "node",
    (
        "github.com/cloudnativelabs/kube-router/v2/cmd/kube-router@v2.1.0",
        "github.com/rancher/local-path-provisioner@v0.0.37",
    ),
)
