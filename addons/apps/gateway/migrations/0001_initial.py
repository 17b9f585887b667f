import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("core", "0001_initial"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel(
            name="Target",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.CharField(help_text="Goes before PORTAL_APPS_DOMAIN.", max_length=63, unique=True)),
                ("service", models.CharField(max_length=63)),
                ("port", models.PositiveIntegerField()),
                (
                    "last_traffic_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Up to a minute and a half late."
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
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("namespace", "service", "port"), name="one_host_for_a_target")
                ],
            },
        ),
        migrations.CreateModel(
            name="GatewaySession",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="Of the portal session. It never leaves the web process.", max_length=40
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the one-time code, and then of the cookie.", max_length=64, unique=True
                    ),
                ),
                ("handed_over", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="gateway.target"
                    ),
                ),
            ],
        ),
    ]
