"""Teams, as the sync engine knows them."""

from collections.abc import Callable, Iterator

from core.kube import kinds
from core.kube.cache import ClusterCache
from core.kube.client import Client
from core.kube.dry_run import DryRunClient, PlannedChange
from core.kube.kinds import name_of
from core.kube.metadata import Owner
from core.sync import cr_adoption, namespaces, queue
from core.sync.batch import Steps
from core.sync.models import ManagedNamespace
from core.sync.namespaces import NamespacePlan
from core.sync.reconcilers import NamespaceReconciler, ReconcileResult
from teaching.assignments import manifests, records
from teaching.assignments.manifests import PodRule, TeamState
from teaching.assignments.models import Team
from teaching.assignments.reconciler import batches, namespace, recovery, states
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace


class TeamReconciler(NamespaceReconciler):
    model = Team
    owner_field = "key"

    def run_batch(self, pks: list[int], still_leased: Callable[[], None]) -> dict[int, ReconcileResult]:
        return batches.run(pks, still_leased)

    def differences(
        self, cache: ClusterCache, names: list[str]
    ) -> Iterator[tuple[str, Team | None, list[PlannedChange]]]:
        known = {state.team.key: state for state in states.of(self.named(names).defer("written"))}
        for name in names:
            if state := known.get(name):
                yield name, state.team, _dry_run(cache, state)
            else:
                yield name, None, _unknown(cache, name)

    def repair(self, row: Team, *, bulk: bool) -> None:
        queue.mark_due(Team.objects.filter(pk=row.pk), bulk=bulk, written={})

    def adopt(self, client: Client, namespace: str) -> None:
        recovery.adopt_team(client, namespace)

    def open_plan(self, namespace: ManagedNamespace) -> NamespacePlan | None:
        found = states.of(Team.objects.filter(namespace=namespace))
        return manifests.namespace_plan(found[0]) if found and found[0].team.active else None


def _dry_run(cache: ClusterCache, state: TeamState) -> list[PlannedChange]:
    dry_run, steps, home = DryRunClient(cache), Steps(), state.team.namespace
    before = namespaces.observed(home)
    with steps.step():
        namespace.end_access(dry_run, state)
        namespace.converge(dry_run, state, steps, {})
        if home.usable and state.pods is PodRule.STOP:
            dry_run.stop_pods(home.name)
    if any(isinstance(fault, recovery.ClusterIsNewer) for fault in steps.faults):
        return [PlannedChange("import", kinds.NAMESPACE.name, home.name, "the cluster is newer than the database")]
    changes = dry_run.changes + [PlannedChange("report", "Team", state.team.key, str(one)) for one in steps.faults]
    if not changes and before != namespaces.observed(home):
        changes.append(PlannedChange("change", "Team", state.team.key, "state of its namespace"))
    return changes


def _unknown(cache: ClusterCache, key: str) -> list[PlannedChange]:
    changes = []
    for item in filter(cr_adoption.is_adoptable, cache.owned(kinds.NAMESPACE, Owner(Team.kind, key))):
        parsed = records.read(Team, item)
        if parsed and _is_known(cache, parsed[1]["workspace"]):
            changes.append(PlannedChange("adopt", kinds.NAMESPACE.name, name_of(item), f"of team {key}"))
        else:
            detail = "its team's record is garbled, or its workspace unknown; left as it is"
            changes.append(PlannedChange("report", kinds.NAMESPACE.name, name_of(item), detail))
    return changes


def _is_known(cache: ClusterCache, workspace: str) -> bool:
    """It has a row, or is about to get one."""
    kept = cache.owned(kinds.NAMESPACE, Owner(Workspace.kind, workspace))
    is_coming = cr_adoption.is_adoptable(cache.get(WORKSPACE, workspace)) or any(
        map(cr_adoption.is_deleted_owners, kept)
    )
    return is_coming or Workspace.objects.filter(name=workspace).exists()
