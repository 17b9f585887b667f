"""When a watch pauses to let events gather, by a clock that only the stream moves."""

import socket
from types import SimpleNamespace

import pytest

from core.kube import rest


@pytest.mark.parametrize(
    ("waits", "is_more_waiting", "pauses"),
    [([5, 5, 5], False, 0), ([5, 0.01, 0, 0, 0], False, 1), ([5, 0.01, 0.01], False, 2), ([5, 0.01, 0.01], True, 0)],
    ids=["quiet", "buffered", "busy", "behind"],
)
def test_only_a_busy_stream_that_has_run_dry_pauses(monkeypatch, waits, is_more_waiting, pauses):
    passed, slept = [], []
    monkeypatch.setattr(rest, "time", SimpleNamespace(monotonic=lambda: sum(passed), sleep=slept.append))
    ours, theirs = socket.socketpair()

    class Stream:
        fileno = ours.fileno

        def __iter__(self):
            for wait in waits:
                passed.append(wait)
                yield b"event"

    with ours, theirs:
        if is_more_waiting:
            theirs.send(b"more")
        assert len(list(rest._in_bursts(Stream()))) == len(waits)
    assert len(slept) == pauses
