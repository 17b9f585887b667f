"""ClusterCapacityProviders (Amazon ECS): its fields and rules, two presets, and how tasks split. Pure."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from addons.capacity.crossplane.managed import COMMON, REFERENCE, SELECTOR, Managed, Type
from addons.capacity.crossplane.shapes import at
from core.errors import Refused
from core.kube.kinds import Kind, Object
from core.text import printable

PROVIDERS, STRATEGY = "capacityProviders", "defaultCapacityProviderStrategy"
ON_DEMAND, SPOT = FARGATE = ("FARGATE", "FARGATE_SPOT")
PRESETS = {"exam": ON_DEMAND, "practice": SPOT}
MAX_STRATEGY = 20

_INITIAL = {
    "clusterName": str,
    "clusterNameRef": REFERENCE,
    "clusterNameSelector": SELECTOR,
    PROVIDERS: [str],
    STRATEGY: [{"capacityProvider": str, "base": range(100_001), "weight": range(1001)}],
}


class Share(NamedTuple):
    """One item of a strategy."""

    provider: str
    base: int
    weight: int


def strategy_of(parameters: Object) -> list[Share]:
    return [
        Share(item.get("capacityProvider", ""), int(item.get("base", 0)), int(item.get("weight", 0)))
        for item in parameters.get(STRATEGY) or []
    ]


def preset(name: str, attached: list[str]) -> Object:
    """A patch of `forProvider`. It detaches nothing, because a provider with running tasks cannot be detached."""
    return {
        PROVIDERS: list(dict.fromkeys([*attached, *FARGATE])),
        STRATEGY: [{"capacityProvider": PRESETS[name], "base": 0, "weight": 1}],
    }


def preset_of(parameters: Object) -> str:
    providers = [share.provider for share in strategy_of(parameters)]
    return next((name for name, provider in PRESETS.items() if providers == [provider]), "")


def split(strategy: list[Share], tasks: int) -> list[int]:
    """The base first, the rest by weight. ECS documents no rounding; here the largest remainders get the odd tasks."""
    if len(strategy) == 1:
        return [tasks]
    counts = []
    for share in strategy:
        counts.append(min(max(share.base, 0), tasks))
        tasks -= counts[-1]
    if weights := sum(max(share.weight, 0) for share in strategy):
        parts = [divmod(tasks * max(share.weight, 0), weights) for share in strategy]
        odd = tasks - sum(whole for whole, _rest in parts)
        lucky = sorted(range(len(parts)), key=lambda index: -parts[index][1])[:odd]
        counts = [count + parts[index][0] + (index in lucky) for index, count in enumerate(counts)]
    return counts


def _refuse(path: str, message: str) -> Refused:
    return Refused(f"spec.forProvider.{path}", message)


def _rules(managed: Managed) -> Iterator[Refused]:
    wanted = managed.wanted
    if not CAPACITY_PROVIDERS.names_parent(managed) and (managed.writes or not managed.external_name):
        yield _refuse("clusterName", _("Name the ECS cluster, or give `clusterNameRef` or `clusterNameSelector`."))
    name = wanted.get("clusterName")
    if name and managed.external_name not in ("", name):
        yield Refused("externalName", _("This must be the cluster's name, `%s`.") % printable(name))
    if "region" in wanted and not re.fullmatch(r"[a-z]+(-[a-z]+)+-[0-9]+", wanted["region"]):
        yield _refuse("region", _("`%s` is not a region such as `eu-south-1`.") % printable(wanted["region"], 80))
    for part in ("forProvider", "initProvider"):
        yield from _provider_problems(f"spec.{part}.{PROVIDERS}", at(managed.spec, f"{part}.{PROVIDERS}") or [])
    yield from _strategy_problems(strategy_of(wanted), wanted.get(PROVIDERS, []))


def _provider_problems(path: str, providers: list[str]) -> Iterator[Refused]:
    for name in dict.fromkeys(providers):
        if providers.count(name) > 1:
            yield Refused(path, _("`%s` is listed twice.") % printable(name))
        if name not in FARGATE and not re.fullmatch(r"(?ai)(?!aws|ecs|fargate)[\w-]{1,255}", name):
            message = _(
                "`%s` is not `FARGATE`, `FARGATE_SPOT` or a name of your own: up to 255 letters, digits, `_` and `-`, "
                "not starting with aws, ecs or fargate."
            )
            yield Refused(path, message % printable(name, 80))


def _strategy_problems(strategy: list[Share], attached: list[str]) -> Iterator[Refused]:
    providers = [share.provider for share in strategy]
    for index, name in enumerate(providers):
        path = f"{STRATEGY}[{index}].capacityProvider"
        if not name:
            yield _refuse(path, _("This is required."))
        elif name not in attached:
            yield _refuse(path, _("`%s` is not among the cluster's capacity providers.") % printable(name))
        elif name in providers[:index]:
            yield _refuse(path, _("`%s` is listed twice.") % printable(name))
    if len(strategy) > MAX_STRATEGY:
        yield _refuse(STRATEGY, _("A strategy has at most %d items.") % MAX_STRATEGY)
    if sum(share.base > 0 for share in strategy) > 1:
        yield _refuse(STRATEGY, _("Only one provider can have a base."))
    if len(strategy) > 1 and not any(share.weight for share in strategy):
        yield _refuse(STRATEGY, _("Give at least one provider a weight above 0, or no task can start."))
    if len({name in FARGATE for name in providers if name}) > 1:
        yield _refuse(STRATEGY, _("One strategy cannot mix Fargate with Auto Scaling providers."))


def _differences(managed: Managed) -> list[str]:
    """Each write replaces both lists, so one that we leave out must be empty, unless `initProvider` sets it."""
    written, observed = managed.written, managed.observed
    same = {
        "clusterName": written.get("clusterName") in (None, observed.get("clusterName")),
        "region": observed.get("region") in (None, written.get("region")),  # older providers do not report it
        PROVIDERS: set(written.get(PROVIDERS, [])) == set(observed.get(PROVIDERS) or []),
        STRATEGY: sorted(strategy_of(written)) == sorted(strategy_of(observed)),
    }
    return [name for name, equal in same.items() if not equal and (name in written or name not in managed.wanted)]


def _target(managed: Managed) -> tuple[Any, ...]:
    wanted = managed.wanted
    cluster = wanted.get("clusterName") or at(wanted, "clusterNameRef.name") or wanted.get("clusterNameSelector")
    return managed.account, wanted.get("region"), cluster


CAPACITY_PROVIDERS = Type(
    kind=Kind("ClusterCapacityProviders", "ecs.aws.upbound.io/v1beta1", "clustercapacityproviders"),
    shape={"forProvider*": {"region*": str, **_INITIAL}, "initProvider": _INITIAL, **COMMON},
    parent="clusterName",
    immutable={"clusterName": None, "region": None},
    rules=_rules,
    differences=_differences,
    target=_target,
)
