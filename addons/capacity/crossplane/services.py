"""Creating, adopting and editing cloud resources. There is no deleting: the portal's account has no such right.

`fields` may hold `spec` (a merge patch), `paused`, `externalName`, `workspace` and, for ECS, `preset`.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _

from addons.access import require_admin
from addons.capacity import services as questions
from addons.capacity.crossplane import ecs, nodepool, shapes
from addons.capacity.crossplane.managed import DELETE, EXTERNAL_NAME, PAUSED, UPDATE, WORKSPACE, Managed
from addons.capacity.crossplane.shapes import at
from addons.capacity.models import CapacityProviders, Census, CloudResource, NodePool
from core import names
from core.actor import Actor
from core.audit.models import record
from core.errors import NotFound, Refusals, Refused
from core.kube.kinds import Object, is_terminating
from core.schema import UnknownField
from core.sync import cluster_owned
from core.text import clean_choice, clean_flag, clean_text, printable
from core.transactions import writing
from tenants.keys import parsing
from tenants.models import Account, SshKey
from workspaces.models import Workspace

R = TypeVar("R", bound=CloudResource)
MAX_TASKS = 100_000


def installed(model: type[CloudResource]) -> bool:
    return model.kind in Census.latest().kinds


def find(actor: Actor, model: type[R], name: str) -> R:
    actor.require_sees_all()
    row = model.objects.filter(name=name).first() if names.is_object_name(name) else None
    if row is None:
        raise NotFound(_("There is no such %s.") % model.type.kind.name)
    return row


@writing()
def create(*, actor: Actor, model: type[R], name: object, fields: Mapping[str, Any]) -> R:
    """Unlike Crossplane's own default, ours leaves the cloud resource alone when the object is deleted."""
    require_admin(actor)
    row = model(name=names.clean_name("name", name))
    if not installed(model):
        raise Refused("", _("The cluster has no `%s` CRD. Install its provider first.") % model.type.kind.definition)
    if model.objects.filter(name=row.name).exists():
        raise Refused("name", _("`%s` exists already.") % row.name)
    blank = {"metadata": {"name": row.name}, "spec": {"deletionPolicy": "Orphan"}}
    cluster_owned.stage(actor, row, _changed(row, blank, fields), "create")
    return model.objects.get(pk=row.pk)


@writing()
def update(*, actor: Actor, row: R, fields: Mapping[str, Any], action: str = "update", note: str = "") -> R:
    require_admin(actor)
    row = find(actor, type(row), row.name)
    if is_terminating(row.cr):
        raise Refused("", _("This object is being deleted. A change now could take the cloud resource with it."))
    cr = _changed(row, row.cr, fields)
    before, after = (_audited(Managed(item)) for item in (row.cr, cr))
    cluster_owned.stage(actor, row, cr, action, before=before, after=after, note=note)
    return find(actor, type(row), row.name)


@writing()
def withdraw(*, actor: Actor, row: CloudResource) -> None:
    """Take back what the cluster has not taken in. An object that never reached it is forgotten."""
    require_admin(actor)
    row = find(actor, type(row), row.name)
    if not row.edit:
        raise Refused("", _("Every change is in the cluster already."))
    if row.lease_until and row.lease_until > timezone.now():
        raise Refused("", _("It is being written at this moment. Look again in a few seconds."))
    if row.live:
        cluster_owned.stage(actor, row, row.live, "withdraw")
    else:
        record(actor, "withdraw", row.kind, row.name, before=row.spec)
        row.delete()


def obstacle_to_resizing(pool: NodePool) -> str:
    if pool.managed.paused:
        return _("This pool is paused. Resume it first.")
    if not pool.managed.may(UPDATE):
        return _("This pool's `managementPolicies` do not allow `Update`, so its provider would not resize it.")
    return ""


def approve(*, actor: Actor, pool: NodePool, question: Mapping[str, Any], least: int, most: int) -> NodePool:
    """Write the recommendation that the admin saw. It goes to `forProvider`: `initProvider` resizes nothing."""
    require_admin(actor)
    plan = questions.plan(actor=actor, question=question, pool=pool)
    counts = {"minNodeCount": plan.recommendation.minimum, "maxNodeCount": plan.recommendation.maximum}
    if (least, most) != tuple(counts.values()):
        message = _("The recommendation is now %(minNodeCount)d to %(maxNodeCount)d nodes. Nothing was changed.")
        raise Refused("", message % counts)
    note = f"Recommended for {plan.concurrency}% of the quota at once, under a cap of {plan.recommendation.cap}."
    with writing():
        if obstacle := obstacle_to_resizing(find(actor, NodePool, pool.name)):
            raise Refused("", obstacle)
        fields = {"spec": {"forProvider": {"autoscaling": [counts]}}}
        return update(actor=actor, row=pool, fields=fields, action="resize", note=note)


def split(*, actor: Actor, row: CapacityProviders, tasks: int, preset: str = "") -> list[tuple[ecs.Share, int]]:
    """About how many of `tasks` each provider gets, under the row's strategy or under a preset."""
    actor.require_sees_all()
    for refusal in shapes.misfits(range(1, MAX_TASKS + 1), tasks, "tasks"):
        raise refusal
    parameters = ecs.preset(clean_choice("preset", preset, ecs.PRESETS), []) if preset else row.managed.current
    strategy = ecs.strategy_of(parameters)
    return list(zip(strategy, ecs.split(strategy, tasks), strict=True))


def problems(row: CloudResource) -> list[Refused]:
    """What is wrong with an object as it stands, such as one that `kubectl` made. Newer fields are not wrong."""
    found = [*row.type.problems(row.managed), *_clashes(row, row.managed)]
    return [refusal for refusal in found if not isinstance(refusal, UnknownField)]


