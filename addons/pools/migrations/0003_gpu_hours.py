from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pools", "0002_claim_hand_over_at")]

    operations = [
        migrations.AlterField(
            model_name="claim",
            name="ending",
            field=models.CharField(
                blank=True,
                choices=[
                    ("released", "Released"),
                    ("stopped", "Stopped by a teacher or an admin"),
                    ("expired", "Its time was up"),
                    ("revoked", "Access to the workspace ended"),
                    ("gpuHours", "The week’s GPU hours were used up"),
                    ("completed", "Its program ended"),
                    ("crashed", "It crashed"),
                    ("lost", "It was removed from the cluster"),
                    ("poolDeleted", "Its pool was deleted"),
                    ("failed", "It could not be handed over"),
                ],
                max_length=16,
            ),
        ),
    ]
