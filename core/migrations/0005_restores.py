import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0004_quota_warnings"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("revocations", models.PositiveBigIntegerField(default=0)),
                (
                    "published",
                    models.PositiveBigIntegerField(default=0, help_text="The revocations that the cluster knows of."),
                ),
                ("serial", models.PositiveBigIntegerField(default=0, help_text="The highest serial issued.")),
                ("confirmed", models.PositiveBigIntegerField(default=0, help_text="The serial last written.")),
                ("retry_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="SeenVersion",
            fields=[
                ("uid", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("version", models.PositiveBigIntegerField()),
            ],
        ),
    ]
