import django.db.models.deletion
from django.db import migrations, models


def _hours() -> list[tuple[str, models.Field]]:
    return [
        ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
        ("day", models.DateField()),
        ("workspace_id", models.BigIntegerField()),
        ("resource", models.CharField(blank=True, max_length=317)),
        ("cpu_hours", models.FloatField(default=0)),
        ("memory_gib_hours", models.FloatField(default=0)),
        ("disk_gib_hours", models.FloatField(default=0)),
        ("other_hours", models.FloatField(default=0)),
    ]


def _workspace_hours(name: str) -> migrations.CreateModel:
    unique = models.UniqueConstraint(fields=("day", "workspace_id", "resource"), name=f"one_{name.lower()}")
    return migrations.CreateModel(name=name, fields=_hours(), options={"abstract": False, "constraints": [unique]})


def _tenant_hours(name: str, plural: str) -> migrations.CreateModel:
    return migrations.CreateModel(
        name=name,
        fields=[
            *_hours(),
            ("is_own", models.BooleanField(help_text="Otherwise it is their share of a team's.")),
            (
                "tenant",
                models.ForeignKey(
                    db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenants.tenant"
                ),
            ),
        ],
        options={
            "verbose_name_plural": plural,
            "abstract": False,
            "indexes": [models.Index(fields=["day", "workspace_id"], name=f"{name.lower()}_by_day")],
            "constraints": [
                models.UniqueConstraint(
                    fields=("tenant", "day", "workspace_id", "is_own", "resource"), name=f"one_{name.lower()}"
                )
            ],
        },
    )


class Migration(migrations.Migration):
    initial = True

    dependencies = [("core", "0001_initial"), ("tenants", "0010_shares")]

    operations = [
        _workspace_hours("WorkspaceDay"),
        _workspace_hours("WorkspaceMonth"),
        _tenant_hours("TenantDay", "usage by day"),
        _tenant_hours("TenantMonth", "usage by month"),
        migrations.CreateModel(
            name="PurgedWorkspace",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=253)),
                ("pretty_name", models.CharField(max_length=255)),
                ("purged_on", models.DateField()),
            ],
        ),
        migrations.CreateModel(
            name="UsageCursor",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="UsageGap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(db_index=True)),
            ],
            options={"ordering": ["since"]},
        ),
        migrations.CreateModel(
            name="DiskReservation",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "shares",
                    models.JSONField(default=list, help_text="Each a workspace's id, a tenant's id, `is_own`, GiB."),
                ),
                ("since", models.DateTimeField(db_index=True, null=True)),
                (
                    "changed_at",
                    models.DateTimeField(db_index=True, help_text="From when `shares` is out of date.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GpuPod",
            fields=[
                ("uid", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=253)),
                ("workspace_id", models.BigIntegerField()),
                ("gpus", models.PositiveIntegerField()),
                ("since", models.DateTimeField()),
                (
                    "namespace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.managednamespace"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        help_text="None for a team's.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={"verbose_name": "pod with a GPU", "verbose_name_plural": "pods with a GPU"},
        ),
    ]
