"""Images for two of the apps' presets, since the node reaches no registry.

Both are the node's BusyBox with one more layer: `kubectl`, or this machine's Python with JupyterLab from PyPI. They are
packed once, into the user's cache folder.
"""

import compileall
import hashlib
import io
import logging
import os
import shutil
import sys
import sysconfig
import tarfile
from collections.abc import Iterator
from pathlib import Path

from portal.local import tools
from portal.local.errors import StackError, Unavailable
from portal.local.node import image
from portal.local.process import Process

log = logging.getLogger(__name__)

IMAGES = {"jupyterlab": "localhost/jupyterlab:1", "kubectl": "localhost/kubectl-shell:1"}  # by preset
JUPYTERLAB = "jupyterlab>=4.4,<5"
PREFIX = "opt/jupyter"
SCRIPTS = {"jupyter": "jupyter_core.command", "jupyter-lab": "jupyterlab.labapp"}
# Every start of the node unpacks the image into memory, so it goes without what a notebook does not need.
UNUSED_PACKAGES = ("debugpy*", "jupyterlab/static", "jupyterlab/tests", "tornado/test")
UNUSED_FILES = ("**/*.js.map", "**/babel/locale-data/[!er]*.dat")
UNUSED_STANDARD = {"test", "site-packages", "idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3"}


def fetch() -> Path:
    """The archive that holds both. Only the first call needs the network."""
    sources = (Path(file).read_text() for file in (__file__, image.__file__))
    recipe = [*sources, sys.version, str(_python()), *tools.KUBECTL.specs]
    digest = hashlib.sha256("\n".join(recipe).encode()).hexdigest()[:8]
    return tools.cached(tools.cache_folder() / f"app-images-{digest}", _pack) / "images.tar"


def _python() -> Path:
    return Path(sys.executable).resolve()


def _pack(folder: Path) -> None:
    log.info("Packing JupyterLab from PyPI into an image (first start only)")
    base, staged = image.base_layer(), folder / "staged"
    _install_jupyterlab(staged)
    kubectl = _layer({"bin/kubectl": tools.KUBECTL.program("kubectl")})
    jupyter = _layer(dict(_python_files(staged)), links={f"{PREFIX}/bin/python": str(_python())})
    images = {IMAGES["jupyterlab"]: ([base, jupyter], ["jupyter", "lab"]), IMAGES["kubectl"]: ([base, kubectl], ["sh"])}
    image.write(folder / "images.tar", images, path=f"/{PREFIX}/bin:/bin")
    shutil.rmtree(staged)


def _install_jupyterlab(staged: Path) -> None:
    """As a virtual environment of the Python that goes into the image."""
    flags = ["--quiet", "--ignore-installed", "--only-binary=:all:", "--no-compile", "--no-warn-script-location"]
    command = [sys.executable, "-m", "pip", "install", *flags, f"--prefix={staged}", JUPYTERLAB]
    try:
        Process("pip", command, staged.parent, staged.parent / "download.log", env=os.environ).run()
    except StackError as error:
        raise Unavailable(f"Could not fetch JupyterLab from PyPI. Is the network up? {error}") from error
    [packages] = staged.glob("lib/python*/site-packages")
    for folder in (staged / "bin", *(found for pattern in UNUSED_PACKAGES for found in packages.glob(pattern))):
        shutil.rmtree(folder)
    for file in [found for pattern in UNUSED_FILES for found in staged.glob(pattern)]:
        file.unlink()
    compileall.compile_dir(packages, quiet=2)  # the app's user could not keep what it compiles
    (staged / "pyvenv.cfg").write_text(f"home = {_python().parent}\n")
    (staged / "bin").mkdir()
    for name, module in SCRIPTS.items():
        (staged / "bin" / name).write_text(f"#!/{PREFIX}/bin/python\nfrom {module} import main\nmain()\n")


def _python_files(staged: Path) -> Iterator[tuple[str, Path]]:
    """The interpreter and its standard library keep their paths, which it has been built for."""
    standard = Path(sysconfig.get_path("stdlib"))
    yield str(_python())[1:], _python()
    for file in filter(Path.is_file, standard.rglob("*")):
        top = file.relative_to(standard).parts[0]
        if top not in UNUSED_STANDARD and not top.startswith("config-") and ".opt-" not in file.name:
            yield str(file)[1:], file
    for file in filter(Path.is_file, staged.rglob("*")):
        yield f"{PREFIX}/{file.relative_to(staged)}", file


def _layer(files: dict[str, Path], links: dict[str, str] | None = None) -> bytes:
    """With the libraries that its programs need. Times are kept, since compiled modules are checked against them."""
    programs = [file for name, file in files.items() if ".so" in file.suffixes or "bin" in Path(name).parts]
    own = {file.resolve() for file in programs}
    needed = {name: file for name, file in image.libraries(programs).items() if file.resolve() not in own}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as layer:
        for name, file in (files | needed).items():
            image.add_entry(layer, name, file.read_bytes(), mode=0o755, mtime=int(file.stat().st_mtime))
        for name, target in (links or {}).items():
            image.add_entry(layer, name, type=tarfile.SYMTYPE, linkname=target)
    return buffer.getvalue()
