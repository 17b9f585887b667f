from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0010_shares")]

    operations = [
        migrations.AddField(
            model_name="account", name="is_support", field=models.BooleanField(db_default=False, default=False)
        ),
    ]
