"""The child process that runs a script; see `core.child_process`.

It reads a job from standard input, then one subject a line, and writes one answer a line. Each subject gets a fresh
Lua state. Before any script runs, the process gives up opening files and sockets, so that even a fault in Lua would
find none. Time is CPU time, and the kernel ends the process when it is up: no script can catch that.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

from lupa import lua51

MAX_PROCESS_BYTES = 2**30
# Lua's strings are bytes. Read as Latin-1, any bytes pass through lupa and JSON unchanged.
BYTES = "latin-1"
_SANDBOX = Path(__file__).with_name("sandbox.lua").read_text(BYTES)


def _no_attributes(*arguments: object) -> NoReturn:
    raise AttributeError


def _run(job: dict[str, Any], subject: Any) -> tuple[str | bool, bool, str]:
    state = lua51.LuaRuntime(
        encoding=BYTES, register_eval=False, register_builtins=False, attribute_filter=_no_attributes, max_memory=0
    )
    table = state.table_from(subject, recursive=True)
    state.set_max_memory(state.get_memory_used() + job["bytes"])
    signal.setitimer(signal.ITIMER_PROF, job["seconds"])
    try:
        return state.execute(_SANDBOX, job["script"], job["name"], table)
    except lua51.LuaMemoryError:
        return "not enough memory", False, ""
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline().decode(BYTES))
    for line in sys.stdin.buffer:
        answer = _run(job, json.loads(line.decode(BYTES), parse_int=float))
        sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode(BYTES) + b"\n")
        sys.stdout.buffer.flush()
        if answer[0] is not False:
            return
