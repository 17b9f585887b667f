"""Reading the environment. A value of the wrong kind is refused by name, and an empty number or switch is unset."""

import math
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


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError(number)
    return number
