from django.apps import AppConfig


class AssignmentsConfig(AppConfig):
    name = "teaching.assignments"

    def ready(self) -> None:
        from core.sync import lifecycle, reconcilers
        from teaching.assignments import namespaces, signals
        from teaching.assignments.reconciler.assignments import AssignmentReconciler
        from teaching.assignments.reconciler.teams import TeamReconciler
        from teaching.assignments.services import placing
        from teaching.assignments.views import students
        from tenants.credentials import services as credentials
        from tenants.enrolment import services as enrolment
        from tenants.views import dashboard, polls
        from tenants.workloads import access as workloads

        reconcilers.register(AssignmentReconciler())
        reconcilers.register(TeamReconciler())
        lifecycle.dependents.append(signals.hold_up_purge)
        credentials.context_sources.append(namespaces.contexts)
        enrolment.join_checks.append(placing.refuse_joining_an_exam)
        workloads.own_sources.append(namespaces.as_member)
        workloads.staff_sources.append(namespaces.as_staff)
        dashboard.followed.append(students.on_overview)
        polls.further_columns.append(students.fingerprint)
