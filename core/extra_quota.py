"""The parts of a quota that only the latest CrownLabs CRDs have: `disk` and `otherResources`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from core import quantity
from core.errors import Refused
from core.text import printable

# What a ResourceQuota takes as a key. One that it refuses would stop the quota of every member.
_RESOURCE = re.compile(
    r"[a-z0-9]([-a-z0-9.]{0,200}[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
    r"|(requests\.)?hugepages-[0-9]+[KMG]i|((requests|limits)\.)?(cpu|memory|ephemeral-storage)|requests\.storage"
    r"|pods|services(\.nodeports|\.loadbalancers)?|secrets|configmaps|persistentvolumeclaims"
)


def clean(field: str, quota: Mapping[str, Any]) -> dict[str, Any]:
    """Just these parts of a quota in a CR, in their author's spelling."""
    others = quota.get("otherResources") or {}
    for name, amount in others.items():
        if not _RESOURCE.fullmatch(name):
            message = f"`{printable(name)}` is not a resource that a quota can limit, such as requests.nvidia.com/gpu."
            raise Refused(f"{field}.otherResources", message)
        _require_amount(f"{field}.otherResources.{name}", amount)
    if "disk" in quota:
        _require_amount(f"{field}.disk", quota["disk"])
    return {part: quota[part] for part in ("disk", "otherResources") if part in quota}


def _require_amount(field: str, amount: str | int) -> None:
    try:
        is_amount = quantity.parse(amount) >= 0
    except ValueError:
        is_amount = False
    if not is_amount:
        raise Refused(field, f"`{printable(str(amount), 60)}` is not a quantity of 0 or more.")


def limits(quotas: Iterable[Mapping[str, Any] | None]) -> dict[str, str]:
    """The sums, uncapped, under their keys in a ResourceQuota. A disk of 0 is one that was not set."""
    sums: dict[str, Fraction] = defaultdict(Fraction)
    for quota in filter(None, quotas):
        for name, amount in (quota.get("otherResources") or {}).items():
            sums[name] += quantity.parse(amount)
        if disk := quantity.parse(quota.get("disk", 0)):
            sums["requests.storage"] += disk
    return {name: quantity.spell_memory(total) for name, total in sums.items()}
