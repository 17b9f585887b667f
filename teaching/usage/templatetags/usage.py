from django import template
from django.utils.formats import number_format

register = template.Library()


@register.filter
def hours(value: float) -> str:
    """With fewer decimals the larger it is. A little is never shown as nothing."""
    if 0 < value < 0.005:
        return f"< {number_format(0.01, 2)}"
    digits = 0 if value >= 100 or value == int(value) else 1 if value >= 1 else 2
    return number_format(f"{value:.{digits}f}", digits, force_grouping=True)
