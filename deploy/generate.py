"""`make chart`: writes the chart's manifests as a template, from the code behind `tenant-portal manifests`.

That code is run for every combination of the switches below, with template actions as the values of its settings.
A line that only some combinations have gets an `if`.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby, product
from pathlib import Path
from typing import Any

import django
import yaml
from django.conf import settings
from django.test import override_settings

CHART = Path(__file__).parent / "chart"

Printed = dict[str, str]  # each object as JSON, by `Kind/namespace/name`
Line = tuple[tuple[str, ...], str]  # its conditions, and its text

# The settings that the manifests may read. Reading another is an error, since the chart would not follow it.
SHAPING = [
    "PORTAL_NAMESPACE",
    "PORTAL_TOKEN_NAMESPACE",
    "PORTAL_DRIVE_NAMESPACE",
    "PORTAL_TENANT_ROLE",
    "PORTAL_MANAGER_ROLE",
    "PORTAL_CROWNLABS",
    "PORTAL_DRIVE_CLASS",
    "PORTAL_DRIVE_MIRROR_CLASS",
    "PORTAL_POD_SECURITY",
    "PORTAL_MUTATING_POLICY",
    "PORTAL_ADMISSION_EXEMPT",
    "PORTAL_BLOCKED_NETWORKS",
    "PORTAL_BLOCKED_NAMESPACES",
    "PORTAL_WEBHOOK_URL",
    "PORTAL_WEBHOOK_SECRET",
    "PORTAL_WEBHOOK_CA_FILE",
]


def _set_up(addons: str = "") -> None:
    for name in [name for name in os.environ if name.startswith("PORTAL_")]:
        del os.environ[name]
    os.environ.update(DJANGO_SETTINGS_MODULE="portal.settings.unconfigured", PORTAL_ADDONS=addons)
    django.setup()


def _print(addons: str, cases: list[dict[str, Any]]) -> list[Printed]:
    _set_up(addons)
    from portal.install import manifests

    for name in [name for name in dir(settings) if name.startswith("PORTAL_") and name not in SHAPING]:
        delattr(settings, name)
    done = {
        text: {key_of(item): sys.intern(json.dumps(item)) for item in override_settings(**case)(manifests.everything)()}
        for text, case in {repr(case): case for case in cases}.items()
    }
    return [done[repr(case)] for case in cases]


def key_of(item: dict[str, Any]) -> str:
    return f"{item['kind']}/{item['metadata'].get('namespace', '')}/{item['metadata']['name']}"


def printed(addons: list[str], cases: list[dict[str, Any]]) -> list[Printed]:
    """The manifests for each PORTAL_ADDONS with each case. Add-ons decide what Django loads, so they take a process."""
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        return [one for some in pool.map(_print, addons, [cases] * len(addons)) for one in some]


def _switches() -> dict[str, tuple[str, str, Any, Any]]:
    """By name: how the template tells that it is on, the setting, and that setting's value when on and when off."""
    from portal.install import rules

    exempt = [f"{name}=EXEMPT {name}" for name in (rules.USERS, *(rule.name for rule in rules.everything()))]
    truth = 'has (lower .PORTAL_CROWNLABS) (list "true" "yes" "on" "1")'
    blocked = 'print .PORTAL_BLOCKED_NETWORKS .PORTAL_BLOCKED_NAMESPACES | replace "," ""'
    users = f'regexMatch "(^|,){rules.USERS}=" .PORTAL_ADMISSION_EXEMPT'
    level, mirror = "{{ .PORTAL_POD_SECURITY }}", "PORTAL_DRIVE_MIRROR_CLASS"
    return {
        "crownlabs": (truth, "PORTAL_CROWNLABS", True, False),
        "drive": (".PORTAL_DRIVE_CLASS", "PORTAL_DRIVE_CLASS", "any", ""),
        "mirror": (f".{mirror}", mirror, f"{{{{ .{mirror} }}}}", ""),
        "privileged": ('eq .PORTAL_POD_SECURITY "privileged"', "PORTAL_POD_SECURITY", "privileged", level),
        "mutating": (".PORTAL_MUTATING_POLICY", "PORTAL_MUTATING_POLICY", "{{ .PORTAL_MUTATING_POLICY }}", ""),
        "blocking": (blocked, "PORTAL_BLOCKED_NETWORKS", ["192.0.2.0/24"], []),
        "webhookUrl": (".PORTAL_WEBHOOK_URL", "PORTAL_WEBHOOK_URL", '{{ trimAll "/" .PORTAL_WEBHOOK_URL }}', ""),
        "exemptUsers": (users, "PORTAL_ADMISSION_EXEMPT", exempt, exempt[1:]),
    }


