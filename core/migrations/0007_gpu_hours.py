from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0006_warned_index")]

    operations = [
        migrations.AddField(
            model_name="managednamespace",
            name="no_gpu_until",
            field=models.DateTimeField(blank=True, db_default=None, db_index=True, default=None, null=True),
        ),
        migrations.AddField(
            model_name="managednamespace",
            name="gpu_stop_at",
            field=models.DateTimeField(
                blank=True,
                db_default=None,
                default=None,
                help_text="The end of their warning, if they got one.",
                null=True,
            ),
        ),
    ]
