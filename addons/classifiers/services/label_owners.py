"""Which classifier owns which of the cluster's labels. Only reconciles change that."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from django.utils import timezone

from addons import hooks
from addons.classifiers.models import Claim, Classifier
from core.actor import SYSTEM
from core.audit.models import record
from core.sync import queue

_BEFORE_ALL_OTHERS = datetime(1970, 1, 1, tzinfo=UTC)


def owners() -> dict[str, Claim]:
    """The cluster's labels: for each key, the claim that holds it."""
    oldest: dict[str, Claim] = {}
    for claim in Claim.objects.select_related("classifier").order_by("key", "since", "pk"):
        oldest.setdefault(claim.key, claim)
    return oldest


def next_in_line(owner: Claim) -> Claim | None:
    return Claim.objects.filter(key=owner.key).exclude(pk=owner.pk).order_by("since", "pk").first()


def split(row: Classifier, held: Mapping[str, Claim]) -> tuple[list[str], dict[str, str]]:
    """The keys that a classifier manages, and for each that it waits for, the name of the owner."""
    keys = sorted(claim.key for claim in row.claims.all() if claim.key in held)
    waiting = {key: held[key].classifier.name for key in keys if held[key].classifier_id != row.pk}
    return [key for key in keys if key not in waiting], waiting


def claim(row: Classifier, labels: Mapping[str, str], inherited: Collection[str] = ()) -> None:
    """Make these the classifier's only claims, inside `writing`. It owned `inherited` before the database was lost."""
    present = {one.key: one.value for one in row.claims.all()}
    if present == labels:
        return
    before = owners()
    row.claims.exclude(key__in=labels).delete()
    for key, value in labels.items():
        since = _BEFORE_ALL_OTHERS if key in inherited else timezone.now()
        row.claims.update_or_create(
            key=key, defaults={"value": value}, create_defaults={"value": value, "since": since}
        )
    after = owners()
    passed_on = [key for key in before.keys() | after.keys() if before.get(key) != after.get(key)]
    others = Claim.objects.filter(key__in=passed_on).exclude(classifier=row)
    queue.mark_due(Classifier.objects.filter(pk__in=others.values("classifier")))
    old, new = ({key: one.value for key, one in held.items()} for held in (before, after))
    if old != new:
        lost, gained = dict(old.items() - new.items()), dict(new.items() - old.items())
        record(SYSTEM, "label the cluster", row.kind, row.name, before=lost, after=gained)
    hooks.requirements_changed.send(Classifier)
