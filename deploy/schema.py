"""The chart's values.schema.json, from its values.yaml and the portal's settings. `make chart` writes it."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from addons.pools.checks import EXPOSURES
from portal import checks
from portal.install import default_limits, rules
from portal.settings import options

ROOT = Path(__file__).parents[1]

Schema = dict[str, Any]

# A setting may always be text, as in the environment, or empty.
_KINDS: dict[str, Schema] = {
    "str": {"type": ["string", "number", "null"]},
    "bool": {"type": ["boolean", "string", "integer", "null"], "minimum": 0, "maximum": 1}
    | {"pattern": "^(true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|1|0)?$"},
    "int": {"type": ["integer", "string", "null"], "pattern": "^(-?[0-9]+)?$"},
    "float": {"type": ["number", "string", "null"], "pattern": "^[-+.0-9eE]*$"},
    "list": {"type": ["array", "string", "number", "null"], "items": {"type": ["string", "number"]}},
    "dict": {
        "type": ["object", "array", "string", "null"],
        "additionalProperties": {"type": ["string", "number", "boolean"]},
    },
}
_READ_AS = {"": "dict", "db": "str", "email": "str", "verbatim": "str"}
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer"}


def _text(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^{pattern}$"}


def _several(pattern: str) -> Schema:
    return {"type": ["array", "string", "null"], "items": _text(pattern), "pattern": f"^(({pattern})?(,|$))*$"}


def _closed(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _settings() -> Schema:
    """Strictest about what goes into the manifests. The portal's own checks see the rest, in the migration."""
    source = "".join(path.read_text() for path in sorted((ROOT / "portal/settings").glob("*.py")))
    read = re.findall(r'(?:env\.(\w+)|_limits)\(\s*"(PORTAL_\w+)"', source)
    known = {name: {"$ref": f"#/definitions/{_READ_AS.get(kind, kind)}"} for kind, name in read}
    choices = checks._CHOICES | {"PORTAL_POOL_EXPOSURE": EXPOSURES}
    exemptable = "|".join([rules.USERS, *(rule.name for rule in rules.everything())])
    return _closed(
        dict(sorted(known.items()))
        | {name: {"enum": values} for name, values in choices.items()}
        | dict.fromkeys(("PORTAL_TOKEN_NAMESPACE", "PORTAL_DRIVE_NAMESPACE"), _text(checks._NAMESPACE))
        | dict.fromkeys(("PORTAL_TENANT_ROLE", "PORTAL_MANAGER_ROLE"), _text("[-A-Za-z0-9_.:@]+"))
        | {
            "PORTAL_URL": _text("https://[^/?# ]+/*"),
            "PORTAL_WEBHOOK_URL": _text("(https://[!#-&(-~]+)?"),
            "PORTAL_DRIVE_MIRROR_CLASS": _text("[-a-z0-9.]*"),
            "PORTAL_MUTATING_POLICY": {"enum": [*default_limits.VERSIONS, "", None]},
            "PORTAL_ADDONS": _several(f"({'|'.join(options.ALL_ADDONS)})"),
            "PORTAL_ADMISSION_EXEMPT": _several(f"({exemptable})=[ -+\\--~]+"),
        }
    )


def _like(name: str, default: Any) -> Schema:
    """A value has the type of its default. A map that has keys there takes no others."""
    if name == "resources":
        return _closed({"requests": {"type": "object"}, "limits": {"type": "object"}, "claims": {"type": "array"}})
    if default and isinstance(default, dict):
        return _closed({key: _like(key, value) for key, value in default.items()})
    texts = {"additionalProperties": {"type": "string"}}
    more: dict[str, Schema] = {
        "tag": {"type": ["string", "integer"]},  # YAML reads 1.10 as 1.1
        "existingSecret": {"minLength": 1},
        "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
        "replicas": {"minimum": 0},
        "processes": {"minimum": 1},
        "port": {"minimum": 1, "maximum": 65535},
        "allowFrom": {"items": _closed({key: {} for key in ("ipBlock", "namespaceSelector", "podSelector")})},
        **{key: {"items": {"type": "string"}} for key in ("pullSecrets", "leaveOut", "locales")},
        **dict.fromkeys(("annotations", "podAnnotations", "labels", "nodeSelector"), texts),
    }
    return {"type": _TYPES[type(default)]} | more.get(name, {})


def text() -> str:
    values = _like("", yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text()))
    values["properties"] |= {
        "settings": _settings(),
        "global": {"description": "Helm adds this to a chart that is part of another."},
        "enabled": {"description": "Ignored. A chart that this one is part of may use it as its `condition`."},
        "manifests": {"description": "Ignored. `tenant-portal chart_values` writes it."},
    }
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": "Written by `make chart`. Do not edit."}
    return json.dumps(head | values | {"definitions": _KINDS}, indent=2) + "\n"
