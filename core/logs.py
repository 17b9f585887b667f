"""Log lines: the ids of the request or task at hand go in, and secrets come out, whichever library wrote the line."""

import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any

HIDDEN = "[hidden]"

ids: ContextVar[Mapping[str, str]] = ContextVar("log_ids", default=MappingProxyType({}))

_SECRET_SETTING = re.compile(r"PORTAL_\w*(SECRET|_KEY|TOKEN|PASSWORD)")
_NAMES = r"password|passwd|secret|token|session_state|sessionid|id_token_hint"
_SECRETS = [  # the group stays, and the rest of a match goes
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^\s/:@]*:)(?!\d+(?:[/\s?]|$))\S+(?=@)",
        r"((?:/|%2F|%252F)join(?:/|%2F|%252F))[\w-]+",
        r"((?:[?&]|%3F|%26)(?:key|code|state|nonce)(?:=|%3D))[^\s&\"']+",
        rf"((?:{_NAMES})(?:=|%3D))[^\s&\"']+",
        rf"((?:{_NAMES})[\"']: ?[\"'])[^\"']+",
        r"(\b(?:Bearer|Basic) )[\w.~+/=-]{16,}",
        r"()\btpt_[\w-]{16,}",
        r"()\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*",
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    )
]


@contextmanager
def context(**more: str) -> Iterator[None]:
    """Every line written inside carries these ids."""
    before = ids.set({**ids.get(), **more})
    try:
        yield
    finally:
        ids.reset(before)


class _Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        named = (value for name, value in os.environ.items() if _SECRET_SETTING.fullmatch(name))
        self.configured = [value for value in named if len(value) >= 8]

    def hide(self, text: str) -> str:
        for secret in self.configured:
            text = text.replace(secret, HIDDEN)
        for pattern in _SECRETS:
            text = pattern.sub(rf"\1{HIDDEN}", text)
        return text

    def entry(self, record: logging.LogRecord) -> dict[str, Any]:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            # Django reports some answers only after the middleware has let go of the request.
            **getattr(getattr(record, "request", None), "log_ids", {}),
            **ids.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return {name: self.hide(value) if isinstance(value, str) else value for name, value in entry.items()}


class JsonFormatter(_Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.entry(record), default=str)


class TextFormatter(_Formatter):
    """For a terminal. A line break in a message is escaped, so that nobody's input can pass for a line of ours."""

    def format(self, record: logging.LogRecord) -> str:
        entry = self.entry(record)
        marks = "".join(f" [{entry[name]}]" for name in ("request_id", "task_id") if name in entry)
        message = entry["message"].replace("\r", "\\r").replace("\n", "\\n")
        line = f"{entry['time']} {entry['level']} {entry['logger']}: {message}{marks}"
        return f"{line}\n{entry['exception']}" if "exception" in entry else line
