"""What `plan` shows: the drift and, where there is a takeover, what the reconciles after it would do."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from core.errors import Refused
from core.kube import apply, kinds, metadata
from core.kube.cache import ClusterCache
from core.kube.dry_run import DryRunClient
from core.kube.kinds import Kind, Object
from core.kube.metadata import Owner
from core.querysets import chunks
from core.sync import cr_adoption, crownlabs_takeover, drift, reconcilers
from core.sync.batch import Steps
from core.sync.drift import Drift
from core.transactions import writing


class _Draft(DryRunClient):
    """A dry run whose patches show in its cache."""

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        changed = apply.patched(live, patch)
        self.cache.put(kind, changed)
        return changed


@contextmanager
def preview(cache: ClusterCache) -> Iterator[list[Drift]]:
    """Spoils the cache. Inside the block the database looks as it would after a takeover; that is rolled back."""
    findings = list(drift.inspect(cache, drift.everyone(cache)))
    if all(found.inherited is None for found in findings):
        yield findings
        return
    with writing(dry_run=True):
        yield _with_their_reconciles(cache, findings)


def enforce_in(cache: ClusterCache) -> set[str]:
    """Bring the namespaces that do not enforce yet, in the cache, to how they would then be. Returns their names."""
    cached = (cache.get(kinds.NAMESPACE, name) or {} for _, name in cache.keys(kinds.NAMESPACE))
    owners = {
        kinds.name_of(item): owner
        for item in cached
        if (owner := Owner.of(item)) and kinds.labels_of(item).get(metadata.ADMISSION) != "enforce"
    }
    names = set()
    for reconciler in reconcilers.of_resources():
        for some in chunks(sorted({owner.name for owner in owners.values() if owner.kind == reconciler.model.kind})):
            for row in reconciler.rows().filter(name__in=some):
                for namespace in row.namespaces:
                    namespace.enforced = True
                    names.add(namespace.name)
                reconciler.converge(_Draft(cache), row, Steps())
    return names & owners.keys()


def _with_their_reconciles(cache: ClusterCache, findings: list[Drift]) -> list[Drift]:
    adopting: dict[Owner, Drift] = {}
    for found in findings:
        cr = cache.get(found.reconciler.kind, found.name)
        if found.inherited is not None:
            crownlabs_takeover.take_over(_Draft(cache), found.reconciler, found.name, found.inherited, lambda: "")
            adopting[found.owner] = found
        elif cr and not found.row and cr_adoption.is_adoptable(cr):
            with suppress(Refused), writing():
                cr_adoption.add_row(found.reconciler, cr, "")
            adopting[found.owner] = found
    later = {found.owner: found for found in drift.inspect(cache, drift.everyone(cache))}
    for owner, found in adopting.items():
        following = later[owner].changes if owner in later else []
        news = [change for change in following if change not in found.changes and change.detail != "metadata"]
        later[owner] = replace(found, changes=[*found.changes, *news])
    return [later[owner] for owner in dict.fromkeys([*adopting, *later])]
