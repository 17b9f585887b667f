"""Where a chart's bars and labels go. Places are percentages as text, which no language gives a decimal comma."""

import math
from datetime import date
from typing import Any

from teaching.usage.reports import UsageRow

LABELS = 4  # below the bars, so many as fit on a phone


def _percent(share: float) -> str:
    return f"{share * 100:.2f}%"


def by_week(weeks: list[UsageRow], resource: str) -> dict[str, Any]:
    """A gap is a band over its week's bar, as wide as its share of that week, and never too thin to be seen."""
    highest = max(week.amounts.get(resource, 0) for week in weeks)
    step = 10 ** math.floor(math.log10(highest)) if highest else 1
    top = next(step * times for times in (1, 2, 3, 4, 6, 8, 10) if step * times >= highest)
    slot, every = 1 / len(weeks), math.ceil(len(weeks) / LABELS)
    bar, bars = min(slot * 0.7, 0.12), []
    for number, week in enumerate(weeks):
        value, middle = week.amounts.get(resource, 0), slot * (number + 0.5)
        height = max(value / top, 0.01) if value else 0
        band = max(slot * week.gap_hours / week.hours, min(slot, 0.006)) if week.gap_hours else 0
        places = {"x": middle - bar / 2, "width": bar, "y": 1 - height, "height": height, "middle": middle}
        places |= {"gap_x": middle - band / 2, "gap_width": band}
        facts = {"week": week, "monday": date.fromisoformat(week.name), "value": value}
        bars.append(
            {name: _percent(share) for name, share in places.items()}
            | facts
            | {"is_labelled": number % every == every // 2}
        )
    return {"bars": bars, "top": top, "half": top / 2}
