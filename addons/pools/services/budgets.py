"""What a workspace's pools may use, and the room that this makes in its namespace."""

from dataclasses import replace
from fractions import Fraction

from django.conf import settings

from addons.pools import kinds, pod_template
from addons.pools.models import Budget, Pool, Server
from addons.pools.specs import PoolSpec
from core import quantity
from core.actor import Actor
from core.audit.models import record
from core.kube import grants, metadata
from core.kube.kinds import NETWORK_POLICY, RESOURCE_QUOTA, ROLE_BINDING, Object, name_of
from core.kube.manifests import ManifestBuilder, egress, pod_security, role_ref, service_account
from core.kube.pods import extended
from core.quota import (
    REQUIRED_PARTS,
    STORAGE,
    Quota,
    clean_quota,
    is_extended,
    keeping,
    quota_key,
    resource_name,
    spell,
)
from core.sync import edits, queue
from core.sync.namespaces import DesiredState, NamespacePlan
from core.transactions import writing
from workspaces.models import Workspace


def default() -> Quota:
    return Quota.of({**settings.PORTAL_POOL_BUDGET, "instances": int(settings.PORTAL_POOL_BUDGET["instances"])})


def own(workspace: Workspace) -> Object | None:
    return Budget.objects.filter(workspace=workspace).values_list("quota", flat=True).first()


def of(workspace: Workspace) -> Quota:
    quota = own(workspace)
    return Quota.of(quota) if quota else default()


def used(workspace: Workspace) -> Quota:
    sizes = Server.objects.filter(pool__workspace=workspace, retired=False).values_list("size", flat=True)
    return Quota.total(map(Quota.of, sizes))


def size_of(template: Object) -> Quota:
    """What one pod of a clean template takes from the budget, with its GPUs and the like."""
    spec = {
        group: [{**one, "resources": pod_template.resources(one)} for one in template["spec"].get(group) or ()]
        for group in ("initContainers", "containers")
    }
    return replace(pod_template.size(template), other=extended({"spec": spec}))


def server_size(plan: PoolSpec) -> Quota:
    return size_of(plan.fields["template"]) if "template" in plan.fields else plan.size


def counted(workspace: Workspace, budget: Quota, plan: PoolSpec) -> Quota:
    """The size of a pool's server. Until the site enforces, a resource that the budget does not name is free."""
    size = server_size(plan)
    if size.other and not workspace.namespace.enforced:
        return replace(size, other={name: amount for name, amount in size.other.items() if name in budget.other})
    return size


