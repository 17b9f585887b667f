"""Whether the cluster matches a spec, and why. What cannot be found out is a `Fault`, never "no match"."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from addons.classifiers import labels, listing, specs, versions
from addons.classifiers.lua import scripts
from core.kube.client import Client
from core.kube.kinds import Object, name_of, namespace_of

MAX_OBJECTS = 10_000
MAX_MIB = 32


@dataclass(frozen=True)
class Verdict:
    matches: bool
    reason: str


def evaluate(client: Client, spec: Object) -> Verdict:
    """`spec` is one that `specs.clean` has passed. Versions go first, so a cluster that is too old is not listed."""
    reasons = []
    for part in (_by_version, _by_resources):
        verdict = part(client, spec)
        if not verdict.matches:
            return verdict
        reasons.append(verdict.reason)
    return Verdict(True, " ".join(filter(None, reasons)) or _("This label has no conditions."))


def _by_version(client: Client, spec: Object) -> Verdict:
    if not spec.get(specs.VERSIONS):
        return Verdict(True, "")
    release = versions.release_of(client.request("GET", "/version")["gitVersion"])
    running = _("The cluster runs Kubernetes %s.") % ".".join(map(str, release))
    for constraint in spec[specs.VERSIONS]:
        if not versions.satisfies(release, **constraint):
            return Verdict(False, f"{running} {_('This needs %s.') % versions.in_words(**constraint)}")
    return Verdict(True, running)


def _by_resources(client: Client, spec: Object) -> Verdict:
    aggregated = spec.get(specs.RESOURCES, {}).get(specs.AGGREGATED)
    allowance, everything, reasons = _Allowance(), [], []
    for field, selector in specs.selectors_of(spec):
        try:
            found = listing.objects(client, selector)
            read = allowance.take(found if aggregated or selector.get("evaluate") else islice(found, 1))
            kept, reason = _survivors(field, selector, read)
        except listing.Unserved as unserved:
            kept, reason = [], str(unserved)
        if not kept and not aggregated:
            return Verdict(False, reason)
        everything += kept
        reasons.append(reason)
    if not aggregated:
        return Verdict(True, " ".join(reasons))
    [answer] = _run(specs.AGGREGATED, aggregated, "resources", [everything])
    silent = (
        _("Its script accepts what it found.") if answer.matching else _("Its script does not accept what it found.")
    )
    return Verdict(answer.matching, answer.message or silent)


def _survivors(field: str, selector: Object, read: list[Object]) -> tuple[list[Object], str]:
    """The objects that pass the selector's script, and a sentence about them."""
    what = describe(selector)
    if not read:
        return [], _("The cluster has no %s.") % what
    if not selector.get("evaluate"):
        return read, _("The cluster has at least one %s.") % what
    answers = _run(f"{field.partition('.')[2]}.evaluate", selector["evaluate"], "obj", read)
    kept = [item for item, answer in zip(read, answers, strict=True) if answer.matching]
    said = next((answer.message for answer in answers if answer.message and answer.matching == bool(kept)), "")
    counted = _("The script accepts %(kept)d of %(read)d: %(what)s.")
    return kept, said or counted % {"kept": len(kept), "read": len(read), "what": what}


def describe(selector: Object) -> str:
    """Such as "Pod named `web` in `default` with the labels `app=web`"."""
    parts = [
        (_("named `%s`"), selector.get("name")),
        (_("in `%s`"), selector.get("namespace")),
        (_("with the labels `%s`"), labels.selector_of(selector)),
    ]
    return " ".join([selector["kind"], *(words % value for words, value in parts if value)])


def _run(field: str, script: str, name: str, subjects: Sequence[Any]) -> list[scripts.Answer]:
    try:
        return scripts.run(script, name, subjects)
    except scripts.ScriptError as error:
        item = subjects[error.index]
        where = f" ({item['kind']} `{f'{namespace_of(item)}/{name_of(item)}'.lstrip('/')}`)" if name == "obj" else ""
        raise listing.Undecidable(f"`{field}`{where}: {error}") from error


class _Allowance:
    """How much one evaluation may read into memory."""

    def __init__(self) -> None:
        self.count = self.size = 0

    def take(self, items: Iterable[Object]) -> list[Object]:
        taken = []
        for item in items:
            self.count += 1
            self.size += len(json.dumps(item))
            if self.count > MAX_OBJECTS or self.size > MAX_MIB * 2**20:
                message = _(
                    "The selectors find more than %(count)d objects or %(size)d MiB. Add a namespace or labels."
                )
                raise listing.Undecidable(message % {"count": MAX_OBJECTS, "size": MAX_MIB})
            taken.append(item)
        return taken
