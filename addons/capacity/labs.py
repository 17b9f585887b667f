"""Whether a workspace's lab can run: on the nodes, with the labels that it requires, and from its pools."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from addons import hooks
from addons.capacity import other_resources, planner
from addons.capacity.load import Load
from addons.capacity.supply import Supply, typical
from workspaces.models import Workspace


@dataclass(frozen=True)
class Lab:
    students: int
    workspace: Workspace | None
    supply: Supply
    taken: Load  # what the rest of the portal needs at that time

    def check(self, seat: Load, *, pools: bool) -> planner.Fit:
        if not self.workspace:
            return self._on_nodes(seat, {})
        fit = self._on_nodes(seat, other_resources.needs(self.workspace))
        if pools and (offers := hooks.offered(self.workspace)):
            # We do not know which pool the lab uses, so the largest decides, and each that is too small is named.
            served = [(offer, *self._served_by(offer)) for offer in offers]
            problems = [_too_small(offer, seats, reason) for offer, seats, reason in served if seats < self.students]
            fit = self._limited(fit, max(seats for _offer, seats, _reason in served), "pool", problems)
        if lacking := hooks.unmet(self.workspace, {}):
            message = _("The workspace requires `%(label)s`, which the cluster lacks. %(reason)s")
            fit = self._limited(fit, 0, "labels", [message % vars(item) for item in lacking])
        return fit

    def _on_nodes(self, seat: Load, wanted: Mapping[str, int]) -> planner.Fit:
        students, taken, supply = self.students, self.taken, self.supply
        if self.workspace and wanted:
            return other_resources.check_fit(
                students=students, seat=seat, wanted=wanted, taken=taken, nodes=supply.nodes, workspace=self.workspace
            )
        rooms = [node.room for node in supply.usable]
        return planner.check_fit(students=students, seat=seat, rooms=rooms, taken=taken, node=typical(supply.usable))

    def _served_by(self, offer: hooks.ServerOffer) -> tuple[int, str]:
        fit = self._on_nodes(Load(float(offer.cpu * 1000), float(offer.memory), 1), offer.other)
        if fit.seats > offer.most or (fit.seats == offer.most and not fit.problems):
            return offer.most, offer.reason
        return fit.seats, " ".join(fit.problems) or _("The nodes have room for no more of its servers.")

    def _limited(self, fit: planner.Fit, seats: int, limit: str, problems: list[str]) -> planner.Fit:
        """More nodes of the usual size are no answer to a limit that the lab runs into."""
        if seats < fit.seats:
            fit = replace(fit, seats=seats, limit=limit)
        more_nodes = None if seats < self.students else fit.more_nodes
        return replace(fit, more_nodes=more_nodes, problems=(*fit.problems, *problems))


def _too_small(offer: hooks.ServerOffer, seats: int, reason: str) -> str:
    message = ngettext(
        "The pool “%(name)s” can serve %(seats)d student. %(reason)s",
        "The pool “%(name)s” can serve %(seats)d students. %(reason)s",
        seats,
    )
    return message % {"name": offer.name, "seats": seats, "reason": reason}
