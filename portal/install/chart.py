"""Checks the Helm chart's values with the portal's own code. Only the chart of 0.1 reads the manifests added here."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from core.errors import Refused
from core.kube.kinds import Object
from portal import __version__

# The chart makes the webhook's secret, and puts it where this stands.
WEBHOOK_SECRET = "placeholderforthechartswebhooksecret"


def complete(text: bytes, namespace: str) -> Object:
    """An operator's values, with the manifests that their settings call for."""
    values = _read(text)
    settings = {name: _as_text(name, value) for name, value in (values.get("settings") or {}).items()}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PORTAL_")} | settings
    environment |= {
        "DJANGO_SETTINGS_MODULE": "portal.settings.unconfigured",
        "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
        "PORTAL_NAMESPACE": namespace,
        "PORTAL_WEBHOOK_SECRET": WEBHOOK_SECRET,
    }
    # Another process, since the settings decide which apps Django loads.
    command = [sys.executable, "-P", "-m", "portal", "manifests"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Refused("settings", done.stderr.strip())
    made = {"namespace": namespace, "settings": settings, "objects": list(yaml.safe_load_all(done.stdout))}
    return values | {"settings": settings, "manifests": made | {"version": __version__}}


def _read(text: bytes) -> Object:
    try:
        values = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise Refused("", f"This is not YAML: {error}") from error
    if not isinstance(values, dict) or not isinstance(values.get("settings") or {}, dict):
        raise Refused("", "Expected the chart's values, with `settings` as `PORTAL_NAME: value` lines.")
    return values


def _as_text(name: object, value: object) -> str:
    """As the environment holds it. Left to Helm, 2097152 would become 2.097152e+06."""
    if not isinstance(name, str) or not name.startswith("PORTAL_"):
        raise Refused("settings", f"`{name}` is no setting: their names begin with PORTAL_.")
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case list():
            return ",".join(_as_text(name, item) for item in value)
        case dict():
            return ",".join(f"{key}={_as_text(name, item)}" for key, item in value.items())
    return str(value)
