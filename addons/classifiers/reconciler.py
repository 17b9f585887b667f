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
MAX_WORDS = 1500  # characters of a reason or a failure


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
        self._evaluate(client, row)
        outcome.again_at = timezone.now() + INTERVAL
        if not publishing.label_cluster(client):
            outcome.problems.append(
                f"The ConfigMap `{manifests.CLUSTER}` is missing. Run `tenant-portal manifests | kubectl apply -f -`."
            )
        publishing.tell(client, kind, row)
        if row.failure:
            outcome.problems.append(row.failure)
            events.warn(client, kind, row.live, "EvaluationFailed", row.failure)

    def _evaluate(self, client: Client, row: Classifier) -> None:
        """Store a new verdict, or else why there is none. The old verdict and its labels then stay."""
        before, labels = (row.matches, row.reason, row.failure), None
        inherited = manifests.managed_by_status(row.live) if row.matches is None else []
        try:
            spec = specs.clean(row.live.get("spec", {}))
            verdict = evaluation.evaluate(client, spec)
        except Refused as refusal:
            row.failure = specs.in_words(refusal)
        except Undecidable as fault:
            row.failure = printable(fault, MAX_WORDS)
        else:
            row.matches, row.reason = verdict.matches, printable(verdict.reason, MAX_WORDS)
            row.failure, row.evaluated_at = "", timezone.now()
            labels = specs.labels_of(spec) if verdict.matches else {}
        client.before_write()
        with writing():
            row.save(update_fields=["matches", "reason", "failure", "evaluated_at"])
            if labels is not None:
                ownership.claim(row, labels, inherited)
            if row.pending or before != (row.matches, row.reason, row.failure):
                hooks.requirements_changed.send(Classifier)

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