class _ChartDumper(yaml.SafeDumper):
    def represent_data(self, data: Any) -> yaml.Node:
        """A block needs no escapes, whatever Helm puts into it. `portal.set` gives a list, so it gets no quotes."""
        if isinstance(data, list) and all(isinstance(item, str) for item in data):
            if "{{" in "".join(data):
                return self.represent_scalar("!bare", _set(data), "'")
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
        if not isinstance(data, str):
            return super().represent_data(data)
        text = re.sub(r'\["[^][]*\{\{[^][]*"\]', lambda found: _set(json.loads(found[0])), data)
        exempt = r'{{ include "portal.exempt" (list . "\3" "\2" "\1") }}'
        text = re.sub(r'( \|\| )?([\w.]+(?:\(\S+\])?) == "EXEMPT ([\w-]+)"', exempt, text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "'" in text or text != data else None)


def _set(texts: list[str]) -> str:
    """Python has sorted these, but the template must do so again once it knows them all."""
    items = (text.strip("{ }") if "{{" in text else json.dumps(text) for text in texts)
    return '{{ include "portal.set" (list ' + " ".join(items) + ") }}"


@cache
def _merged(variants: tuple[str | None, ...], switches: tuple[str, ...]) -> list[Line]:
    """One object's lines. In the first half of its variants the first switch is on, and so on within each half."""
    if not switches:
        text = yaml.dump([json.loads(variants[0])], Dumper=_ChartDumper, width=10**6) if variants[0] else ""
        return [((), line) for line in re.sub(r"!bare '(.*)'", r"\1", text).splitlines()]
    half = len(variants) // 2
    on, off = _merged(variants[:half], switches[1:]), _merged(variants[half:], switches[1:])
    lines = []
    for change, start, end, off_start, off_end in SequenceMatcher(None, on, off, autojunk=False).get_opcodes():
        if change == "equal":
            lines += on[start:end]
        else:
            lines += [((f"${switches[0]}", *when), text) for when, text in on[start:end]]
            lines += [((f"(not ${switches[0]})", *when), text) for when, text in off[off_start:off_end]]
    return lines


def _in_effect(case: dict[str, Any]) -> dict[str, Any]:
    """Mirrors count only with CrownLabs and drives. Leaving them out elsewhere saves a third of the runs."""
    counts = case["PORTAL_CROWNLABS"] and case["PORTAL_DRIVE_CLASS"]
    return case if counts else case | {"PORTAL_DRIVE_MIRROR_CLASS": ""}


def _template() -> Iterator[str]:
    from portal.install.chart import WEBHOOK_SECRET

    switches = _switches()
    addons = [name for name in settings.ALL_ADDONS if name != "lms"]  # it adds no manifest, and would double the runs
    fixed = {name: f"{{{{ .{name} }}}}" for name in SHAPING if name.endswith(("_NAMESPACE", "_ROLE"))}
    fixed["PORTAL_WEBHOOK_SECRET"] = WEBHOOK_SECRET
    cases = product(*([(name, on), (name, off)] for _, name, on, off in switches.values()))
    chosen = product(*([name, ""] for name in addons))
    every = printed([",".join(names) for names in chosen], [fixed | _in_effect(dict(case)) for case in cases])
    defaults = {name: getattr(settings, name) for name in ("PORTAL_ADDONS", *SHAPING)}
    tests = {name: f'has "{name}" (splitList "," .PORTAL_ADDONS)' for name in addons}
    tests |= {name: test for name, (test, *_) in switches.items()}

    yield "{{/* Written by `make chart`, from portal/install/manifests.py. Do not edit. */}}"
    yield '{{- define "portal.defaults" }}'
    yield yaml.safe_dump(defaults) + "{{- end }}\n"
    yield '{{- define "portal.generated" }}'
    yield from (f"{{{{- ${name} := {test} }}}}" for name, test in tests.items())
    keys = dict.fromkeys(key for one in every for key in one)
    lines = (line for key in keys for line in _merged(tuple(one.get(key) for one in every), tuple(tests)))
    for when, group in groupby(lines, key=lambda line: line[0]):
        texts = [text for _, text in group]
        test = f"and {' '.join(when)}" if len(when) > 1 else "".join(when)
        yield from [f"{{{{- if {test} }}}}", *texts, "{{- end }}"] if when else texts
    yield "{{- end }}\n"


if __name__ == "__main__":
    _set_up()
    from deploy import schema

    (CHART / "templates/_generated.tpl").write_text("\n".join(_template()))
    (CHART / "values.schema.json").write_text(schema.text())
