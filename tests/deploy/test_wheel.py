"""What is shipped. tests/portal/local/test_command.py runs the local stack from this wheel."""

import re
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
    assert {f"portal/locale/{language}/LC_MESSAGES/django.mo" for language in ("de", "it")} <= wanted


def test_the_images_build_context_has_all_that_the_wheel_is_built_from():
    admitted = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert admitted >= {*LAYERS, *ASSETS, "pyproject.toml", PROJECT["project"]["readme"], "requirements.txt"}
    assert admitted >= {pattern.partition("/")[0] for pattern in PROJECT["project"]["license-files"]}


def test_the_wheel_declares_its_licence_and_carries_those_of_the_vendored_files(wheel):
    [info] = wheel.site.glob("*.dist-info")
    assert "License-Expression: Apache-2.0" in (info / "METADATA").read_text().splitlines()
    vendored = [path.relative_to(ROOT) for path in (ROOT / "static/vendor").iterdir() if path.is_dir()]
    notice = (info / "licenses/NOTICE").read_text()
    assert {folder.as_posix() for folder in vendored} == set(re.findall(r"^static/vendor/\S+", notice, re.MULTILINE))
    assert all((info / "licenses" / folder / "LICENSE").is_file() for folder in vendored)
