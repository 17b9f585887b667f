"""Kubernetes version constraints, compared as Sveltos compares them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.errors import Fault, Refused

Release = tuple[int, ...]

_NUMBER = "[0-9]{1,9}"
_WORDS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_FULL = re.compile(rf"v?({_NUMBER}\.{_NUMBER}\.{_NUMBER})(-{_WORDS})?(?:\+{_WORDS})?")
_SHORT = re.compile(rf"v?({_NUMBER}(?:\.{_NUMBER})?)(?:\.[xX*]){{0,2}}")


@dataclass(frozen=True)
class Comparison:
    holds: Callable[[int], bool]  # given the sign of the cluster's version against the constraint's
    words: object


COMPARISONS = {
    "Equal": Comparison(lambda sign: sign == 0, gettext_lazy("Kubernetes %s")),
    "NotEqual": Comparison(lambda sign: sign != 0, gettext_lazy("a Kubernetes other than %s")),
    "GreaterThan": Comparison(lambda sign: sign > 0, gettext_lazy("a Kubernetes newer than %s")),
    "LessThan": Comparison(lambda sign: sign < 0, gettext_lazy("a Kubernetes older than %s")),
    "GreaterThanOrEqualTo": Comparison(lambda sign: sign >= 0, gettext_lazy("Kubernetes %s or newer")),
    "LessThanOrEqualTo": Comparison(lambda sign: sign <= 0, gettext_lazy("Kubernetes %s or older")),
}


def _numbers(text: str) -> Release:
    return tuple(map(int, text.split(".")))


def release_of(git_version: str) -> Release:
    """A cluster's version without what its vendor adds: `v1.29.4-gke.1000` is 1.29.4."""
    if not (found := re.match(rf"v?({_NUMBER}\.{_NUMBER}\.{_NUMBER})", git_version)):
        raise Fault(_("The cluster gives its version as `%s`, which has no three numbers.") % git_version, lasting=True)
    return _numbers(found[1])


def parse(field: str, version: str) -> tuple[Release, bool]:
    """The numbers that a constraint names, and whether it names a pre-release of them."""
    if found := _FULL.fullmatch(version):
        return _numbers(found[1]), bool(found[2])
    if version.count(".") <= 2 and (found := _SHORT.fullmatch(version)):
        return _numbers(found[1]), False
    raise Refused(field, _("`%s` is not a version such as `1.30`, `1.30.x` or `v1.30.2`.") % version)


def satisfies(release: Release, comparison: str, version: str) -> bool:
    """A short form stands for all its patches, so only as many numbers are compared as it has."""
    wanted, is_prerelease = parse("version", version)
    ours = release[: len(wanted)]
    return COMPARISONS[comparison].holds((ours > wanted) - (ours < wanted) or int(is_prerelease))


def in_words(comparison: str, version: str) -> str:
    return str(COMPARISONS[comparison].words) % version.removeprefix("v")