def _audited(managed: Managed) -> Object:
    marks = {"paused": managed.pause_marked, "externalName": managed.external_name, "workspace": managed.workspace}
    return managed.spec | {name: value for name, value in marks.items() if value}


def _changed(row: CloudResource, cr: Object, fields: Mapping[str, Any]) -> Object:
    """`cr` with `fields`, if that adds no problem. Those that it has already must not stand in the way of pausing."""
    type_, before, after = row.type, Managed(cr), Managed(deepcopy(cr))
    patch = fields.get("spec", {})
    after.item["spec"] = shapes.patched(type_.shape, before.spec, patch)
    _annotate(after.item, fields)
    known = {(refusal.field, refusal.message) for refusal in type_.problems(before)} if row.pk else set()

    def refuse_new(found: list[Refused]) -> None:
        if new := [refusal for refusal in found if (refusal.field, refusal.message) not in known]:
            raise Refusals(new)

    refuse_new(list(shapes.misfits(type_.shape, after.item["spec"], "spec")))
    _keep_cloud_resource(before, after, patch)
    if before.observed and after.writes and after.policies != before.policies and not before.may(UPDATE):
        # Left unset, the provider would empty or default what the resource has now.
        after.spec["forProvider"] = shapes.completed(type_.shape["forProvider*"], after.written, before.observed)
    if isinstance(row, CapacityProviders):
        _settle_ecs(before, after, fields.get("preset"), new=not row.pk)
    if row.pk:
        known |= {(refusal.field, refusal.message) for refusal in _clashes(row, before)}
    refuse_new([*type_.problems(after), *type_.forbidden_changes(before, after), *_clashes(row, after)])
    if isinstance(row, NodePool):
        _refuse_tenants_keys(before, after)
    return after.item


def _keep_cloud_resource(before: Managed, after: Managed, patch: Object) -> None:
    """The CRD fills in `deletionPolicy: Delete`, and `*` brings it to life. Only an edit that says so may do that."""
    asked = patch.get("deletionPolicy") == "Delete" or DELETE in after.policies
    if after.deletes_cloud_resource and not before.deletes_cloud_resource and not asked:
        after.spec["deletionPolicy"] = "Orphan"


def _settle_ecs(before: Managed, after: Managed, preset: object, *, new: bool) -> None:
    for name in (ecs.PROVIDERS, ecs.STRATEGY):
        if name in before.written and name not in after.wanted:
            after.written[name] = []  # left unset, LateInitialize could fill it again from the cloud
    if not before.writes and after.writes and not before.observed:
        message = _(
            "Wait for the provider's report, which needs `Observe`. "
            "Taking over blind would replace what the ECS cluster has."
        )
        raise Refused("spec.managementPolicies", message)
    if after.only_observes and not before.may_exist and "clusterName" in after.wanted:
        _annotate(after.item, {"externalName": after.wanted["clusterName"]})  # the provider finds it by this
    if preset:
        name = clean_choice("preset", preset, ecs.PRESETS)
        if not new and not after.may(UPDATE):
            raise Refused("preset", _("The `managementPolicies` do not allow `Update`, so a preset would do nothing."))
        after.spec["forProvider"] = after.written | ecs.preset(name, after.current.get(ecs.PROVIDERS, []))


def _annotate(cr: Object, fields: Mapping[str, Any]) -> None:
    notes = {}
    if "paused" in fields and clean_flag("paused", fields["paused"]) != Managed(cr).pause_marked:
        notes[PAUSED] = "true" if fields["paused"] else ""
    if "externalName" in fields:
        notes[EXTERNAL_NAME] = clean_text("externalName", fields["externalName"], required=False)
    if "workspace" in fields:
        name = notes[WORKSPACE] = clean_text("workspace", fields["workspace"], required=False)
        if name not in ("", Managed(cr).workspace) and not Workspace.objects.filter(name=name).exists():
            raise Refused("workspace", _("There is no workspace `%s`.") % name)
    present = cr["metadata"].get("annotations", {})
    if present or any(notes.values()):
        cr["metadata"]["annotations"] = {key: text for key, text in (present | notes).items() if notes.get(key, True)}


def _clashes(row: CloudResource, managed: Managed) -> list[Refused]:
    """Two objects that write to one cloud resource would undo each other's work for ever."""
    target = row.type.target(managed)
    message = _("`%s` already manages this in the cloud. Edit that one instead.")
    return [
        Refused(f"spec.forProvider.{row.type.parent}", message % other.name)
        for other in type(row).objects.exclude(name=row.name)
        if managed.writes and other.managed.writes and row.type.target(other.managed) == target
    ]


def _refuse_tenants_keys(before: Managed, after: Managed) -> None:
    for part in ("forProvider", "initProvider"):
        path = f"{part}.{nodepool.KEY}"
        key = at(after.spec, path)
        if not key or key in (at(before.spec, path), at(before.observed, nodepool.KEY)):
            continue
        try:
            fingerprint = parsing.parse(key).fingerprint
        except parsing.BadKey as problem:
            raise Refused(f"spec.{path}", str(problem)) from None
        admins = Account.objects.filter(is_admin=True).exclude(sub=None).values("sub")
        if held := SshKey.objects.filter(fingerprint=fingerprint).exclude(tenant__sub__in=admins).first():
            message = _("This key is `%s`'s, who is no admin. It would open the nodes themselves; use an operator's.")
            raise Refused(f"spec.{path}", message % printable(held.tenant.username))
