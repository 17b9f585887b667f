"""The project as its users get it: built as a wheel, and installed away from the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest
from hatchling.builders.wheel import WheelBuilder
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


class Wheel:
    """With `env`, `tenant-portal` is the wheel's. Its dependencies are those of the tests' own environment."""

    def __init__(self, folder):
        [self.file] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
        self.site = folder / "site"
        install = ["pip", "install", "--quiet", "--offline", "--no-cache", "--no-deps", f"--python={sys.executable}"]
        subprocess.run([find_uv_bin(), *install, f"--target={self.site}", self.file], cwd=folder, check=True)
        path = [self.site / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.env = {"PATH": os.pathsep.join(map(str, path)), "PYTHONPATH": str(self.site)}

    def run(self, *args, input="", **env):
        options = {"cwd": self.site.parent, "env": self.env | env, "capture_output": True, "text": True}
        return subprocess.run(["tenant-portal", *args], input=input, timeout=300, **options)


def assert_styled(session, url):
    page = session.get(url, timeout=60)
    assert page.ok, page.text
    sheets = re.findall(r'href="([^"]+\.css)[^"]*"', page.text)
    types = {session.get(urljoin(url, sheet), timeout=60).headers["Content-Type"].partition(";")[0] for sheet in sheets}
    assert types == {"text/css"}


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return Wheel(tmp_path_factory.mktemp("wheel"))
