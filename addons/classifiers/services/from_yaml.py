"""The services, for a spec that is typed as YAML. A refusal then names `spec`, and the place inside it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from addons.classifiers import spec_yaml, specs
from addons.classifiers.evaluation import MatchResult
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers
from core.actor import Actor
from core.errors import Refused
from core.text import printable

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
        if refusal.field in but or isinstance(refusal, classifiers.Outdated):
            raise
        raise Refused("spec", specs.in_words(refusal)) from refusal


def create(*, actor: Actor, name: str, text: str) -> Classifier:
    with _blaming_spec():
        named, spec = spec_yaml.read(text)
        specs.clean(spec)  # so that a stray `name` in it is not blamed on the classifier's
    with _blaming_spec("name"):
        return classifiers.create(actor=actor, name=name or named or "", spec=spec)


def update(*, actor: Actor, row: Classifier, text: str, based_on: str = "") -> Classifier:
    with _blaming_spec():
        named, spec = spec_yaml.read(text)
        if named not in (None, row.name):
            message = _("This manifest is for `%(other)s`, and you are editing `%(name)s`.")
            raise Refused("", message % {"other": printable(named), "name": row.name})
        return classifiers.update(actor=actor, row=row, spec=spec, based_on=based_on)


def preview(*, actor: Actor, text: str) -> MatchResult:
    with _blaming_spec():
        return classifiers.preview(actor=actor, spec=spec_yaml.read(text)[1])
