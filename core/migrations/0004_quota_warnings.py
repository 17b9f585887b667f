from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_enforced"),
    ]

    operations = [
        migrations.AddField(
            model_name="managednamespace",
            name="quota_lease_until",
            field=models.DateTimeField(blank=True, db_default=None, default=None, null=True),
        ),
        migrations.AddField(
            model_name="managednamespace",
            name="quota_warnings",
            field=models.JSONField(blank=True, db_default={}, default=dict, help_text="By the quota's key."),
        ),
        migrations.AlterField(
            model_name="hold",
            name="action",
            field=models.CharField(
                choices=[("purge", "Purge"), ("suspend", "Suspend"), ("stop", "Stop")], max_length=16
            ),
        ),
    ]
