"""Loads in one unit for each resource, so that the numbers on a page can be compared."""

from django import template
from django.utils.formats import number_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from addons.capacity.load import RESOURCES, Load
from core.quota import is_size
from tenants.views import usage_bars

register = template.Library()

LABELS = {"cpu": gettext_lazy("CPU"), "memory": gettext_lazy("Memory"), "pods": gettext_lazy("Pods")}
_UNITS = {"cpu": 1000, "memory": 2**30, "pods": 1}


@register.filter
def amount(load: Load, resource: str) -> str:
    value = load[resource] / _UNITS[resource]
    digits = 0 if value >= 100 or resource == "pods" else 1 if value >= 10 else 2 if value >= 0.1 else 3
    value = round(value, digits)
    number, count = number_format(int(value) if value == int(value) else value, force_grouping=True), 1 + (value != 1)
    if resource == "memory":
        return _("%s GiB") % number
    return (
        ngettext("%s core", "%s cores", count) if resource == "cpu" else ngettext("%s pod", "%s pods", count)
    ) % number


@register.filter
def amounts(load: Load) -> str:
    return ", ".join(amount(load, resource) for resource in RESOURCES)


@register.filter
def resource_label(resource: str) -> str:
    return str(LABELS.get(resource) or usage_bars.label(resource))


@register.filter
def other_amount(value: int, resource: str) -> str:
    """Of a resource that is no part of a `Load`."""
    return amount(Load(memory=value), "memory") if is_size(resource) else number_format(value, force_grouping=True)
