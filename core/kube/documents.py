"""Objects as the YAML that `kubectl apply` reads."""

import json
from collections.abc import Iterable

import yaml

from core.kube.kinds import Object


class Dumper(yaml.SafeDumper):
    pass


def represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Quote what Kubernetes' YAML reader would take for a number or a flag although Python's would not.

    Only double quotes keep every kind of line break as it is.
    """
    ambiguous = text.lower() in ("y", "n") or text[:1] in tuple("+-.0123456789") or not text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"' if ambiguous else None)


Dumper.add_representer(str, represent_text)


def dump(objects: Iterable[Object]) -> str:
    plain = (json.loads(json.dumps(item)) for item in objects)  # no anchors for shared parts, no enums
    return yaml.dump_all(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, explicit_start=True, width=10_000)
