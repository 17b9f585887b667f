from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("enrolment", "0005_assistants"),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="synced_place",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="invitation",
            name="synced_role",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
        migrations.AddField(
            model_name="membership",
            name="synced_place",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="membership",
            name="synced_role",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
    ]
