"""The classifiers that ship with the portal."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _

from addons.classifiers import specs
from core.kube.kinds import Object

# Those titles of the YAML file that are no Kubernetes names. xgettext does not read it.
_TITLES = (_("GPUs"), _("Virtual machines"), _("Kubernetes 1.30 or newer"), _("Persistent volumes"), _("Arm nodes"))


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    title: str
    summary: str
    spec: Object


@cache
def entries() -> dict[str, CatalogueEntry]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
    return {name: CatalogueEntry(name, **fields) for name, fields in listed.items()}


def title_of(key: str, value: str | None) -> str:
    """What a teacher would call a label, if it is one of ours."""
    label = {"key": key, "value": value}
    return next((gettext(entry.title) for entry in entries().values() if label in entry.spec[specs.LABELS]), "")
