"""Changes to a pool. All need a manager of its workspace, or an admin."""

import uuid
from collections.abc import Mapping
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from addons.pools import pod_template, specs
from addons.pools.models import Ending, Pool
from addons.pools.scaling import WARM
from addons.pools.services import budgets, claim_endings
from addons.pools.specs import PoolSpec
from core.actor import Actor
from core.audit.models import record
from core.errors import NotFound, Refused
from core.fields import clean_fields
from core.kube.kinds import Object
from core.quota import Quota, spell
from core.sync import cluster_owned, edits, queue
from core.text import clean_time, timestamp
from core.transactions import writing
from tenants.enrolment.access import require_manager
from workspaces.models import Workspace

MAX_POOLS = 20
_ALWAYS_SET = ("titleID", "buildID", "standingBy", "max", "portsToExpose", "template")


@writing()
def create(*, actor: Actor, workspace: Workspace, name: object, fields: Mapping[str, Any]) -> Pool:
    """The name and `titleID` stand in for each other. By default `buildID` is new, and every named port is exposed."""
    require_manager(actor, workspace.name)
    edits.refresh(workspace)
    if not workspace.active:
        raise Refused("", _("This workspace is archived, so it can have no new pool."))
    values = clean_fields(specs.FIELDS, fields, required=("template", "standingBy", "max"))
    others = Pool.objects.filter(workspace=workspace)
    if name is None and "titleID" in values:
        name = specs.name_for(values["titleID"], set(others.values_list("name", flat=True)))
    name = specs.clean_name(name)
    named = [port.number for port in pod_template.declared_ports(values["template"]) if port.name]
    values = {"titleID": name, "buildID": str(uuid.uuid4()), "portsToExpose": list(dict.fromkeys(named))} | values
    if other := others.filter(name=name).first():
        taken = (
            _("`%s` is still being deleted. Try again in a moment.") if other.deleted_at else _("`%s` already exists.")
        )
        raise Refused("name", taken % name)
    if others.count() >= MAX_POOLS:
        raise Refused("", _("A workspace can have %d pools. Delete one first.") % MAX_POOLS)
    pool = Pool(name=name, namespace=workspace.namespace.name, workspace=workspace)
    take_build_id(pool, values["buildID"])
    cr = specs.write({}, values)
    pool.outer_ports = len(_check(pool, cr, values).ports)
    cluster_owned.stage(actor, pool, cr, "create", workspace=workspace.name, before={}, after=_summary(values))
    budgets.make_room(workspace)
    return pool


@writing()
def update(*, actor: Actor, pool: Pool, changes: Mapping[str, Any]) -> None:
    """A new template reaches new servers, and replaces those that never became ready."""
    _open(actor, pool)
    present = pool.plan.fields
    if changes.get("name", pool.name) != pool.name:
        raise Refused("name", _("This cannot be changed. It is `%s`.") % pool.name)
    removed = {name: None for name, value in changes.items() if value is None}
    unknown: Object = {
        name: None for name in removed if name in pool.spec and name not in specs.FIELDS
    }  # from `kubectl`
    needed = [name for name in _ALWAYS_SET if name in removed]
    given = {name: value for name, value in changes.items() if name not in ("name", *unknown, *needed)}
    values = clean_fields(specs.FIELDS, given) | unknown  # first, since a misspelt name also removes a field
    if needed:
        raise Refused(needed[0], _("Every pool has this field, so it cannot be removed. Put it back."))
    values = {name: value for name, value in values.items() if name not in present or present[name] != value}
    if values.get("buildID", pool.build_id) != pool.build_id:
        take_build_id(pool, values["buildID"])
    cr = specs.write(pool.cr, values)
    plan = _check(pool, cr, values)
    before = _summary({name: present.get(name) for name in values})
    cluster_owned.stage(actor, pool, cr, workspace=pool.workspace.name, before=before, after=_summary(values))
    pool.plan = plan


@writing()
def add_warm_up(*, actor: Actor, pool: Pool, warm_up: Mapping[str, Any]) -> None:
    """Those that are over are dropped."""
    _open(actor, pool)
    (new,), now = specs.FIELDS["warmUps"]([warm_up]), timestamp(timezone.now())
    if new["endsAt"] <= now:
        raise Refused("warmUps.endsAt", _("This time has passed."))
    coming = [entry for entry in pool.plan.fields.get("warmUps") or () if entry["endsAt"] > now and entry != new]
    update(actor=actor, pool=pool, changes={"warmUps": [*coming, new]})


