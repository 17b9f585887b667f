"""Letting a course's staff, or the help desk, into one's own namespace for a while.

A share is part of the tenant's row, and so of its reconcile, which binds a service account for it. Who is staff is
asked at each request, and they never hold that account's token. So nothing in the cluster has to follow the staff.
"""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import SYSTEM, Actor
from core.errors import Forbidden, Refused
from core.sync import edits, restores
from core.text import timestamp
from core.transactions import editing, writing
from tenants import access
from tenants.enrolment.entitlements import Entitlements
from tenants.models import HELP_DESK, Tenant
from workspaces.models import Workspace

STARTED, STARTED_FOR_HELP, ENDED = "share namespace", "share with help desk", "end share"
LONGEST = timedelta(days=7)


def courses(tenant: Tenant) -> list[Workspace]:
    """Those whose staff the tenant can let in."""
    return Entitlements.of(tenant).enrolled


def start(
    *, actor: Actor, tenant: Tenant, workspace_name: str, length: timedelta, may_write: bool, files: bool = False
) -> None:
    """Sharing again with the same course sets a new end. Nobody can share for someone else, not even an admin.

    `HELP_DESK` may stand for the workspace. `files` lets those who only look download volumes too.
    """
    with editing(tenant):
        access.require_self_or_admin(actor, tenant)
        if actor.tenant_id != tenant.pk:
            raise Forbidden(_("Only its owner can share a space."))
        edits.refresh(tenant)
        for_help = workspace_name == HELP_DESK
        if for_help and may_write:
            raise Refused("level", _("The help desk can only look."))
        if not for_help and workspace_name not in (course.name for course in courses(tenant)):
            raise Refused("workspace", _("You can share only with the staff of a workspace that you are in."))
        if not timedelta() < length <= LONGEST:
            raise Refused("length", _("A space can be shared for %d days at most.") % LONGEST.days)
        running = {share.workspace: share.account for share in tenant.current_shares}
        terms = {
            "until": timestamp(timezone.now() + length),
            "mayWrite": may_write,
            **({"files": True} if files else {}),
        }
        account = running.get(workspace_name) or f"share-{secrets.token_hex(12)}"
        tenant.shares = {**tenant.shares, workspace_name: {**terms, "account": account}}
        tenant.save(update_fields=["shares"])
        action, course = (STARTED_FOR_HELP, "") if for_help else (STARTED, workspace_name)
        edits.announce(actor, tenant, action, workspace=course, after=terms)
        if workspace_name in running:  # it may be shorter now, or allow less
            restores.note_revocation()


def end(*, actor: Actor, tenant: Tenant, workspace_name: str) -> None:
    with editing(tenant):
        access.require_self_or_admin(actor, tenant)
        edits.refresh(tenant)
        _drop(actor, tenant, [workspace_name])


def end_all(actor: Actor, tenants: QuerySet[Tenant], note: str, workspace_name: str = "") -> None:
    """As part of another change: these tenants' shares with one workspace, or with all."""
    for tenant in tenants.exclude(shares={}):
        _drop(actor, tenant, [workspace_name] if workspace_name else list(tenant.shares), note)


def end_expired() -> None:
    """Pages and streams refuse them already. This has the reconcile take their accounts out of the cluster."""
    sharing = Tenant.objects.exclude(shares={}).only("name", "shares").order_by()
    if due := [tenant.pk for tenant in sharing if _expired(tenant)]:
        with writing():
            for tenant in sharing.filter(pk__in=due):
                _drop(SYSTEM, tenant, _expired(tenant), "Its time was up.")


def _expired(tenant: Tenant) -> list[str]:
    return sorted(tenant.shares.keys() - {share.workspace for share in tenant.current_shares})


def _drop(actor: Actor, tenant: Tenant, workspace_names: list[str], note: str = "") -> None:
    if ending := [name for name in workspace_names if name in tenant.shares]:
        if any(share.workspace in ending for share in tenant.current_shares):
            restores.note_revocation()
        tenant.shares = {name: share for name, share in tenant.shares.items() if name not in ending}
        tenant.save(update_fields=["shares"])
        for name in ending:
            edits.announce(actor, tenant, ENDED, workspace="" if name == HELP_DESK else name, note=note)
