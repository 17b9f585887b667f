"""The labels that workspaces require, and whether the cluster has them. Reads only the database."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from addons import hooks
from addons.classifiers import catalogue, labels
from addons.classifiers.models import Classifier, Requirement
from addons.classifiers.services import label_owners
from core.actor import Actor
from core.audit.models import record
from core.errors import NotFound, Refused
from core.prepared import Argument, prepared
from core.sync import edits
from core.transactions import writing
from tenants.enrolment import access
from workspaces.models import Workspace

MAX_REQUIRED = 20


@dataclass(frozen=True)
class LabelStatus:
    """Whether the cluster has a label, and why, in words for a teacher."""

    key: str
    value: str
    met: bool
    reason: str

    @property
    def label(self) -> str:
        return f"{self.key}={self.value}"

    @property
    def title(self) -> str:
        return catalogue.title_of(self.key, self.value)


class Capabilities:
    """The cluster's labels and the classifiers that give them, read once."""

    def __init__(self) -> None:
        self.held = label_owners.owners()
        self.givers = [(row, row.labels) for row in Classifier.objects.order_by("name") if not row.leaving]

    def known(self) -> list[LabelStatus]:
        """Every label that the cluster has, or that a classifier could give it."""
        offered = {label for _row, given in self.givers for label in given.items()}
        return self.statuses(offered | {(key, claim.value) for key, claim in self.held.items()})

    def statuses(self, wanted: Iterable[tuple[str, str]]) -> list[LabelStatus]:
        return [self.status(key, value) for key, value in sorted(set(wanted))]

    def status(self, key: str, value: str) -> LabelStatus:
        claim = self.held.get(key)
        if claim and claim.value == value:
            return LabelStatus(key, value, True, claim.classifier.reason)
        reasons = [
            _why_not(row) for row, given in self.givers if given.get(key) == value and not (claim and row.matches)
        ]
        if claim:
            reasons.append(_("The cluster has `%s` instead.") % claim)
        nobody = _("No classifier gives this label. Ask an admin to add one.")
        return LabelStatus(key, value, False, " ".join(dict.fromkeys(reasons)) or nobody)


def _why_not(row: Classifier) -> str:
    if row.failure or (row.last_error and row.matches is None):
        return _("This could not be checked. An admin can see why at the classifier `%s`.") % row.name
    return row.reason if row.matches is False else _("This is being checked.")


def known(actor: Actor) -> list[LabelStatus]:
    if not actor.sees_all and not access.managed_workspaces(actor).exists():
        raise NotFound(_("Only managers and admins see the cluster's labels."))
    return Capabilities().known()


def required_by(workspace: Workspace) -> dict[str, str]:
    return dict(_labels(workspace.pk))


@prepared
def _labels(workspace: Argument) -> QuerySet[Requirement, tuple[str, str]]:
    return Requirement.objects.filter(workspace=workspace).order_by("key").values_list("key", "value")


def in_force() -> QuerySet[Requirement]:
    """Those of workspaces that are neither archived nor deleted."""
    active = Requirement.objects.filter(workspace__deleted_at=None, workspace__archived_at=None)
    return active.select_related("workspace").order_by("workspace__name", "key")


def statuses_of(workspace: Workspace, further: Mapping[str, str] = {}) -> list[LabelStatus]:
    wanted = [*required_by(workspace).items(), *further.items()]
    return Capabilities().statuses(wanted) if wanted else []


def unmet(workspace: Workspace, further: Mapping[str, str]) -> list[hooks.Unmet]:
    return [hooks.Unmet(one.label, one.reason) for one in statuses_of(workspace, further) if not one.met]


def losses(row: Classifier) -> list[str]:
    """What deleting a classifier would take from the cluster and from workspaces."""
    lost = []
    for key, claim in label_owners.owners().items():
        if claim.classifier_id != row.pk:
            continue
        successor = label_owners.next_in_line(claim)
        if successor:
            words = {"next": successor.classifier, "label": successor}
            lost.append(_("`%(next)s` takes over with `%(label)s`.") % words)
        else:
            lost.append(_("The cluster loses `%s`.") % claim)
        if not successor or successor.value != claim.value:
            message = _("%(workspace)s requires `%(label)s`, and will lack it.")
            needing = in_force().filter(key=key, value=claim.value)
            lost += [message % {"workspace": one.workspace.pretty_name, "label": one} for one in needing]
    return lost


@writing()
def require(*, actor: Actor, workspace: Workspace, wanted: Iterable[tuple[object, object]]) -> None:
    """Make these keys and values all that a workspace requires. No classifier need give them yet."""
    access.require_manager(actor, workspace.name)
    edits.refresh(workspace)
    after: dict[str, str] = {}
    for raw_key, raw_value in wanted:
        key, value = labels.clean_key("labels", raw_key), labels.clean_value("labels", raw_value)
        if after.setdefault(key, value) != value:
            raise Refused("labels", _("`%s` can have only one value, so two could never both be met.") % key)
        if len(after) > MAX_REQUIRED:
            raise Refused("labels", _("A workspace can require up to %d labels.") % MAX_REQUIRED)
    before = required_by(workspace)
    if before == after:
        return
    Requirement.objects.filter(workspace=workspace).delete()
    Requirement.objects.bulk_create(Requirement(workspace=workspace, key=key, value=after[key]) for key in after)
    change = {"before": {"requiredLabels": before}, "after": {"requiredLabels": after}}
    record(actor, "update", workspace.kind, workspace.name, workspace=workspace.name, **change)
    hooks.requirements_changed.send(Requirement)
