"""What approving a request would change, by the same arithmetic as a reconcile, in a constant number of queries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.actor import Actor
from core.quota import Quota
from teaching.requests import access
from teaching.requests.models import Request, RequestKind
from teaching.requests.services import Grant, present_quota
from tenants import quota
from tenants.access import with_details
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from tenants.quota import Breakdown
from workspaces.models import Workspace


@dataclass(frozen=True)
class QuotaChange:
    tenant: Tenant
    before: Quota
    after: Quota
    capped: bool  # the caps keep back some of what the workspaces would give
    overridden: bool  # a personal quota hides what the workspaces give


@dataclass(frozen=True)
class ApprovalPreview:
    changes: list[QuotaChange]  # those with a remark first
    before: Quota
    after: Quota  # includes the expected members of a new workspace
    caps: Quota
    warnings: list[str]


def of(*, actor: Actor, request: Request, amendments: Mapping[str, Any] | None = None) -> ApprovalPreview:
    """Only for admins: it shows other people's quotas."""
    access.visible_request(actor, request.pk)
    if not actor.sees_all:
        actor.require_admin()
    terms, caps = Grant.of(request, amendments or {}), quota.caps()
    granted = Quota.of(terms.quota)
    if request.kind == RequestKind.BUDGET:
        present = Quota.of(present_quota(request) or terms.quota)
        less = [_("The course would have less of something than now.")] if present.exceeds(granted) else []
        return ApprovalPreview([], present, granted, Quota(), less)
    if request.kind == RequestKind.QUOTA:
        members = Membership.objects.filter(workspace_id=request.workspace_name).exclude(role=Role.CANDIDATE)
        people = Tenant.objects.filter(pk__in=members.values("tenant_id"), deleted_at=None, suspended_at=None)
    else:
        people = Tenant.objects.filter(pk=request.tenant_id)
    changes = [_change(tenant, request, granted) for tenant in with_details(people)]
    changes.sort(key=lambda change: not (change.capped or change.overridden))
    newcomers = [granted.capped(caps)] * (request.expected_members or 0)
    return ApprovalPreview(
        changes,
        Quota.total(change.before for change in changes),
        Quota.total([*(change.after for change in changes), *newcomers]),
        caps,
        _warnings(request, terms, changes, caps),
    )


def _change(tenant: Tenant, request: Request, granted: Quota) -> QuotaChange:
    before = Breakdown.of(tenant)
    if request.kind == RequestKind.OVERRIDE:
        return QuotaChange(
            tenant, before.granted, replace(before, override=granted).granted, capped=False, overridden=False
        )
    # The empty name is no workspace's, so a new one adds to the rest even while its name is taken.
    name = request.workspace_name if request.kind == RequestKind.QUOTA else ""
    after = replace(before, shares=before.shares | {name: granted})
    overridden = after.override is not None
    capped = not overridden and after.granted != after.total
    return QuotaChange(tenant, before.granted, after.granted, capped, overridden)


def _warnings(request: Request, terms: Grant, changes: list[QuotaChange], caps: Quota) -> list[str]:
    granted, warnings = Quota.of(terms.quota), []
    if request.kind == RequestKind.OVERRIDE:
        if granted.capped(caps) != granted:
            warnings.append(_("This is above the caps, which do not apply to a personal quota."))
        if request.tenant.quota:
            warnings.append(_("It replaces their present personal quota, which does not come back afterwards."))
    elif granted.capped(caps) != granted:
        warnings.append(_("This is above the caps, so nobody would get all of it."))
    if request.kind == RequestKind.WORKSPACE and Workspace.objects.filter(name=terms.workspace_name).exists():
        warnings.append(_("The name `%s` is taken. Choose another before you approve.") % terms.workspace_name)
    if request.workspace and request.workspace.archived_at:
        warnings.append(_("The workspace is archived, so nobody gains anything until it is restored."))
    if losers := sum(change.before.exceeds(change.after) for change in changes):
        message = ngettext(
            "%d person would have less of something than now.",
            "%d people would have less of something than now.",
            losers,
        )
        warnings.append(message % losers)
    return warnings
