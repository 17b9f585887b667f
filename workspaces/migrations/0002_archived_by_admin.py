from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workspaces", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="archived_by_admin",
            field=models.BooleanField(db_default=False, default=False, help_text="Managers cannot undo it."),
        ),
    ]
