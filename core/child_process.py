"""Running code that bad input could make slow, large or unsafe, in a process of its own that the kernel limits.

The child is a module with a `main()`, which reads standard input and writes standard output. It is loaded by its path,
knows nothing of the portal, and gets none of its environment. It must import and open all that it needs while it is
loaded: `main()` can open no file or socket. Its time is CPU time, so a busy machine makes it slower but not fail.
"""

import os
import resource
import runpy
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


def run(
    module: Path, job: bytes, *, library: str, cpu_seconds: int, memory_bytes: int, wait_seconds: float
) -> subprocess.CompletedProcess[bytes]:
    """The child may import `library`. SIGXCPU ends it after `cpu_seconds`, and `wait_seconds` on the clock raise
    `subprocess.TimeoutExpired`."""
    spec = find_spec(library)
    assert spec and spec.origin
    arguments = (module, Path(spec.origin).parents[1], cpu_seconds, memory_bytes)
    command = [sys.executable, "-ISB", __file__, *map(str, arguments)]
    # Some builds of Python find their own library only through this one variable.
    environment = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    return subprocess.run(command, input=job, capture_output=True, env=environment, cwd="/", timeout=wait_seconds)


def _confine(cpu_seconds: int, memory_bytes: int) -> None:
    for name in (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC, resource.RLIMIT_CORE):
        resource.setrlimit(name, (0, 0))
    for name, limits in {
        resource.RLIMIT_CPU: (cpu_seconds, cpu_seconds + 1),
        resource.RLIMIT_AS: (memory_bytes, memory_bytes),
    }.items():
        with suppress(ValueError):  # it is lower already, or this is macOS, which bounds no address space
            resource.setrlimit(name, limits)
    for number in (signal.SIGPROF, signal.SIGXCPU):
        signal.signal(number, signal.SIG_DFL)


def _be_the_child(module: str, libraries: str, cpu_seconds: str, memory_bytes: str) -> None:
    sys.path.append(libraries)
    main = runpy.run_path(module)["main"]
    _confine(int(cpu_seconds), int(memory_bytes))
    main()


if __name__ == "__main__":
    _be_the_child(*sys.argv[1:])
