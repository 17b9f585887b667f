from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0008_list_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="tenant",
            name="exam_namespace",
            field=models.CharField(blank=True, db_default="", default="", editable=False, max_length=63),
        ),
        migrations.AddField(
            model_name="tenant",
            name="exam_until",
            field=models.DateTimeField(blank=True, db_index=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="tenant",
            name="next_exam_at",
            field=models.DateTimeField(blank=True, db_index=True, editable=False, null=True),
        ),
    ]
