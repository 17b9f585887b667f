"""The things that a newcomer has to do. The overview lists them, and each step's page leads on to the next."""

from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext as _

from tenants.credentials import services as credentials
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Role
from tenants.keys import uses
from tenants.models import Tenant


@dataclass(frozen=True)
class FirstStep:
    route: str
    title: str
    text: str
    action: str
    done: bool
    waiting: bool = False  # on somebody else


def first_steps(tenant: Tenant) -> list[FirstStep]:
    """Those that are open to this person."""
    entitlements = Entitlements.of(tenant)
    joined = entitlements.has_course or bool(tenant.quota)
    asked = not joined and Role.CANDIDATE in entitlements.valid.values()
    if asked:
        text = _("You have asked to join one. Its teacher decides; meanwhile, go on with the next step.")
    else:
        text = _("A workspace is a course. Each one gives you CPU and memory for your work.")
    steps = [FirstStep("workspaces", _("Join a workspace"), text, _("Find your course"), joined, asked)]
    in_browser = not settings.PORTAL_CROWNLABS or tenant.create_sandbox
    connected = bool(credentials.offered()) and credentials.has_connected(tenant)
    if in_browser:
        text = _("Start your first program, and see how it is doing. You need to install nothing.")
        done = connected or bool(tenant.token_account)  # which the first visit there opens
        steps.append(FirstStep("my-workloads", _("Work in the browser"), text, _("Open my workloads"), done))
    if not tenant.file_owns("publicKeys") and uses.needed_by(tenant):
        text = _("It lets you into the lab’s machines without a password. We show you how to make one.")
        done = any(not key.problem for key in tenant.keys.all())
        steps.append(FirstStep("keys", _("Add an SSH key"), text, _("Add a key"), done))
    if credentials.offered() and not in_browser:
        text = _("Download one file, and start your first program on the cluster.")
        steps.append(FirstStep("connect", _("Connect your computer"), text, _("Set up kubectl"), connected))
    return steps


def next_of(steps: list[FirstStep]) -> FirstStep | None:
    return next((step for step in steps if not step.done and not step.waiting), None)


def onward(tenant: Tenant, route: str) -> FirstStep | None:
    """Where to send someone from the page `route`, once they have done their part there."""
    steps = first_steps(tenant)
    finished = any(step.route == route and (step.done or step.waiting) for step in steps)
    return next_of(steps) if finished else None
