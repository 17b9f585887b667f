import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("signin", "0002_keycloak_session")]

    operations = [
        migrations.CreateModel(
            name="RefusedSignIn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="Of its reference.", max_length=12, unique=True)),
                ("cause", models.CharField(max_length=32)),
                ("sub", models.CharField(blank=True, max_length=255)),
                ("username", models.CharField(blank=True, help_text="In lower case.", max_length=100)),
                ("email", models.CharField(blank=True, max_length=100)),
                ("email_verified", models.BooleanField(default=False)),
                ("first_name", models.CharField(blank=True, max_length=100)),
                ("last_name", models.CharField(blank=True, max_length=100)),
                ("count", models.PositiveIntegerField(default=0)),
                ("last_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name": "refused sign-in",
                "ordering": ["-last_at"],
                "constraints": [models.UniqueConstraint(fields=("sub", "cause"), name="one_refusal_per_cause")],
            },
        ),
    ]
