from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pools", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="claim",
            name="hand_over_at",
            field=models.DateTimeField(
                blank=True, help_text="When a worker is to hand the server over. None once it is.", null=True
            ),
        ),
    ]
