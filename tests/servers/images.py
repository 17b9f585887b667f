"""The portal's image, built by buildah from the real Dockerfile. No registry is needed: the base is made here.

What never changes stays in the user's cache folder: the base, and the image of a past release.
"""

import ast
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from portal.local import tools
from portal.local.errors import Unavailable

SUITE = "bookworm"  # has Python 3.11, like the Dockerfile's default base
PACKAGES = "python3,python3-venv,python-is-python3,ca-certificates,netbase,passwd,tzdata"
BASE = "localhost/debian-python"
REPOSITORY = "localhost/tenant-portal"
FILE_OPTIONS = ("cert", "client-cert", "find-links")  # those of pip's that name files


def check_machine():
    if missing := [name for name in ("buildah", "mmdebstrap", "git") if not shutil.which(name)]:
        raise Unavailable(f"To build the image: apt-get install --no-install-recommends {' '.join(missing)}")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def build(source, tag, archive):
    """Write the image of the checkout `source`, as `docker save` would."""
    with _builder() as (buildah, flags):
        if "ARG BASE" in (source / "Dockerfile").read_text():
            flags.append(f"--build-arg=BASE={BASE}")
        else:  # release 0.1.0
            buildah("tag", BASE, "python:3.11-slim")
        buildah("build", "--pull-never", f"--tag=docker-archive:{archive}:{REPOSITORY}:{tag}", *flags, source)
    return archive


def released(checkout, commit, tag):
    """A folder with that commit's `source`, and its `image.tar`."""

    def fill(folder):
        if subprocess.run(["git", "archive", f"--output={folder}/source.tar", commit], cwd=checkout).returncode:
            raise Unavailable(f"This checkout lacks the commit {commit}. Run `git fetch --unshallow`.")
        shutil.unpack_archive(folder / "source.tar", folder / "source")
        build(folder / "source", tag, folder / "image.tar")

    return tools.cached(tools.cache_folder() / f"release-{commit}", fill)


def base():
    """A tar file of Debian with Python, from the mirror that this machine uses."""

    def fill(folder):
        mirror = run("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()[:1]
        options = ["force-unsafe-io", *(f"path-exclude=/usr/share/{name}/*" for name in ("doc", "locale", "man"))]
        flags = ["--variant=essential", f"--include={PACKAGES}", *(f"--dpkgopt={option}" for option in options)]
        run("mmdebstrap", *flags, SUITE, folder / "root.tar", *mirror)

    digest = hashlib.sha256(f"{SUITE} {PACKAGES}".encode()).hexdigest()[:8]
    return tools.cached(tools.cache_folder() / f"debian-{digest}", fill) / "root.tar"


@contextmanager
def _builder():
    """A buildah with a store of its own that holds the base. It needs no container runtime or network."""
    with TemporaryDirectory() as scratch:

        def buildah(*args):
            store = [f"--root={scratch}/store", f"--runroot={scratch}/run", "--storage-driver=overlay"]
            return run("buildah", *store, *args, env=os.environ | {"BUILDAH_ISOLATION": "chroot"}).strip()

        container = buildah("from", "scratch")
        buildah("add", container, base(), "/")
        buildah("config", "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
        buildah("commit", "--rm", container, BASE)
        yield buildah, _pip_mounts(Path(scratch))


def _pip_mounts(scratch):
    """This machine's pip settings, with the files that they name. What is mounted is in no layer."""
    settings = {}
    for line in run(sys.executable, "-m", "pip", "config", "list").splitlines():
        key, _, value = line.partition("=")
        if (option := key.rpartition(".")[2]) not in settings or key.startswith(":env:"):
            settings[option] = ast.literal_eval(value).replace("\n", " ")
    file = scratch / "pip.conf"
    file.write_text("[global]\n" + "".join(f"{option} = {value}\n" for option, value in settings.items()))
    named = [Path(word) for option in FILE_OPTIONS for word in settings.get(option, "").split()]
    return [f"--volume={file}:/etc/pip.conf:ro", *(f"--volume={path}:{path}:ro" for path in named if path.exists())]
