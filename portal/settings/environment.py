"""Reading the environment. A value of the wrong kind is refused by name, and an empty number or switch is unset."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

_SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_WANTED = {bool: "`true` or `false`", int: "a whole number", float: "a number", dict: "`key=value,key=value`"}


class Environment(environ.Env):
    def get_value(self, var: str, cast: Any = None, default: Any = environ.Env.NOTSET, **more: Any) -> Any:
        text = self.ENVIRON.get(var, "").strip()
        if cast in (bool, int, float) and not text:
            return default
        try:
            if cast is bool:
                return _SWITCH[text.lower()]
            if cast is float:
                return _finite(float(text))
            return super().get_value(var, cast=cast, default=default, **more)
        except (KeyError, ValueError):
            wanted = "whole numbers, separated by commas" if cast == [int] else _WANTED[cast]
            raise ImproperlyConfigured(f"{var} is `{text}`. Give {wanted}.") from None

    def verbatim(self, var: str) -> str:
        """The other readers take a value that begins with `$` for the name of another variable."""
        return self.ENVIRON.get(var, "")

    def db(self, var: str, **more: Any) -> dict[str, Any]:
        with parsing_url(var):
            return self.db_url(var, **more)

    def email(self, var: str, **more: Any) -> dict[str, Any]:
        with parsing_url(var):
            return self.email_url(var, **more)


@contextmanager
def parsing_url(var: str) -> Iterator[None]:
    """Python's own complaint quotes what it took for the port, and that is often the start of the password."""
    try:
        yield
    except ValueError:
        raise ImproperlyConfigured(
            f"{var} is not a valid address. Check what follows the host, and percent-encode the password: `/` is `%2F`."
        ) from None


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError(number)
    return number
