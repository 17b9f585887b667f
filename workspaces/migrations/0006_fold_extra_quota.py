"""`disk` and `otherResources` move into the quota. Their column stays, for release 0.1 to read while this runs."""

import math
from typing import Any

from django.db import migrations, models

from core import quantity
from core.quota import is_extended, is_size, quota_key, resource_name


def _parts(extra: dict[str, Any]) -> dict[str, Any]:
    """As today's rules read them. Release 0.1 also took fractions, and two spellings of which only one was enforced."""
    given, other = extra.get("otherResources") or {}, {}
    for key in sorted(given, key=lambda key: key == quota_key(resource_name(key))):
        name, amount = resource_name(key), quantity.parse(given[key])
        is_fraction = is_extended(name) and not is_size(name) and amount.denominator != 1
        other[name] = (key, str(math.floor(amount) if is_fraction else given[key]))
    disk = {"disk": str(extra["disk"])} if "disk" in extra else {}
    return disk | ({"otherResources": dict(other.values())} if other else {})


def fold(apps: Any, schema_editor: Any) -> None:
    """Into the merge bases too, or the next edit of these parts in the cluster would look like a conflict."""
    for workspace in apps.get_model("workspaces", "Workspace").objects.exclude(extra_quota=None):
        parts = _parts(workspace.extra_quota or {})
        workspace.quota |= parts
        workspace.save(update_fields=["quota"])
        for issued in apps.get_model("core", "IssuedSpec").objects.filter(owner=f"workspace/{workspace.name}"):
            if issued.spec.get("quota"):
                issued.spec["quota"] |= parts
                issued.save(update_fields=["spec"])


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_enforced"),
        ("workspaces", "0005_permissions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="workspace",
            name="quota",
            field=models.JSONField(help_text="What each member gets: cpu, memory, instances, disk and otherResources."),
        ),
        migrations.AlterField(
            model_name="workspace",
            name="extra_quota",
            field=models.JSONField(
                blank=True, editable=False, help_text="Part of `quota` now. Only release 0.1 reads it.", null=True
            ),
        ),
        migrations.RunPython(fold, migrations.RunPython.noop),
    ]
