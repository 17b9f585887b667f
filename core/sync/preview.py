"""What `plan` shows: the survey's findings and, where there is a takeover, what the passes after it would do."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from django.db import transaction

from core.errors import Refused
from core.kube import apply
from core.kube.kinds import Kind, Object
from core.kube.marks import Owner
from core.kube.mirror import Mirror, Rehearsal
from core.sync import adoption, survey, takeover
from core.sync.survey import Finding
from core.transactions import writing


class _Draft(Rehearsal):
    """A rehearsal whose patches show in its mirror."""

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        changed = apply.patched(live, patch)
        self.mirror.put(kind, changed)
        return changed


@contextmanager
def preview(mirror: Mirror) -> Iterator[list[Finding]]:
    """Spoils the mirror. Inside the block the database looks as it would after a takeover; that is rolled back."""
    findings = list(survey.inspect(mirror, survey.everyone(mirror)))
    if all(found.heirlooms is None for found in findings):
        yield findings
        return
    with writing():
        yield _with_their_passes(mirror, findings)
        transaction.set_rollback(True)


def _with_their_passes(mirror: Mirror, findings: list[Finding]) -> list[Finding]:
    adopting: dict[Owner, Finding] = {}
    for found in findings:
        cr = mirror.get(found.controller.kind, found.name)
        if found.heirlooms is not None:
            takeover.take_over(_Draft(mirror), found.controller, found.name, found.heirlooms, lambda: "")
            adopting[found.owner] = found
        elif cr and not found.row and adoption.is_adoptable(cr):
            with suppress(Refused), writing():
                adoption.add_row(found.controller, cr, "")
            adopting[found.owner] = found
    later = {found.owner: found for found in survey.inspect(mirror, survey.everyone(mirror))}
    for owner, found in adopting.items():
        following = later[owner].changes if owner in later else []
        news = [change for change in following if change not in found.changes and change.detail != "metadata"]
        later[owner] = replace(found, changes=[*found.changes, *news])
    return [later[owner] for owner in dict.fromkeys([*adopting, *later])]