def room(budget: Quota, taken: Quota, size: Quota) -> int:
    """How many more servers of this size fit. Negative when the budget is overdrawn."""
    parts = [(getattr(budget, part) - getattr(taken, part), getattr(size, part)) for part in REQUIRED_PARTS]
    parts += [(budget.amount(name) - taken.amount(name), each) for name, each in size.other.items()]
    return min(int(free // each) for free, each in parts if each)


def room_for(workspace: Workspace, plan: PoolSpec, taken: Quota | None = None) -> int:
    """How many of a pool's servers fit in the workspace's budget, beside what is `taken`."""
    budget = of(workspace)
    return room(budget, taken or Quota(), counted(workspace, budget, plan))


@writing()
def change(*, actor: Actor, workspace: Workspace, quota: object) -> None:
    """None means the default. Below what is in use, unclaimed servers go and claimed ones stay."""
    actor.require_admin()
    edits.refresh(workspace)
    before = own(workspace)
    after = None if quota is None else clean_quota(keeping(before, quota), min_instances=0)
    if before != after:
        Budget.objects.update_or_create(workspace=workspace, defaults={"quota": after})
        record(
            actor, "set pool budget", "workspace", workspace.name, before={"budget": before}, after={"budget": after}
        )
        queue.touch(workspace)
        queue.mark_due(Pool.objects.filter(workspace=workspace))


def make_room(workspace: Workspace) -> None:
    """Have the workspace's own reconcile apply `extend`, after its pools have changed."""
    Budget.objects.get_or_create(workspace=workspace)
    queue.touch(workspace)


def extend(workspace: Workspace, plan: NamespacePlan) -> NamespacePlan:
    """Add the budget to the namespace's quota, shield servers from each other, and let the portal make pods there."""
    if not hasattr(workspace, "pool_budget"):
        return plan
    pools = [pool.outer_ports for pool in workspace.pools.all()]
    builder = ManifestBuilder(workspace.owner, metadata.selector())
    binding = builder.new(ROLE_BINDING, kinds.ROLE, workspace.namespace.name, roleRef=role_ref(kinds.ROLE))
    if pools:  # after the last one the binding stays, and names nobody
        binding["subjects"] = [service_account(metadata.MANAGER, settings.PORTAL_NAMESPACE)]
        budget = Quota.of(quota) if (quota := workspace.pool_budget.quota) else default()
        extra = _extra(budget, max(pools)) if plan.want is DesiredState.OPEN else {}
        grants.add_resources(plan.namespace, {key: spell(key, amount) for key, amount in extra.items()})
        for guard in plan.guards:
            if guard["kind"] == RESOURCE_QUOTA.name:
                _raise(guard["spec"]["hard"], extra)
            elif guard["kind"] == NETWORK_POLICY.name and guard["spec"]["ingress"] == [{"from": [{"podSelector": {}}]}]:
                guard["spec"]["podSelector"] = _servers("DoesNotExist")
        if settings.PORTAL_CROWNLABS:
            _guard(builder, plan)
    if pools or not settings.PORTAL_CROWNLABS:  # there it selects only servers, and so can outlast them
        _separate_egress(builder, plan, enforced=workspace.namespace.enforced)
    return replace(plan, bindings=[*plan.bindings, binding])


def _guard(builder: ManifestBuilder, plan: NamespacePlan) -> None:
    """In CrownLabs' layout the namespace has neither Pod Security nor a network policy, and servers need both."""
    plan.namespace["metadata"]["labels"] |= pod_security()
    spec: Object = {"podSelector": _servers("Exists"), "policyTypes": ["Ingress"]}
    plan.guards.append(builder.new(NETWORK_POLICY, kinds.ROLE, name_of(plan.namespace), spec=spec))


def _separate_egress(builder: ManifestBuilder, plan: NamespacePlan, *, enforced: bool) -> None:
    """Under one policy of both types, kube-router lets servers reach each other because its egress rules match."""
    selector, rules = _servers("Exists") if settings.PORTAL_CROWNLABS else {}, egress()
    spec = {"podSelector": selector, "policyTypes": ["Egress"], "egress": rules}
    policy = builder.new(NETWORK_POLICY, f"{kinds.ROLE}-egress", name_of(plan.namespace), spec=spec)
    if not (enforced and rules):
        plan.retired.append(policy)
        return
    for guard in plan.guards:
        if guard["kind"] == NETWORK_POLICY.name and guard["spec"].pop("egress", None):
            guard["spec"]["policyTypes"] = ["Ingress"]
    plan.guards.insert(1, policy)  # after the quota, and before the policy that gives the rules up


def _servers(operator: str) -> Object:
    return {"matchExpressions": [{"key": kinds.POOL, "operator": operator}]}


def _extra(budget: Quota, ports: int) -> dict[str, Fraction]:
    """What the namespace needs for this budget, under a ResourceQuota's keys."""
    servers, exposure, disk = budget.instances, settings.PORTAL_POOL_EXPOSURE, "ephemeral-storage"
    extra: dict[str, Fraction | int] = {
        **dict.fromkeys(("limits.cpu", "requests.cpu"), budget.cpu),
        **dict.fromkeys(("limits.memory", "requests.memory"), budget.memory),
        **dict.fromkeys(("pods", "count/pods", "services"), servers),
        f"limits.{disk}": servers * quantity.parse(settings.PORTAL_CONTAINER_LIMIT[disk]),
        f"requests.{disk}": servers * quantity.parse(settings.PORTAL_CONTAINER_REQUEST[disk]),
        "services.nodeports": 0 if exposure == "ClusterIP" else servers * ports,
        "services.loadbalancers": servers if exposure == "LoadBalancer" and ports else 0,
    }
    for name, amount in (*budget.other.items(), (STORAGE, budget.disk)):
        extra[quota_key(name)] = extra.get(quota_key(name), 0) + amount
    return {key: Fraction(amount) for key, amount in extra.items()}


def _raise(hard: dict[str, str], extra: dict[str, Fraction]) -> None:
    """What has no limit stays so, except for GPUs and the like: nobody has those without a grant."""
    for key, amount in extra.items():
        if key in hard or is_extended(resource_name(key)):
            hard[key] = spell(key, quantity.parse(hard.get(key, 0)) + amount)
