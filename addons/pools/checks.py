"""System checks of the add-on's settings."""

import ipaddress
from typing import Any

from django.conf import settings
from django.core.checks import Error

from addons.pools.specs import MAX_SESSION_MINUTES
from core.errors import Refused
from core.quota import clean_quota

EXPOSURES = ("NodePort", "LoadBalancer", "ClusterIP")


def check(**_: Any) -> list[Error]:
    problems = []
    if settings.PORTAL_POOL_EXPOSURE not in EXPOSURES:
        problems.append(f"PORTAL_POOL_EXPOSURE must be one of {', '.join(EXPOSURES)}.")
    if not 1 <= settings.PORTAL_POOL_SESSION_MINUTES <= MAX_SESSION_MINUTES:
        problems.append(f"PORTAL_POOL_SESSION_MINUTES must be from 1 to {MAX_SESSION_MINUTES}.")
    budget = settings.PORTAL_POOL_BUDGET
    try:
        clean_quota({**budget, "instances": int(budget["instances"])}, min_instances=0)
    except (Refused, ValueError) as error:
        problems.append(f"PORTAL_POOL_BUDGET is wrong: {error}")
    if len(budget) > 3:
        problems.append("PORTAL_POOL_BUDGET takes only cpu, memory and instances.")
    for source in settings.PORTAL_POOL_SOURCES:
        try:
            ipaddress.ip_network(source if "/" in source else "")
        except ValueError:
            problems.append(f"PORTAL_POOL_SOURCES names `{source}`, which is not a network such as 10.0.0.0/8.")
    return [Error(problem, id="pools.E001") for problem in problems]
