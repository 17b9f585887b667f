"""Kubernetes quantities, as exact fractions. `4.1Gi` and `4402341478400m` are one number."""

import math
import re
from fractions import Fraction
from functools import lru_cache

# The CRDs' own rule.
PATTERN = (
    r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))"
    r"(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$"
)
_BINARY = {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {unit: Fraction(1000) ** power for power, unit in enumerate([*"num", "", *"kMGTPE"], -3)}
_UNITS = _BINARY | _DECIMAL
_QUANTITY = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?")


@lru_cache(4096, typed=True)
def parse(text: str | int) -> Fraction:
    match = _QUANTITY.fullmatch(str(text)) if len(str(text)) <= 40 else None
    if not match:
        raise ValueError(f"not a quantity: {text!r}")
    number, unit, exponent = match.groups()
    return Fraction(number) * _UNITS[unit or ""] * Fraction(10) ** int(exponent or 0)


def same(one: str | int, other: str | int) -> bool:
    """Equal as the API server keeps them: it rounds resource lists up to thousandths."""
    try:
        return one == other or math.ceil(parse(one) * 1000) == math.ceil(parse(other) * 1000)
    except ValueError:
        return False


@lru_cache(1024)
def _spell(value: Fraction, units: tuple[str, ...]) -> str:
    """The shortest exact spelling in one of `units`: whole if possible, else with up to three decimals."""
    if value == 0:
        return "0"
    for scale in (1, 1000):
        for unit in units:
            scaled = value / _UNITS[unit] * scale
            if scaled.denominator == 1 and (unit or value.denominator == 1):
                whole, part = divmod(scaled.numerator, scale)
                return f"{whole}.{part:03d}".rstrip("0").rstrip(".") + unit
    return f"{math.ceil(value * 1000)}m"


def spell_cpu(cores: Fraction) -> str:
    return _spell(cores, ("", "m"))


def spell_memory(size: Fraction) -> str:
    return _spell(size, ("Ti", "T", "Gi", "G", "Mi", "M", "Ki", "k", ""))


@lru_cache(4096)
def percent(used: str | int, limit: str | int) -> int:
    """How much of a limit is used. Anything counts as all of a zero limit."""
    part, whole = parse(used), parse(limit)
    return round(part / whole * 100) if whole else (100 if part else 0)


def suggest(text: str) -> str | None:
    """What a mistyped quantity such as `20gi`, `20 GB` or `1,5` was probably meant to be."""
    match = re.fullmatch(r"([0-9]{1,15}(?:[.,][0-9]{1,2})?) *(?:([kmgtp])(i)?b?|cores?|cpus?)?", text.lower())
    if not match:
        return None
    number, letter, binary = match.groups()
    unit = f"{letter.upper()}i" if binary else "k" if letter == "k" else (letter or "").upper()
    return number.replace(",", ".") + unit
