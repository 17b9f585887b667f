"""A spec as the YAML that an admin reads and types."""

import yaml
from django.utils.translation import gettext as _

from addons.classifiers import specs
from addons.classifiers.manifests import CLASSIFIER, OLDER_CLASSIFIER
from core.errors import Refused
from core.kube import documents
from core.kube.kinds import Object
from core.text import printable

_ORDER = f"""{specs.LABELS} {specs.VERSIONS} {specs.RESOURCES} resourceSelectors comparison group version kind
    namespace name key operation operator value labelFilters selector""".split()


class _Dumper(documents.Dumper):
    pass


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """A script is shown line by line."""
    if "\n" in text and text.replace("\n", "").isprintable():
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|")
    return documents.represent_text(dumper, text)


def _mapping(dumper: yaml.SafeDumper, fields: Object) -> yaml.MappingNode:
    """The API server sorts fields by name, which puts a script before the kind that it is about."""
    ordered = sorted(fields.items(), key=lambda item: _ORDER.index(item[0]) if item[0] in _ORDER else len(_ORDER))
    return dumper.represent_mapping("tag:yaml.org,2002:map", ordered)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _mapping)


def dump(spec: Object) -> str:
    return yaml.dump(spec, Dumper=_Dumper, allow_unicode=True, width=10_000)


def read(text: str) -> tuple[object, object]:
    """The name and the spec of a whole manifest; or, from a bare spec, no name."""
    found = documents.read_typed(text)
    if len(found) != 1:
        raise Refused("", _("Give one classifier. This holds %d documents.") % len(found))
    content = found[0]
    if not isinstance(content, dict) or not content.keys() & {"apiVersion", "kind", "metadata", "spec"}:
        return None, content
    allowed = {"kind": [CLASSIFIER.name], "apiVersion": [CLASSIFIER.api_version, OLDER_CLASSIFIER.api_version]}
    for field, choices in allowed.items():
        if content.get(field, choices[0]) not in choices:
            raise Refused(field, _("This must be %s.") % _(" or ").join(f"`{choice}`" for choice in choices))
    for field in content.keys() - {*allowed, "metadata", "spec", "status"}:
        raise Refused(printable(field, 60), _("A manifest has no such field. Does it belong under `spec`?"))
    metadata = content.get("metadata")
    return metadata.get("name") if isinstance(metadata, dict) else None, content.get("spec") or {}
