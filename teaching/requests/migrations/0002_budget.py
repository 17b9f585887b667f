from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("requests", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="request",
            name="kind",
            field=models.CharField(
                choices=[
                    ("workspace", "New workspace"),
                    ("quota", "More quota for a workspace"),
                    ("budget", "Larger budget for assignments"),
                    ("override", "Personal quota"),
                ],
                max_length=16,
            ),
        ),
    ]
