from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0007_gpu_hours")]

    operations = [
        migrations.AddField(
            model_name="managednamespace",
            name="gpu_hours_cut",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="A new or lower limit used them up, so the brake counts the stop.",
            ),
        ),
    ]
