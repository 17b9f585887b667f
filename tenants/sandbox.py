"""Switching a sandbox on and off, and resetting it."""

from django.conf import settings
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Forbidden, Refused
from core.sync import edits, lifecycle
from core.sync.models import ManagedNamespace
from core.transactions import editing
from tenants import access
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant


def why_not_allowed(actor: Actor, tenant: Tenant) -> str:
    """Why this actor may not switch this tenant's sandbox on; empty if they may."""
    if actor.is_admin or settings.PORTAL_SANDBOX_FOR == "anyone":
        return ""
    if settings.PORTAL_SANDBOX_FOR != "members":
        return _("Only an admin can switch a sandbox on.")
    return "" if Entitlements.of(tenant).has_course else _("Join a workspace first; then you can have a sandbox.")


def switch(*, actor: Actor, tenant: Tenant, on: bool, confirmed: bool = False) -> None:
    """The owner's confirmed switch-off deletes the sandbox at once. Any other locks it for the grace period."""
    with editing(tenant):
        access.require_self_or_admin(actor, tenant)
        edits.refresh(tenant)
        if on == tenant.create_sandbox:
            return
        if on and (reason := why_not_allowed(actor, tenant)):
            raise Forbidden(reason)
        at_once = not on and confirmed and actor.tenant_id == tenant.pk
        edits.edit(actor, tenant, "sandbox on" if on else "sandbox off", create_sandbox=on)
        _mark(tenant, purge_after=None if on else lifecycle.end_of_grace(), purge_approved=False)
        if at_once:
            _mark(tenant, discard_uid=tenant.sandbox.uid)


def reset(*, actor: Actor, tenant: Tenant) -> None:
    """Delete the sandbox with all in it, and make an empty one once it is gone. Only its owner can."""
    with editing(tenant):
        access.require_self_or_admin(actor, tenant)
        if actor.tenant_id != tenant.pk:
            raise Forbidden(_("Only its owner can reset a sandbox."))
        edits.refresh(tenant)
        if not tenant.create_sandbox or not tenant.sandbox.usable:
            raise Refused("", _("There is no ready sandbox to reset."))
        # By uid, so that neither a retry nor a restored database can delete its successor.
        _mark(tenant, discard_uid=tenant.sandbox.uid)
        edits.announce(actor, tenant, "reset sandbox")


def _mark(tenant: Tenant, **fields: object) -> None:
    ManagedNamespace.objects.filter(pk=tenant.sandbox_id).update(**fields)
    tenant.sandbox.refresh_from_db()
