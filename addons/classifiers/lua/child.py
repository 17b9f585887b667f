"""The process that runs a script. It is started by its path, and knows nothing of the portal.

It reads a job from standard input, then one subject a line, and writes one answer a line. Each subject gets a fresh
Lua state. Before any script runs, the process gives up opening files and sockets, so that even a fault in Lua would
find none. Time is CPU time, and the kernel ends the process when it is up: no script can catch that.
"""

import json
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

MAX_PROCESS_BYTES = 2**30
# Lua's strings are bytes. Read as Latin-1, any bytes pass through lupa and JSON unchanged.
BYTES = "latin-1"


def _no_attributes(*arguments: object) -> NoReturn:
    raise AttributeError


def _confine(seconds: int) -> None:
    for name in (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC, resource.RLIMIT_CORE):
        resource.setrlimit(name, (0, 0))
    for name, limits in {
        resource.RLIMIT_CPU: (seconds, seconds + 1),
        resource.RLIMIT_AS: (MAX_PROCESS_BYTES, MAX_PROCESS_BYTES),
    }.items():
        with suppress(ValueError):  # it is lower already, or this is macOS, which bounds no address space
            resource.setrlimit(name, limits)
    for number in (signal.SIGPROF, signal.SIGXCPU):
        signal.signal(number, signal.SIG_DFL)


def _run(lua: Any, sandbox: str, job: dict[str, Any], subject: Any) -> tuple[str | bool, bool, str]:
    state = lua.LuaRuntime(
        encoding=BYTES, register_eval=False, register_builtins=False, attribute_filter=_no_attributes, max_memory=0
    )
    table = state.table_from(subject, recursive=True)
    state.set_max_memory(state.get_memory_used() + job["bytes"])
    signal.setitimer(signal.ITIMER_PROF, job["seconds"])
    try:
        return state.execute(sandbox, job["script"], job["name"], table)
    except lua.LuaMemoryError:
        return "not enough memory", False, ""
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    sys.path.append(sys.argv[1])
    from lupa import lua51

    sandbox = Path(__file__).with_name("sandbox.lua").read_text(BYTES)
    job = json.loads(sys.stdin.buffer.readline().decode(BYTES))
    _confine(job["total_seconds"])
    for line in sys.stdin.buffer:
        answer = _run(lua51, sandbox, job, json.loads(line.decode(BYTES), parse_int=float))
        sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode(BYTES) + b"\n")
        sys.stdout.buffer.flush()
        if answer[0] is not False:
            return


if __name__ == "__main__":
    main()
