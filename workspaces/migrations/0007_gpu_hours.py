from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workspaces", "0006_fold_extra_quota")]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="gpu_hours_per_week",
            field=models.PositiveIntegerField(
                blank=True,
                db_default=None,
                default=None,
                help_text="For each member. Null sets no limit.",
                null=True,
                verbose_name="GPU hours a week",
            ),
        ),
    ]
