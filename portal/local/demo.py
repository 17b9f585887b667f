"""Demo data for the local stack. Every course and person in it is invented."""

from datetime import timedelta

from django.utils import timezone

from addons import hooks
from core import dates
from core.actor import SHELL
from core.audit.models import AuditEntry, record
from core.transactions import writing
from portal.local.people import DEMO_PEOPLE, DemoPerson
from portal.signin import refusals
from teaching.assignments.services import assignments
from teaching.usage import demo as usage
from tenants.accounts import services as accounts
from tenants.accounts import sign_in
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Role
from tenants.models import Account, Tenant
from workspaces import services as workspaces
from workspaces.models import Workspace

# Name, title, enrolment mode, CPU, memory, instances, description.
WORKSPACES = [
    ("linux-basics", "Linux Basics", "immediate", "2", "4Gi", 2, "The shell, processes and permissions, from scratch."),
    ("cloud-computing", "Cloud Computing", "immediate", "4", "8Gi", 2, "Containers, deployments and services."),
    ("machine-learning", "Machine Learning", "withApproval", "8", "16Gi", 1, "Train and evaluate your own models."),
    ("network-security", "Network Security", "withApproval", "2", "4Gi", 3, "Firewalls, VPNs and intrusion detection."),
    ("thesis-projects", "Thesis Projects", "", "8", "16Gi", 2, "For students whose thesis needs the cluster."),
    ("systems-exam", "Operating Systems Exam", "", "1", "2Gi", 1, "The practical part of the exam."),
]
EXTRAS = {"machine-learning": {"disk": "50Gi", "otherResources": {"nvidia.com/gpu": "1"}}}
TAUGHT = ("linux-basics", "cloud-computing", "machine-learning", "network-security", "thesis-projects")


def identity_of(person: DemoPerson) -> accounts.Identity:
    profile = (person.email, True, person.first_name, person.last_name, person.is_admin, person.is_support)
    return accounts.Identity(person.sub, person.username, *profile)


@writing()
def admin_account() -> Account | None:
    """The demo admin's account, unless they were suspended or deleted. The next account check has the last word."""
    admin = next(person for person in DEMO_PEOPLE if person.is_admin)
    tenant = Tenant.objects.filter(sub=admin.sub).first()
    return sign_in.account_for(identity_of(admin)) if tenant and tenant.active else None


@writing()
def load() -> None:
    """Only once, so that what was changed or deleted since stays that way."""
    if AuditEntry.objects.filter(kind="demo").exists():
        return
    record(SHELL, "load", "demo", "data")
    for name, title, mode, cpu, memory, instances, description in WORKSPACES:
        if not Workspace.objects.filter(name=name).exists():
            quota = {"cpu": cpu, "memory": memory, "instances": instances, **EXTRAS.get(name, {})}
            fields = {
                "prettyName": title,
                "autoEnroll": mode,
                "quota": quota,
                "description": f"Demo course. {description}",
            }
            workspaces.create(actor=SHELL, name=name, fields=fields)
    for person in DEMO_PEOPLE:
        if Tenant.objects.filter(username_key=person.username).exists():
            continue
        tenant = accounts.admit(SHELL, identity_of(person))
        for name in TAUGHT if person.username == "teacher" else ():
            enrolment.set_role(actor=SHELL, tenant=tenant, workspace_name=name, role=Role.MANAGER)
    refusals.record(
        "closed", accounts.Identity("demo-newcomer", "newcomer", "newcomer@example.org", False, "Demo", "Newcomer")
    )
    _project()
    usage.load(list(TAUGHT[:3]), ["student", "teacher"])
    for load_more in hooks.demo_data:
        load_more()


def _project() -> None:
    """Students form its teams, so it has no namespace until someone tries it."""
    course = Workspace.objects.filter(name="cloud-computing", deleted_at=None, archived_at=None).first()
    if course and not course.assignments.exists():
        fields = {
            "title": "Demo project: a web shop",
            "description": "Demo assignment. Run a web server behind a Service, and keep its files on a volume.",
            "quota": {"cpu": "2", "memory": "4Gi", "instances": 0},
            "closesAt": dates.end_of(timezone.localdate() + timedelta(days=30)),
            "teamSize": 3,
            "selfService": True,
        }
        assignments.create(actor=SHELL, workspace=course, name="web-shop", fields=fields)
