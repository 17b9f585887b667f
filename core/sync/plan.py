"""What `plan` shows: the drift and, where there is a takeover, what the reconciles after it would do."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from core.errors import Refused
from core.kube import apply
from core.kube.cache import ClusterCache
from core.kube.dry_run import DryRunClient
from core.kube.kinds import Kind, Object
from core.kube.metadata import Owner
from core.sync import cr_adoption, crownlabs_takeover, drift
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
