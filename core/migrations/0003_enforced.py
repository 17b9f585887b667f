from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0002_over_quota"),
    ]

    operations = [
        migrations.AddField(
            model_name="managednamespace",
            name="enforced",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Otherwise the admission policies only warn, as after an upgrade.",
            ),
        ),
    ]
