import inspect
import time

import pytest


def wait_until(condition, timeout=60, what=""):
    """Return the first true value of `condition()`. A failed assert or lookup in it counts as "not yet".

    A condition that only asserts, and so returns None, must end with `return True`.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        try:
            if last := condition():
                return last
        except (AssertionError, LookupError, TypeError) as error:  # TypeError: indexing the None of a missing object
            last = error
        if time.monotonic() > deadline:
            failure = AssertionError(f"Waited {timeout} s for {what or _source(condition)}\nLast result: {last!r}")
            raise failure from (last if isinstance(last, Exception) else None)
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)


def _source(condition):
    try:
        return inspect.getsource(condition).strip()
    except (OSError, TypeError):
        return repr(condition)


@pytest.fixture(name="wait_until", scope="session")
def wait_until_fixture():
    return wait_until
