"""Join links: whoever has one may join as a member, whatever the workspace's enrolment mode."""

import secrets
from datetime import timedelta

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import NotFound, Refused
from core.sync import edits
from core.text import printable
from core.transactions import editing
from tenants.enrolment import access, services
from tenants.enrolment.models import JoinLink, Role
from tenants.models import Tenant
from workspaces.models import Workspace

USUAL_DAYS, MAX_DAYS = 7, 180


def link_of(workspace: Workspace) -> JoinLink | None:
    return JoinLink.objects.filter(workspace=workspace).first()


def issue(*, actor: Actor, workspace: Workspace, days: int = USUAL_DAYS, shown: str | None = None) -> JoinLink:
    """A workspace has one link, so this ends the one before. `shown` is the id of the one that the page showed."""
    with editing(workspace):
        access.require_manager(actor, workspace.name)
        if not 1 <= days <= MAX_DAYS:
            raise Refused("days", _("A link can last between 1 and %d days.") % MAX_DAYS)
        workspace.refresh_from_db()
        access.require_active(workspace)
        _require_shown(workspace, shown)
        JoinLink.objects.filter(workspace=workspace).delete()
        link = JoinLink.objects.create(
            workspace=workspace,
            secret=secrets.token_urlsafe(24),
            expires_at=(timezone.now() + timedelta(days=days)).replace(microsecond=0),
            created_by=actor.name,
        )
        after = {"expiresAt": link.expires_at}
        record(actor, "issue join link", workspace.kind, workspace.name, workspace=workspace.name, after=after)
        return link


def revoke(*, actor: Actor, workspace: Workspace, shown: str | None = None) -> None:
    """Those who have joined through it stay."""
    with editing(workspace):
        access.require_manager(actor, workspace.name)
        _require_shown(workspace, shown)
        if JoinLink.objects.filter(workspace=workspace).delete()[0]:
            record(actor, "revoke join link", workspace.kind, workspace.name, workspace=workspace.name)


def _require_shown(workspace: Workspace, shown: str | None) -> None:
    """A newer link may be in a class's hands already."""
    if shown is not None and (link := link_of(workspace)) and str(link.pk) != shown:
        raise Refused("", _("Someone made a new link meanwhile, so nothing was changed. It is shown below."))


def find(secret: str) -> JoinLink:
    """A link that does not work tells nothing about its workspace, nor whether it ever did."""
    link = JoinLink.objects.filter(secret=printable(secret)).select_related("workspace").first()
    if link is None or link.expired or not link.workspace.active:
        raise NotFound(_("This link has expired, was revoked or is incomplete. Ask your teacher for a new one."))
    return link


def join(*, actor: Actor, secret: str) -> Workspace:
    """Join as oneself. A candidate becomes a member; any other role stays."""
    with editing(Tenant.objects.filter(pk=actor.tenant_id or 0), find(secret).workspace):
        link, tenant = find(secret), access.own_tenant(actor)
        if access.role_of(tenant, link.workspace.name) in (None, Role.CANDIDATE):
            access.require_not_blocked(actor, tenant, link.workspace)
            edits.require_unowned(actor, tenant, f"workspaces.{link.workspace.name}")
            services.store(actor, tenant, link.workspace.name, Role.USER, "Joined by link.")
            JoinLink.objects.filter(pk=link.pk).update(uses=F("uses") + 1)
        return link.workspace
