from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0012_gpu_week")]

    operations = [
        migrations.AddField(
            model_name="account",
            name=name,
            field=models.CharField(blank=True, db_default="", default="", editable=False, max_length=35),
        )
        for name in ("language", "keycloak_locale", "browser_language")
    ]