@writing()
def cancel_warm_up(*, actor: Actor, pool: Pool, starts_at: str, ends_at: str) -> None:
    _open(actor, pool)
    entries, span = (
        pool.plan.fields.get("warmUps") or (),
        [timestamp(clean_time("", at)) for at in (starts_at, ends_at)],
    )
    kept = [entry for entry in entries if [entry["startsAt"], entry["endsAt"]] != span]
    update(actor=actor, pool=pool, changes={"warmUps": kept or None})


@writing()
def reset(*, actor: Actor, pool: Pool) -> None:
    """Forget the crashes, and replace the unclaimed servers that run an earlier template."""
    _open(actor, pool)
    record(actor, "reset", pool.kind, pool.name, workspace=pool.workspace.name, before={"crashesCount": pool.crashes})
    pool.crashes, pool.last_crash, pool.early_exits, pool.paused_until = 0, "", 0, None
    pool.save(update_fields=["crashes", "last_crash", "early_exits", "paused_until"])
    pool.servers.filter(claim=None, state__in=WARM).exclude(revision=pool.plan.revision).update(retired=True)
    queue.touch(pool)


@writing()
def delete(*, actor: Actor, pool: Pool) -> None:
    """Its servers go with it, the claimed ones too."""
    _open(actor, pool)
    claim_endings.end(actor, pool.claims.all(), Ending.POOL_DELETED)
    cluster_owned.discard(actor, pool, workspace=pool.workspace.name)


def take_build_id(pool: Pool, build_id: str) -> None:
    """A pool keeps the first that no other in its workspace had. Call it inside `writing`."""
    if pool.build_id:
        raise Refused("buildID", _("This cannot be changed. It must be `%s`.") % pool.build_id)
    if other := Pool.objects.filter(workspace=pool.workspace, build_id=build_id).first():
        raise Refused("buildID", _("The pool `%s` has this `buildID`. Each needs its own.") % other.name)
    pool.build_id = build_id
    if pool.pk:
        pool.save(update_fields=["build_id"])


def _open(actor: Actor, pool: Pool) -> None:
    require_manager(actor, pool.workspace.name)
    if not Pool.objects.filter(pk=pool.pk, deleted_at=None).exists():
        raise NotFound(_("There is no such pool."))
    pool.refresh_from_db()
    pool.plan = PoolSpec.of(pool.cr)


def _check(pool: Pool, cr: Object, changed: Mapping[str, Any]) -> PoolSpec:
    """The rules that span fields. What `kubectl` left wrong elsewhere does not stand in the way of a change."""
    plan = PoolSpec.of(cr)
    if changed.keys() & {"template", "portsToExpose"}:
        for refusal in plan.refusals:
            if refusal.field == "portsToExpose":
                raise refusal
    wishes = {}
    if changed.keys() & {"standingBy", "max", "template"}:
        wishes["standingBy"] = plan.standing_by
    if changed.keys() & {"warmUps", "max", "template"}:
        coming = (item.servers for item in plan.warm_ups if item.ends_at > timezone.now())
        wishes["warmUps.servers"] = max(coming, default=0)
    budget = budgets.of(pool.workspace)
    size = budgets.counted(pool.workspace, budget, plan)
    for name, amount in size.other.items():
        if "template" in changed and amount > budget.amount(name):
            message = _(
                "Each server asks for %(asked)s `%(name)s`, and the workspace's budget for pools has %(has)s. "
                "Ask an admin to add it to the budget."
            )
            amounts = {"asked": spell(name, amount), "has": spell(name, budget.amount(name))}
            raise Refused("template", message % {"name": name, **amounts})
    fits = budgets.room(budget, Quota(), size)
    for field, count in wishes.items():
        words = {"count": count, "most": plan.most, "fits": fits}
        if count > plan.most:
            above = _("%(count)d servers cannot stand by in a pool of at most %(most)d. Raise the maximum too.")
            if field != "standingBy":
                above = _("A warm-up of %(count)d servers does not fit a pool of at most %(most)d. Raise the maximum.")
            raise Refused(field, above % words)
        if count > fits:
            message = _(
                "The workspace's budget holds %(fits)d servers of this size, not %(count)d. "
                "Make them smaller, or ask an admin for a larger budget."
            )
            raise Refused(field, message % words)
    return plan


def _summary(fields: Mapping[str, Any]) -> dict[str, Any]:
    """For the audit trail. A template may hold passwords, so it appears as its images."""
    shown = dict(fields)
    if shown.get("template"):
        shown["template"] = [container["image"] for container in shown["template"]["spec"]["containers"]]
    return shown
