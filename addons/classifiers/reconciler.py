"""A pass over one classifier: evaluate it, settle its labels, and say so in the cluster.

Classifiers are evaluated on a timer. Watching the kinds that they select would need more rights, and a copy of each.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from addons import hooks
from addons.classifiers import evaluation, manifests, ownership, publishing, specs
from addons.classifiers.listing import Undecidable
from addons.classifiers.models import Classifier
from core.errors import Fault, Refused
from core.kube import events, kinds
from core.kube.client import Client
from core.kube.kinds import Kind, is_terminating
from core.sync.mirrored import MirroredReconciler
from core.sync.reconcilers import Outcome
from core.text import printable
from core.transactions import writing

INTERVAL = timedelta(minutes=1)


class ClassifierReconciler(MirroredReconciler[Classifier]):
    model = Classifier
    kinds = (manifests.CLASSIFIER, manifests.OLDER_CLASSIFIER)

    def run(self, pk: int, still_leased: Callable[[], None]) -> Outcome:
        outcome = super().run(pk, still_leased)
        if outcome.faults and (row := Classifier.objects.filter(pk=pk).exclude(live={}).first()):
            with suppress(Fault):  # the pass is tried again anyway
                self._let_definition_go(Client(still_leased), row)
        return outcome

    def _let_definition_go(self, client: Client, row: Classifier) -> None:
        """A CRD that is being deleted waits for our finalizer. The row stays, and the CR returns with the CRD."""
        kind = next(kind for kind in self.kinds if kind.api_version == row.live["apiVersion"])
        crd = client.get(kinds.CRD, kind.definition)
        if crd and is_terminating(crd) and (cr := client.get(kind, row.name)):
            publishing.set_finalizer(client, kind, cr, present=False)

    def vet(self, kind: Kind, row: Classifier) -> None:
        if kind is manifests.OLDER_CLASSIFIER:
            try:
                specs.require_v1alpha1(row.spec)
            except Refused as refusal:
                raise Undecidable(specs.in_words(refusal)) from refusal

    def act(self, client: Client, kind: Kind, row: Classifier, outcome: Outcome) -> None:
        if is_terminating(row.live):
            self._release(client, kind, row)
            return
        row.live = publishing.set_finalizer(client, kind, row.live, present=True)
        failure = self._evaluate(client, row)
        outcome.again_at = timezone.now() + INTERVAL
        if not publishing.label_cluster(client):
            outcome.problems.append(
                f"The ConfigMap `{manifests.CLUSTER}` is missing. Run `tenant-portal manifests | kubectl apply -f -`."
            )
        publishing.tell(client, kind, row, failure)
        if failure:
            outcome.problems.append(failure)
            events.warn(client, kind, row.live, "EvaluationFailed", failure)

    def _evaluate(self, client: Client, row: Classifier) -> str:
        """Store a new verdict, or return why there is none. The old verdict and its labels then stay."""
        try:
            spec = specs.clean(row.live.get("spec", {}))
            verdict = evaluation.evaluate(client, spec)
        except Refused as refusal:
            return specs.in_words(refusal)
        except Undecidable as fault:
            return printable(fault, 1500)
        labels = {label["key"]: label["value"] for label in spec[specs.LABELS]} if verdict.matches else {}
        inherited = manifests.managed_by_status(row.live) if row.matches is None else []
        reason = printable(verdict.reason, 1500)
        is_news = row.pending or (row.matches, row.reason) != (verdict.matches, reason)
        row.matches, row.reason, row.evaluated_at = verdict.matches, reason, timezone.now()
        client.before_write()
        with writing():
            row.save(update_fields=["matches", "reason", "evaluated_at"])
            ownership.claim(row, labels, inherited)
            if is_news:
                hooks.requirements_changed.send(Classifier)
        return ""

    def _release(self, client: Client, kind: Kind, row: Classifier) -> None:
        client.before_write()
        with writing():
            ownership.claim(row, {})
        publishing.label_cluster(client)
        publishing.remove_report(client, row.name)
        row.live = publishing.set_finalizer(client, kind, row.live, present=False)

    def forget(self, row: Classifier) -> None:
        ownership.claim(row, {})
        row.delete()
        hooks.requirements_changed.send(Classifier)

    def survey(self, client: Client) -> None:
        """The last classifier, if its finalizer was taken off by hand, leaves no pass to remove its labels."""
        super().survey(client)
        if not Classifier.objects.exists():
            publishing.label_cluster(client)
