"""A reconcile of one classifier: evaluate it, settle its labels, and say so in the cluster.

Classifiers are evaluated on a timer. Watching the kinds that they select would need more rights, and a copy of each.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from addons import hooks
from addons.classifiers import evaluation, manifests, specs
from addons.classifiers.evaluation import Undecidable
from addons.classifiers.manifests import CLUSTER, CONFIG_MAP, FINALIZER, OWNERS, REPORT
from addons.classifiers.models import Classifier
from addons.classifiers.services import label_owners
from core.errors import Fault, Refused
from core.kube import apply, events, kinds
from core.kube.client import Client
from core.kube.kinds import Kind, Object, is_terminating, labels_of
from core.kube.rest import KubeError
from core.sync.cluster_owned import ClusterOwnedReconciler
from core.sync.reconcilers import ReconcileResult
from core.text import printable
from core.transactions import writing

INTERVAL = timedelta(minutes=1)
MAX_WORDS = 1500  # characters of a reason or a failure


class ClassifierReconciler(ClusterOwnedReconciler[Classifier]):
    model = Classifier
    kinds = (manifests.CLASSIFIER, manifests.OLDER_CLASSIFIER)

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        outcome = super().run(pk, still_leased)
        if outcome.faults and (row := Classifier.objects.filter(pk=pk).exclude(live={}).first()):
            with suppress(Fault):  # the reconcile is tried again anyway
                self._let_definition_go(Client(still_leased), row)
        return outcome

    def _let_definition_go(self, client: Client, row: Classifier) -> None:
        """A CRD that is being deleted waits for our finalizer. The row stays, and the CR returns with the CRD."""
        kind = next(kind for kind in self.kinds if kind.api_version == row.live["apiVersion"])
        crd = client.get(kinds.CRD, kind.definition)
        if crd and is_terminating(crd) and (cr := client.get(kind, row.name)):
            set_finalizer(client, kind, cr, present=False)

    def vet(self, kind: Kind, row: Classifier) -> None:
        if kind is manifests.OLDER_CLASSIFIER:
            try:
                specs.require_v1alpha1(row.spec)
            except Refused as refusal:
                raise Undecidable(specs.in_words(refusal)) from refusal

    def act(self, client: Client, kind: Kind, row: Classifier, outcome: ReconcileResult) -> None:
        if is_terminating(row.live):
            self._release(client, kind, row)
            return
        row.live = set_finalizer(client, kind, row.live, present=True)
        self._evaluate(client, row)
        outcome.again_at = timezone.now() + INTERVAL
        if not label_cluster(client):
            outcome.problems.append(
                f"The ConfigMap `{manifests.CLUSTER}` is missing. Run `tenant-portal manifests | kubectl apply -f -`."
            )
        tell(client, kind, row)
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
                label_owners.claim(row, labels, inherited)
            if row.pending or before != (row.matches, row.reason, row.failure):
                hooks.requirements_changed.send(Classifier)

    def _release(self, client: Client, kind: Kind, row: Classifier) -> None:
        client.before_write()
        with writing():
            label_owners.claim(row, {})
        label_cluster(client)
        remove_report(client, row.name)
        row.live = set_finalizer(client, kind, row.live, present=False)

    def forget(self, row: Classifier) -> None:
        label_owners.claim(row, {})
        row.delete()
        hooks.requirements_changed.send(Classifier)

    def resync(self, client: Client) -> None:
        """The last classifier, if its finalizer was taken off by hand, leaves no reconcile to remove its labels."""
        super().resync(client)
        if not Classifier.objects.exists():
            label_cluster(client)


def label_cluster(client: Client) -> bool:
    """Whether the ConfigMap exists. It is read before the claims, so of two reconciles the staler one gets a 409."""
    live = client.get(CONFIG_MAP, CLUSTER, settings.PORTAL_NAMESPACE)
    if not live:
        return False
    held = label_owners.owners()
    earlier = live.get("data", {}).get(OWNERS, "")
    dropped = dict.fromkeys(line.partition(":")[0] for line in earlier.splitlines())
    patch = {
        "metadata": {"labels": dropped | {key: claim.value for key, claim in held.items()}},
        "data": {OWNERS: "".join(f"{key}: {claim.classifier.name}\n" for key, claim in held.items())},
    }
    wanted = apply.patched(live, patch)
    if (labels_of(wanted), wanted["data"][OWNERS]) != (labels_of(live), earlier):
        client.patch(CONFIG_MAP, live, patch)
    return True


def set_finalizer(client: Client, kind: Kind, cr: Object, *, present: bool) -> Object:
    finalizers = cr["metadata"].get("finalizers", [])
    if (FINALIZER in finalizers) == present:
        return cr
    others = [one for one in finalizers if one != FINALIZER]
    return client.patch(kind, cr, {"metadata": {"finalizers": [*others, FINALIZER] if present else others}})


def tell(client: Client, kind: Kind, row: Classifier) -> None:
    """The status, and the report once there is a verdict."""
    managed, waiting = label_owners.split(row, label_owners.owners())
    status = manifests.status(row.live, bool(row.matches), managed, waiting, row.failure)
    row.live = _set_status(client, kind, row.live, status)
    served, live = _report(client, row.name)
    if row.matches is None or not served:
        return
    wanted = manifests.report(row.live, row.matches)
    if not live:
        live = client.create(REPORT, wanted)
    elif apply.patched(live, wanted) != live:
        live = client.patch(REPORT, live, wanted)
    _set_status(client, REPORT, live, manifests.report_status(row.live, managed, waiting, row.failure))


def remove_report(client: Client, name: str) -> None:
    if live := _report(client, name)[1]:
        client.delete(REPORT, live)


def _report(client: Client, name: str) -> tuple[bool, Object | None]:
    """Whether the cluster has reports at all, and this classifier's."""
    try:
        return True, client.get(REPORT, manifests.report_name(name), settings.PORTAL_NAMESPACE)
    except KubeError as error:
        if error.status != 404:
            raise
        return False, None


def _set_status(client: Client, kind: Kind, live: Object, status: Object) -> Object:
    patch = apply.merge_patch(live.get("status", {}), status)
    return client.patch(kind, live, {"status": patch}, "status") if patch else live
