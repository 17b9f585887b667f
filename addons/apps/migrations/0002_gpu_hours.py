from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("apps", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="appinstance",
            name="ending",
            field=models.CharField(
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
                    ("gpuHours", "It was stopped because the week’s GPU hours were used up."),
                    ("failed", "It could not be started."),
                ],
                max_length=16,
            ),
        ),
    ]
