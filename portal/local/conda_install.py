"""`python conda_install.py FOLDER SPEC...` installs conda-forge packages, with no conda on the machine."""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rattler import Gateway, VirtualPackage, install, solve


async def install_into(folder: Path, specs: list[str]) -> None:
    # Inside the folder, so that an interrupted download is cleared away with it.
    with TemporaryDirectory(dir=folder) as downloads:
        gateway = Gateway(cache_dir=folder.parent / "index")
        records = await solve(["conda-forge"], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
        await install(records, folder, cache_dir=Path(downloads), show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install_into(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
