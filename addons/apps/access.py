"""Who may see an app, where they may run it, and who may use or stop what runs."""

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from addons.apps.models import App, AppInstance
from core.actor import Actor
from core.errors import Forbidden, NotFound, Refused
from core.prepared import Argument, prepared
from core.querysets import first_or_404
from core.sync.models import ManagedNamespace
from tenants import exams
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from tenants.workloads import access as workloads

MEMBERS = (Role.USER, Role.MANAGER)


def _offered(tenant: Argument, roles: tuple[str, ...] = MEMBERS) -> QuerySet[App]:
    courses = Membership.objects.filter(tenant=tenant, role__in=roles).values("workspace_id")
    return App.objects.filter(workspace__name__in=courses, workspace__deleted_at=None, workspace__archived_at=None)


@prepared
def offered(tenant: Argument, *, roles: tuple[str, ...] = MEMBERS) -> QuerySet[App]:
    """The apps of the open courses that this person is in."""
    return _offered(tenant, roles).select_related("workspace").order_by("workspace__name", "name")


def visible_apps(actor: Actor) -> QuerySet[App]:
    apps = App.objects.select_related("workspace")
    if actor.sees_all:
        return apps
    own = _offered(actor.tenant_id or 0).values("pk")
    return apps.filter(Q(pk__in=own) | Q(workspace__in=enrolment.staffed_workspaces(actor)))


def visible_app(actor: Actor, workspace: str, name: str) -> App:
    return first_or_404(visible_apps(actor).filter(workspace__name=workspace, name=name), _("There is no such app."))


def instances() -> QuerySet[AppInstance]:
    return AppInstance.objects.select_related("app__workspace", "namespace", "tenant")


def visible_instances(actor: Actor, app: App) -> QuerySet[AppInstance]:
    """Staff see everyone's. That is the fact that it runs, and nothing of what is in it."""
    found = instances().filter(app=app)
    if oversees(actor, app.workspace.name):
        return found
    return found.filter(namespace__in=[one.namespace for one in workloads.reachable(actor)])


def oversees(actor: Actor, course: str) -> bool:
    return actor.sees_all or enrolment.is_staff(actor, course)


def instance_named(pk: int) -> AppInstance:
    """For a caller that goes on to `require_use` or `require_stop`."""
    return first_or_404(instances().filter(pk=pk), _("There is no such app."))


def is_home(actor: Actor, namespace: ManagedNamespace) -> bool:
    """Whether it is one of the actor's own two, even if it is yet to be made."""
    tenant = workloads.active_tenant(actor)
    return tenant is not None and namespace in tenant.namespaces


def require_use(actor: Actor, instance: AppInstance) -> None:
    if not is_home(actor, instance.namespace):
        workloads.require(actor, instance.namespace.name, write=True)


def require_stop(actor: Actor, instance: AppInstance) -> bool:
    """Returns whether they stop it as its course's staff, and not as one of its users."""
    if is_home(actor, instance.namespace):
        return False
    if actor.is_admin or enrolment.is_staff(actor, instance.course):
        return all(one.namespace != instance.namespace for one in workloads.reachable(actor))
    if actor.sees_all:
        actor.require_admin()
    return workloads.require(actor, instance.namespace.name, write=True).as_staff


def place_for(actor: Actor, app: App, namespace_name: str = "") -> ManagedNamespace:
    """Where this person may run the app: their own space, or the named one of a team of the app's course."""
    tenant = workloads.active_tenant(actor)
    if not tenant or not _offered(tenant.pk).filter(pk=app.pk).exists():
        raise Forbidden(_("Only members of this workspace can start its apps, and only while it is open."))
    home = workloads.home_of(tenant)
    if namespace_name in ("", home.name):
        if tenant.in_exam:
            raise exams.refusal(tenant)
        return home
    access = workloads.require(actor, namespace_name, write=True)
    if not takes_apps_of(access, app):
        raise Refused("namespace", _("This app runs in your own space, or in that of a team of its workspace."))
    if app.kubectl and access.as_staff:  # the team could take its token, and with it the rights of staff
        raise Forbidden(_("Only the team itself can start a kubectl shell in its space."))
    return access.namespace


def takes_apps_of(access: workloads.NamespaceAccess, app: App) -> bool:
    return access.namespace.owner_kind != Tenant.kind and access.workspace == app.workspace


def may_go_on(actor: Actor, instance: AppInstance) -> bool:
    """Whether its starter could still start it there."""
    if instance.app is None or instance.tenant is None:
        return False
    if instance.is_personal and settings.PORTAL_CROWNLABS and not instance.tenant.create_sandbox:
        return False
    try:
        place_for(actor, instance.app, instance.namespace.name)
    except (NotFound, Forbidden, Refused):
        return False
    return True
