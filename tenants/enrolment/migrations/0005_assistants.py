from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("enrolment", "0004_list_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="membership",
            name="assistant",
            field=models.BooleanField(db_default=False, default=False, help_text="Counts only beside the role `user`."),
        ),
        migrations.AlterField(
            model_name="invitation",
            name="role",
            field=models.CharField(
                choices=[
                    ("manager", "Manager"),
                    ("assistant", "Assistant"),
                    ("user", "Member"),
                    ("candidate", "Waiting for approval"),
                ],
                default="user",
                max_length=16,
            ),
        ),
    ]
