"""What is shipped. tests/portal/local/test_command.py runs the local stack from this wheel."""

import tomllib
from zipfile import ZipFile

from tests.servers.wheel import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LAYERS = PROJECT["tool"]["importlinter"]["root_packages"]
ASSETS = ("templates", "static")


def test_the_wheel_holds_every_file_of_the_product_and_no_test(wheel):
    def files(folder):
        found = (path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path.relative_to(ROOT).as_posix() for path in found}

    wanted = {name for folder in LAYERS for name in files(folder)}
    wanted |= {f"portal/{name}" for folder in ASSETS for name in files(folder)}
    with ZipFile(wheel.file) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_the_images_build_context_has_all_that_the_wheel_is_built_from():
    admitted = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert admitted >= {*LAYERS, *ASSETS, "pyproject.toml", PROJECT["project"]["readme"], "requirements.txt"}
