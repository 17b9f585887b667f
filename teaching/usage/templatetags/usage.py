"""A page has hundreds of numbers, and Django's own formatting of them would take a third of its time."""

from collections.abc import Iterable

from django import template
from django.utils.formats import get_format
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


def _marks() -> dict[int, str]:
    return {ord(","): get_format("THOUSAND_SEPARATOR"), ord("."): get_format("DECIMAL_SEPARATOR")}


def _in_english(value: float) -> str:
    """With fewer decimals the larger it is. A little is never shown as nothing."""
    digits = 0 if value >= 100 or value == int(value) else 1 if value >= 1 else 2
    return "< 0.01" if 0 < value < 0.005 else f"{value:,.{digits}f}"


@register.filter
def hours(value: float) -> str:
    return _in_english(value).translate(_marks())


@register.filter
def hour_cells(values: Iterable[float]) -> SafeString:
    cells = escape("|".join(map(_in_english, values)).translate(_marks()))
    return mark_safe(f"<td>{cells.replace('|', '</td><td>')}</td>")
