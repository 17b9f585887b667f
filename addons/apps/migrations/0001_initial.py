import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("tenants", "0001_initial"),
        ("workspaces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="App",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=63)),
                ("title", models.CharField(max_length=100)),
                ("image", models.CharField(max_length=500)),
                (
                    "port",
                    models.PositiveIntegerField(blank=True, help_text="Without one it opens in a terminal.", null=True),
                ),
                ("command", models.JSONField(blank=True, default=list)),
                ("run_as_user", models.PositiveIntegerField(blank=True, null=True)),
                ("cpu", models.CharField(max_length=60)),
                ("memory", models.CharField(max_length=60)),
                ("other_resources", models.JSONField(blank=True, default=dict)),
                (
                    "home",
                    models.JSONField(
                        blank=True, help_text="The `path` and `size` of the folder that is kept.", null=True
                    ),
                ),
                ("idle_minutes", models.PositiveIntegerField(default=120)),
                ("max_minutes", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "kubectl",
                    models.BooleanField(default=False, help_text="It gets its starter's rights in its namespace."),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="apps",
                        to="workspaces.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [models.UniqueConstraint(fields=("workspace", "name"), name="one_app_of_a_name")],
            },
        ),
        migrations.CreateModel(
            name="AppInstance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("generation", models.PositiveBigIntegerField(default=0)),
                ("synced_generation", models.PositiveBigIntegerField(default=0)),
                ("pending_since", models.DateTimeField(blank=True, null=True)),
                ("due_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("urgent", models.BooleanField(default=False)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("last_error", models.TextField(blank=True)),
                ("problems", models.JSONField(blank=True, default=list, help_text="What we cannot accept in the CR.")),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("name", models.CharField(help_text="Of its objects.", max_length=63)),
                ("course", models.CharField(max_length=253)),
                ("title", models.CharField(max_length=100)),
                ("port", models.PositiveIntegerField(blank=True, null=True)),
                ("idle_minutes", models.PositiveIntegerField(default=120)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "account",
                    models.CharField(blank=True, help_text="A kubectl shell's service account.", max_length=63),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("stopped_at", models.DateTimeField(blank=True, null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("stopped", "It was stopped."),
                            ("teacher", "A teacher or an administrator stopped it."),
                            ("idle", "It was stopped because nobody was using it."),
                            ("expired", "It was stopped because its time was up."),
                            (
                                "revoked",
                                "It was stopped because its course or its space was closed to whoever started it.",
                            ),
                            ("accessChanged", "It was stopped because someone’s access to its space ended."),
                            ("deleted", "It was stopped because its course no longer offers it."),
                            ("failed", "It could not be started."),
                        ],
                        max_length=16,
                    ),
                ),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "idle_stop_at",
                    models.DateTimeField(blank=True, help_text="The time that its page warns of.", null=True),
                ),
                (
                    "applied",
                    models.BooleanField(default=False, help_text="The cluster knows of the last start or stop."),
                ),
                (
                    "step",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Preparing your space"),
                            (1, "Finding a computer with room"),
                            (2, "Fetching the program"),
                            (3, "Starting the program"),
                            (4, "Ready"),
                        ],
                        default=0,
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="Why it is stuck, or could not be started.")),
                ("pod", models.CharField(blank=True, max_length=253)),
                ("has_home", models.BooleanField(default=False)),
                (
                    "grants",
                    models.JSONField(
                        blank=True, default=list, help_text="Digests of who could reach `account`'s token."
                    ),
                ),
                (
                    "app",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="instances", to="apps.app"
                    ),
                ),
                (
                    "namespace",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.managednamespace",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="app_instances",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("namespace", "name"), name="one_instance_in_a_namespace")
                ],
            },
        ),
    ]
