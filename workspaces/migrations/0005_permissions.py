from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workspaces", "0004_crownlabs"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="permissions",
            field=models.JSONField(
                blank=True,
                help_text="What members may do beside their quota: ingress, tolerations, storageClasses.",
                null=True,
            ),
        ),
    ]
