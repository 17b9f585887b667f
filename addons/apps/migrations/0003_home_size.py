from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("apps", "0002_gpu_hours")]

    operations = [
        migrations.AddField(
            model_name="appinstance",
            name="home_size",
            field=models.PositiveBigIntegerField(
                db_default=0, default=0, help_text="What its claim asks for, in bytes."
            ),
        ),
    ]
