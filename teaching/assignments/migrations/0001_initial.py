from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0006_warned_index"),
        ("enrolment", "0004_list_indexes"),
        ("tenants", "0008_list_indexes"),
        ("workspaces", "0006_fold_extra_quota"),
    ]

    operations = [
        migrations.CreateModel(
            name="AssignmentBudget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=models.CASCADE, related_name="assignment_budget", to="workspaces.workspace"
                    ),
                ),
                (
                    "quota",
                    models.JSONField(blank=True, help_text="For all teams together; null for the default.", null=True),
                ),
                (
                    "examiners",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The managers who may hold exclusive exams.",
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("generation", models.PositiveBigIntegerField(default=0)),
                ("synced_generation", models.PositiveBigIntegerField(default=0)),
                ("pending_since", models.DateTimeField(blank=True, null=True)),
                ("due_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("urgent", models.BooleanField(default=False)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("last_error", models.TextField(blank=True)),
                ("problems", models.JSONField(blank=True, default=list, help_text="What we cannot accept in the CR.")),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "purge_after",
                    models.DateTimeField(blank=True, help_text="The end of its own grace period.", null=True),
                ),
                ("serial", models.PositiveBigIntegerField(default=0, help_text="The serial last seen on its record.")),
                ("next_serial", models.PositiveBigIntegerField(default=0, help_text="Issued, and perhaps written.")),
                (
                    "workspace",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="assignments", to="workspaces.workspace"),
                ),
                ("name", models.CharField(max_length=63)),
                ("title", models.CharField(max_length=255)),
                ("description", models.TextField(blank=True)),
                ("quota", models.JSONField(help_text="What each team gets.")),
                ("opens_at", models.DateTimeField(blank=True, null=True)),
                ("closes_at", models.DateTimeField(blank=True, null=True)),
                ("starter", models.TextField(blank=True, help_text="YAML, applied once to each namespace.")),
                ("individual", models.BooleanField(default=False, help_text="Each student is a team.")),
                ("team_size", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "self_service",
                    models.BooleanField(default=False, help_text="Students form their teams, up to `team_size`."),
                ),
                ("internet", models.BooleanField(default=True)),
                (
                    "allowed_traffic",
                    models.JSONField(blank=True, default=list, help_text="What may be reached without `internet`."),
                ),
                (
                    "exclusive",
                    models.BooleanField(
                        default=False, help_text="While open, its members' other namespaces are closed."
                    ),
                ),
                (
                    "rbac",
                    models.BooleanField(
                        default=False, help_text="Teams may write Roles, RoleBindings and NetworkPolicies."
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("workspace", "name"), name="one_assignment_per_name")],
            },
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("generation", models.PositiveBigIntegerField(default=0)),
                ("synced_generation", models.PositiveBigIntegerField(default=0)),
                ("pending_since", models.DateTimeField(blank=True, null=True)),
                ("due_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("urgent", models.BooleanField(default=False)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("lease", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("last_error", models.TextField(blank=True)),
                ("problems", models.JSONField(blank=True, default=list, help_text="What we cannot accept in the CR.")),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "purge_after",
                    models.DateTimeField(blank=True, help_text="The end of its own grace period.", null=True),
                ),
                ("serial", models.PositiveBigIntegerField(default=0, help_text="The serial last seen on its record.")),
                ("next_serial", models.PositiveBigIntegerField(default=0, help_text="Issued, and perhaps written.")),
                (
                    "assignment",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="teams", to="assignments.assignment"),
                ),
                ("name", models.CharField(max_length=253)),
                (
                    "key",
                    models.CharField(help_text="Names it as an owner in the cluster.", max_length=253, unique=True),
                ),
                ("title", models.CharField(blank=True, max_length=255)),
                (
                    "student",
                    models.ForeignKey(
                        blank=True,
                        help_text="Whose it is, in an individual assignment. It stays theirs when they leave the course.",
                        null=True,
                        on_delete=models.SET_NULL,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
                ("invitations", models.ManyToManyField(blank=True, related_name="teams", to="enrolment.invitation")),
                (
                    "namespace",
                    models.OneToOneField(on_delete=models.PROTECT, related_name="+", to="core.managednamespace"),
                ),
                (
                    "closes_at",
                    models.DateTimeField(
                        blank=True, help_text="Its extension, in place of the assignment's.", null=True
                    ),
                ),
                (
                    "marking_until",
                    models.DateTimeField(blank=True, help_text="Staff run its workloads, though closed.", null=True),
                ),
                ("last_activity_at", models.DateTimeField(blank=True, null=True)),
                ("starter_asked_at", models.DateTimeField(blank=True, null=True)),
                ("starter_mode", models.CharField(blank=True, max_length=16)),
                (
                    "opened_at",
                    models.DateTimeField(blank=True, help_text="When its members were really let in.", null=True),
                ),
                (
                    "closed_at",
                    models.DateTimeField(blank=True, help_text="When they could really write no more.", null=True),
                ),
                ("starter_applied_at", models.DateTimeField(blank=True, null=True)),
                ("starter_error", models.TextField(blank=True)),
                (
                    "holders",
                    models.JSONField(
                        blank=True, default=list, help_text="Who could have taken a service account's token."
                    ),
                ),
                (
                    "renewing",
                    models.JSONField(blank=True, default=list, help_text="Service accounts that are being made again."),
                ),
                (
                    "written",
                    models.JSONField(
                        blank=True, default=dict, help_text="What the last reconcile left in the cluster."
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("assignment", "name"), name="one_team_per_name")],
            },
        ),
        migrations.CreateModel(
            name="TeamMember",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team", models.ForeignKey(on_delete=models.CASCADE, related_name="members", to="assignments.team")),
                (
                    "assignment",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="+", to="assignments.assignment"),
                ),
                (
                    "tenant",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="team_memberships", to="tenants.tenant"),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("assignment", "tenant"), name="one_team_per_assignment")
                ],
            },
        ),
        migrations.CreateModel(
            name="KeptPod",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team", models.ForeignKey(on_delete=models.CASCADE, related_name="kept_pods", to="assignments.team")),
                ("name", models.CharField(max_length=253)),
                ("manifest", models.JSONField(default=dict)),
                ("logs", models.JSONField(default=dict)),
                ("kept_at", models.DateTimeField(default=timezone.now)),
            ],
            options={
                "ordering": ["name"],
                "constraints": [models.UniqueConstraint(fields=("team", "name"), name="one_kept_pod_per_name")],
            },
        ),
    ]
