"""Whether the cluster matches a spec, and why. What cannot be found out is a `Fault`, never "no match"."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from addons.classifiers import labels, specs, versions
from addons.classifiers.lua import scripts
from core.errors import Fault
from core.kube import metadata
from core.kube.client import Client
from core.kube.kinds import Kind, Object, key_of
from core.kube.rest import KubeError

MAX_OBJECTS = 10_000
MAX_MIB = 32


@dataclass(frozen=True)
class MatchResult:
    matches: bool
    reason: str


def evaluate(client: Client, spec: Object) -> MatchResult:
    """`spec` is one that `specs.clean` has passed. Versions go first, so a cluster that is too old is not listed."""
    reasons = []
    for part in (_by_version, _by_resources):
        verdict = part(client, spec)
        if not verdict.matches:
            return verdict
        reasons.append(verdict.reason)
    return MatchResult(True, " ".join(filter(None, reasons)) or _("This label has no conditions."))


def _by_version(client: Client, spec: Object) -> MatchResult:
    if not spec.get(specs.VERSIONS):
        return MatchResult(True, "")
    release = versions.release_of(client.request("GET", "/version")["gitVersion"])
    running = _("The cluster runs Kubernetes %s.") % ".".join(map(str, release))
    for constraint in spec[specs.VERSIONS]:
        if not versions.satisfies(release, **constraint):
            needed = _("This needs %s.") % versions.in_words(**constraint)
            return MatchResult(False, f"{running} {needed}")
    return MatchResult(True, running)


def _by_resources(client: Client, spec: Object) -> MatchResult:
    aggregated = spec.get(specs.RESOURCES, {}).get(specs.AGGREGATED)
    allowance, everything, reasons = _Allowance(), [], []
    for field, selector in specs.selectors_of(spec):
        try:
            found = objects(client, selector)
            read = allowance.take(found if aggregated or selector.get("evaluate") else islice(found, 1))
            kept, reason = _survivors(field, selector, read)
        except Unserved as unserved:
            kept, reason = [], str(unserved)
        if not kept and not aggregated:
            return MatchResult(False, reason)
        everything += kept
        reasons.append(reason)
    if not aggregated:
        return MatchResult(True, " ".join(reasons))
    [answer] = _run(specs.AGGREGATED, aggregated, "resources", [everything])
    silent = (
        _("Its script accepts what it found.") if answer.matching else _("Its script does not accept what it found.")
    )
    return MatchResult(answer.matching, answer.message or silent)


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
        where = f" ({item['kind']} `{key_of(item)}`)" if name == "obj" else ""
        raise Undecidable(f"`{field}`{where}: {error}") from error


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
                raise Undecidable(message % {"count": MAX_OBJECTS, "size": MAX_MIB})
            taken.append(item)
        return taken


class Unserved(Exception):
    """The cluster has no such kind, which is an answer and no fault: KubeVirt may simply not be installed."""


class Undecidable(Fault):
    """The cluster answers, but there is no verdict until someone mends the classifier or grants a right."""

    def __init__(self, message: str) -> None:
        super().__init__(message, lasting=True)


def api_version_of(selector: Object) -> str:
    return f"{selector['group']}/{selector['version']}".lstrip("/")


def objects(client: Client, selector: Object) -> Iterator[Object]:
    kind, namespace = _discover(client, selector), selector.get("namespace", "")
    name = re.sub(r"[\\,=]", r"\\\g<0>", selector.get("name", ""))
    query = {"labelSelector": labels.selector_of(selector), "fieldSelector": name and f"metadata.name={name}"}
    try:
        for page in client.pages(kind, namespace, **query):
            client.before_write()  # renews the lease of a long reconcile
            # The items of a built-in kind's list do not say what they are, and an aggregated script must know.
            yield from ({"apiVersion": kind.api_version, "kind": kind.name, **item} for item in page["items"] or [])
    except KubeError as error:
        if error.status == 403:
            raise Undecidable(_how_to_grant(f"{kind.plural}.{selector['group']}".rstrip("."), namespace)) from error
        raise


def _discover(client: Client, selector: Object) -> Kind:
    name, api_version = selector["kind"], api_version_of(selector)
    try:
        listed = client.request("GET", f"/{'apis' if selector['group'] else 'api'}/{api_version}")["resources"]
    except KubeError as error:
        if error.status != 404:
            raise
        listed = []
    served = {entry["kind"]: entry for entry in listed if "/" not in entry["name"]}
    if name not in served:
        message = _("The cluster has no kind `%(kind)s` in `%(api)s`.") % {"kind": name, "api": api_version}
        close = difflib.get_close_matches(name, served, 1, cutoff=0.65)
        raise Unserved(f"{message} " + _("Did you mean `%s`?") % close[0] if close else message)
    if "list" not in served[name]["verbs"]:
        raise Undecidable(_("Objects of the kind `%s` cannot be listed.") % name)
    if selector.get("namespace") and not served[name]["namespaced"]:
        raise Undecidable(_("A `%s` is in no namespace. Take `namespace` out of its selector.") % name)
    return Kind(name, api_version, served[name]["name"])


def _how_to_grant(resource: str, namespace: str) -> str:
    """The narrowest grant that will do: one verb on one resource, in one namespace if the selector names one."""
    role, scope = ("role", f" --namespace={namespace}") if namespace else ("clusterrole", "")
    name, account = f"{metadata.MANAGER}-list-{resource}", f"{settings.PORTAL_NAMESPACE}:{metadata.MANAGER}"
    command = (
        f"kubectl create {role} {name} --verb=list --resource={resource}{scope} && "
        f"kubectl create {role}binding {name} --{role}={name} --serviceaccount={account}{scope}"
    )
    message = _("The portal's account may not list `%(resource)s`. A cluster admin can allow it with: `%(command)s`")
    return message % {"resource": resource, "command": command}
