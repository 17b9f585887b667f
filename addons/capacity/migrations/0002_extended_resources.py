from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("capacity", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="node",
            name="extended",
            field=models.JSONField(
                blank=True,
                help_text="For each resource such as a GPU: what is allocatable, and what others request.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="node",
            name="taints",
            field=models.JSONField(
                blank=True, help_text="The keys of those that keep pods off. Null if it takes no pod at all.", null=True
            ),
        ),
    ]
