"""The lengths of the bars. Each bar stands beside its number as text, so the drawing itself says nothing new."""

import math
from dataclasses import dataclass

from django.utils.translation import gettext as _

from addons.capacity.demand import DemandRow
from addons.capacity.load import RESOURCES, Load
from addons.capacity.services import Report


def _percent(value: float, scale: float) -> str:
    """For an SVG attribute, in any locale. A little is still drawn as something."""
    return f"{max(value / scale * 100, 0.4) if value else 0:.2f}%"


@dataclass(frozen=True)
class ChartBar:
    label: str
    load: Load
    layers: list[tuple[str, str]]  # a style and a width, the longest first


def _bar(label: str, resource: str, scale: float, **layers: Load) -> ChartBar:
    drawn = [(style, _percent(load[resource], scale)) for style, load in layers.items() if load[resource]]
    return ChartBar(label, next(iter(layers.values())), drawn)


@dataclass(frozen=True)
class Panel:
    resource: str
    bars: list[ChartBar]
    line: str  # where the nodes end; empty if there are none
    percent: int | None  # of the nodes, for what is in use and booked
    overbooking: float | None  # what is promised, over what there is


def panels(report: Report) -> list[Panel]:
    demand, nodes, others = report.demand, report.supply.allocatable, report.supply.others
    used, needed = demand.used + others, demand.needed + others
    found = []
    for resource in RESOURCES:
        scale, offered = max(load[resource] for load in (nodes, needed, demand.promised)), nodes[resource]
        bars = [
            _bar(_("The nodes offer"), resource, scale, nodes=nodes),
            _bar(_("In use"), resource, scale, used=used, others=others),
            _bar(_("In use and booked"), resource, scale, booked=needed, used=used, others=others),
            _bar(_("Promised"), resource, scale, promised=demand.promised),
        ]
        if offered:
            percent = math.ceil(round(needed[resource] / offered * 100, 6))
            found.append(Panel(resource, bars, _percent(offered, scale), percent, demand.promised[resource] / offered))
        else:
            found.append(Panel(resource, bars, "", None, None))
    return found


def lines(rows: list[DemandRow], resource: str) -> list[tuple[DemandRow, list[tuple[str, str]]]]:
    """Each workspace with its three bars, the largest first."""

    def size(row: DemandRow) -> float:
        return max(load[resource] for load in (row.promised, row.used, row.booked))

    scale = max(map(size, rows), default=0)
    return [
        (row, [(style, _percent(getattr(row, style)[resource], scale)) for style in ("promised", "used", "booked")])
        for row in sorted(rows, key=lambda row: (-size(row), row.label))
    ]
