"""What every Crossplane managed resource has in common: policies, references, pausing and conditions. Pure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from django.utils.translation import gettext as _

from addons.capacity.crossplane import shapes
from addons.capacity.crossplane.shapes import MAP, at
from core.errors import Refused
from core.kube import metadata
from core.kube.kinds import Kind, Object, annotations_of
from core.text import time_or_none

PAUSED = "crossplane.io/paused"
EXTERNAL_NAME = "crossplane.io/external-name"
CREATE = "crossplane.io/external-create-"  # followed by pending, succeeded or failed
WORKSPACE = metadata.OURS + "for-workspace"

OBSERVE, CREATES, UPDATE, DELETE, LATE = ACTIONS = ("Observe", "Create", "Update", "Delete", "LateInitialize")
# The combinations that Crossplane supports. The CRD accepts any.
POLICIES = [
    ["*"],
    [],
    *([OBSERVE, CREATES, *more] for count in range(4) for more in combinations((UPDATE, DELETE, LATE), count)),
    *([OBSERVE, *more] for more in ([], [DELETE], [UPDATE], [LATE], [UPDATE, LATE])),
]

_POLICY = {"resolution": ("Required", "Optional"), "resolve": ("Always", "IfNotPresent")}
REFERENCE = {"name*": str, "policy": _POLICY}
SELECTOR = {"matchLabels": MAP, "matchControllerRef": bool, "policy": _POLICY}
COMMON = {
    "managementPolicies": [("*", *ACTIONS)],
    "deletionPolicy": ("Delete", "Orphan"),
    "providerConfigRef": REFERENCE,
    "writeConnectionSecretToRef": {"name*": str, "namespace*": str},
}


@dataclass(frozen=True)
class Managed:
    """One object, read as its provider reads it."""

    item: Object

    @property
    def spec(self) -> Object:
        return self.item.get("spec") or {}

    @property
    def written(self) -> Object:
        """What the provider keeps true."""
        return self.spec.get("forProvider") or {}

    @property
    def wanted(self) -> Object:
        """What the provider would create."""
        return shapes.filled(self.written, self.spec.get("initProvider"))

    @property
    def observed(self) -> Object:
        return at(self.item, "status.atProvider") or {}

    @property
    def current(self) -> Object:
        """What is, or is about to be, in the cloud. Once it exists, `initProvider` no longer counts."""
        if not self.observed:
            return self.wanted
        return self.observed | self.written if self.may(UPDATE) else self.observed

    @property
    def policies(self) -> list[str]:
        return self.spec.get("managementPolicies", ["*"])

    def may(self, action: str) -> bool:
        return "*" in self.policies or action in self.policies

    @property
    def writes(self) -> bool:
        return self.may(CREATES) or self.may(UPDATE)

    @property
    def only_observes(self) -> bool:
        return self.may(OBSERVE) and not self.writes

    @property
    def pause_marked(self) -> bool:
        return annotations_of(self.item).get(PAUSED) == "true"

    @property
    def paused(self) -> bool:
        return self.pause_marked or not self.policies

    @property
    def deletes_cloud_resource(self) -> bool:
        """Whether deleting the object would. An explicit `Delete` policy wins even over `Orphan`."""
        if set(self.policies) == {"*"}:
            return self.spec.get("deletionPolicy", "Delete") == "Delete"
        return DELETE in self.policies

    @property
    def external_name(self) -> str:
        return annotations_of(self.item).get(EXTERNAL_NAME, "")

    @property
    def workspace(self) -> str:
        return annotations_of(self.item).get(WORKSPACE, "")

    @property
    def account(self) -> str:
        return at(self.spec, "providerConfigRef.name") or "default"

    @property
    def conditions(self) -> dict[str, Object]:
        return {condition["type"]: condition for condition in at(self.item, "status.conditions") or []}

    @property
    def creation(self) -> str:
        """The provider's last word on creating it: pending, succeeded, failed, or nothing."""
        notes = annotations_of(self.item)
        times = {word: time_or_none(notes.get(CREATE + word)) for word in ("succeeded", "failed", "pending")}
        known = {word: time for word, time in times.items() if time}
        return max(known, key=known.__getitem__, default="")

    @property
    def may_exist(self) -> bool:
        """Whether the cloud may hold something under this spec. A provider can create before it reports."""
        if self.observed.get("id"):
            return True
        failed = self.creation == "failed" or at(self.conditions, "LastAsyncOperation.reason") == "AsyncCreateFailure"
        return bool(self.item["metadata"].get("uid")) and self.may(CREATES) and not failed


@dataclass(frozen=True)
class Type:
    """What sets one of the types apart. Paths start inside `forProvider`."""

    kind: Kind
    shape: dict[str, Any]
    parent: str  # the field that a reference or a selector can fill
    immutable: dict[str, Any]  # each with the value that the cloud gives it by default
    rules: Callable[[Managed], Iterator[Refused]]
    differences: Callable[[Managed], list[str]]  # where `atProvider` is not what we wrote
    target: Callable[[Managed], tuple[Any, ...]]  # equal for two objects that write to one cloud resource

    def names_parent(self, managed: Managed) -> bool:
        return any(self.parent + way in managed.wanted for way in ("", "Ref", "Selector"))

    def problems(self, managed: Managed) -> list[Refused]:
        """For a spec whose fields have the CRD's types: `shapes.misfits` comes first for any other."""
        return [
            *shapes.misfits(self.shape, managed.spec, "spec"),
            *_policy_problems(managed.policies),
            *self.rules(managed),
        ]

    def forbidden_changes(self, before: Managed, after: Managed) -> Iterator[Refused]:
        """The provider never replaces a resource, so it would fail on these. Going back to the truth is allowed."""
        if not before.may_exist:
            return
        links = dict.fromkeys((f"{self.parent}Ref.name", f"{self.parent}Selector.matchLabels"))
        for path, default in (self.immutable | links).items():
            old, new, real = (at(side, path) or None for side in (before.wanted, after.wanted, before.observed))
            if new != old and (new or default) != (real or old or default):
                message = _("This cannot change once the cloud resource may exist. Make a new one instead.")
                yield Refused(f"spec.forProvider.{path}", message)
        if before.account != after.account and before.observed.get("id"):
            message = _("Other credentials may lead to another account, so the portal does not change them.")
            yield Refused("spec.providerConfigRef.name", message)
        if before.external_name != after.external_name:
            yield Refused("externalName", _("Changing this would abandon the cloud resource that it names."))


def _policy_problems(policies: list[str]) -> Iterator[Refused]:
    if any(set(policies) == set(supported) for supported in POLICIES):
        return
    yield Refused(
        "spec.managementPolicies",
        _(
            "Crossplane does not support this combination. Use `*` alone, or `Observe` with others; "
            "without `Create`, `Delete` goes only with `Observe`."
        ),
    )
