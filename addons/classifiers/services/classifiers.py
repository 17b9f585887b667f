"""What admins do with classifiers. A spec has the CRD's own shape."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from addons.access import require_admin
from addons.classifiers import catalogue, evaluation, manifests, spec_yaml, specs
from addons.classifiers.evaluation import MatchResult, Undecidable
from addons.classifiers.lua import scripts
from addons.classifiers.models import Classifier
from core import names
from core.actor import Actor
from core.audit.models import record
from core.errors import NotFound, Refused
from core.kube.client import Client
from core.kube.kinds import Object
from core.querysets import first_or_404
from core.sync import cluster_owned, queue
from core.text import printable
from core.transactions import writing

MAX_CLASSIFIERS = 100  # each is evaluated every minute


class Outdated(Refused):
    """The spec is no longer the one that the edit started from."""


def visible(actor: Actor) -> QuerySet[Classifier]:
    actor.require_sees_all()
    return Classifier.objects.order_by("name").prefetch_related("claims")


def find(actor: Actor, name: str) -> Classifier:
    if row := names.is_object_name(name) and visible(actor).filter(name=name).first():
        return row
    raise NotFound(_("There is no such classifier."))


def _checked(spec: object) -> Object:
    """Starts a process for each script, so it comes before the write lock."""
    cleaned = specs.clean(spec)
    newest = Classifier.objects.exclude(synced_at=None).order_by("-synced_at").first()
    if newest and newest.live.get("apiVersion") == manifests.OLDER_CLASSIFIER.api_version:
        specs.require_v1alpha1(cleaned)
    for field, script in specs.scripts_of(cleaned).items():
        try:
            scripts.check(script)
        except scripts.ScriptError as error:
            raise Refused(field, str(error)) from error
    return cleaned


def _fresh(row: Classifier) -> Classifier:
    return first_or_404(Classifier.objects.filter(pk=row.pk), _("`%s` no longer exists.") % row.name)


def create(*, actor: Actor, name: object, spec: object) -> Classifier:
    require_admin(actor)
    name, spec = names.clean_name("name", name), _checked(spec)
    with writing():
        if other := Classifier.objects.filter(name=name).first():
            taken = _("`%s` is still being deleted.") if other.leaving else _("There already is a classifier `%s`.")
            raise Refused("name", taken % name)
        if Classifier.objects.count() >= MAX_CLASSIFIERS:
            raise Refused("", _("There are %d classifiers, which is the limit.") % MAX_CLASSIFIERS)
        row = Classifier(name=name)
        cluster_owned.stage(actor, row, {"spec": spec}, "create")
        return _fresh(row)


def add_ready_made(*, actor: Actor, name: str) -> Classifier:
    require_admin(actor)
    if name not in catalogue.entries():
        raise NotFound(_("There is no such ready-made classifier."))
    return create(actor=actor, name=name, spec=catalogue.entries()[name].spec)


def update(*, actor: Actor, row: Classifier, spec: object, based_on: str = "") -> Classifier:
    """Replace the spec. `based_on` is the digest of the one that the actor saw."""
    require_admin(actor)
    spec = _checked(spec)
    with writing():
        row = _fresh(row)
        if row.leaving:
            raise Refused("", _("`%s` is being deleted.") % row.name)
        if based_on and based_on != manifests.digest(row.spec):
            raise Outdated("", _("Someone changed `%s` meanwhile. Send yours again to replace theirs.") % row.name)
        cluster_owned.stage(actor, row, row.cr | {"spec": spec})
        return _fresh(row)


def amend(*, actor: Actor, row: Classifier, changes: Mapping[str, Any]) -> Classifier:
    """Replace some of the spec's fields. `None` removes one."""
    return update(actor=actor, row=row, spec={**row.spec, **changes}, based_on=manifests.digest(row.spec))


@writing()
def delete(*, actor: Actor, row: Classifier) -> None:
    require_admin(actor)
    row = _fresh(row)
    cluster_owned.discard(actor, row)
    # An edit that the cluster refuses would hold the deletion up.
    Classifier.objects.filter(pk=row.pk).exclude(live={}).update(edit={})


@writing()
def recheck(*, actor: Actor, row: Classifier) -> None:
    require_admin(actor)
    record(actor, "resync", row.kind, row.name)
    queue.touch(row, bulk=actor.bulk)


def preview(*, actor: Actor, spec: object) -> evaluation.MatchResult:
    """Evaluate a spec against the cluster now, and store nothing. Raises `Fault` if the cluster does not answer."""
    require_admin(actor)
    try:
        return evaluation.evaluate(Client(), _checked(spec))
    except Undecidable as fault:
        raise Refused("", str(fault)) from fault


EXAMPLE = """\
classifierLabels:
- key: fast-disks
  value: "true"
deployedResourceConstraint:
  resourceSelectors:
  - group: ""
    version: v1
    kind: Node
    labelFilters:
    - key: disktype
      operation: Equal
      value: ssd
"""


@contextmanager
def _blaming_spec(*but: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.field in but or isinstance(refusal, Outdated):
            raise
        raise Refused("spec", specs.in_words(refusal)) from refusal


def create_from_yaml(*, actor: Actor, name: str, text: str) -> Classifier:
    with _blaming_spec():
        named, spec = spec_yaml.read(text)
        specs.clean(spec)  # so that a stray `name` in it is not blamed on the classifier's
    with _blaming_spec("name"):
        return create(actor=actor, name=name or named or "", spec=spec)


def update_from_yaml(*, actor: Actor, row: Classifier, text: str, based_on: str = "") -> Classifier:
    with _blaming_spec():
        named, spec = spec_yaml.read(text)
        if named not in (None, row.name):
            message = _("This manifest is for `%(other)s`, and you are editing `%(name)s`.")
            raise Refused("", message % {"other": printable(named), "name": row.name})
        return update(actor=actor, row=row, spec=spec, based_on=based_on)


def preview_yaml(*, actor: Actor, text: str) -> MatchResult:
    with _blaming_spec():
        return preview(actor=actor, spec=spec_yaml.read(text)[1])
