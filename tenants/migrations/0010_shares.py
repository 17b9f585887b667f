from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0009_exams")]

    operations = [
        migrations.AddField(
            model_name="tenant",
            name="shares",
            field=models.JSONField(
                blank=True, db_default={}, default=dict, editable=False, help_text="Whose staff may look, by workspace."
            ),
        ),
    ]
