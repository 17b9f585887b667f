from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0011_support_role")]

    operations = [
        migrations.AddField(
            model_name="tenant",
            name="gpu_week",
            field=models.JSONField(
                blank=True,
                editable=False,
                help_text="Their GPU hours, if a workspace limits them: a `GpuWeek`.",
                null=True,
            ),
        ),
    ]
