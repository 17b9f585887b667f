"""Applying objects as `kubectl apply --server-side` does, with whichever client is given."""

from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from core.kube import kinds
from core.kube.kinds import Kind, Object
from core.kube.quick import QuickClient
from core.kube.rest import KubeError
from core.text import hint_at
from tenants.workloads import refusals
from tenants.workloads.pasted import describe
from tenants.workloads.text import one_line

CREATED, CHANGED, UNCHANGED, REFUSED = "created", "changed", "unchanged", "refused"
# Under kubectl's name, a field that was applied there and is left out here is removed, and the other way round.
_OPTIONS = {"fieldManager": "kubectl", "force": "true", "fieldValidation": "Strict"}
_NEEDED_FIRST = ("ServiceAccount", "Role")  # admission looks these up, and a dry run has not made them


@dataclass(frozen=True)
class ApplyOutcome:
    subject: str  # such as `Deployment web`
    result: str
    reason: str = ""  # of a refusal, in plain words
    said: str = ""  # and in the cluster's
    warnings: list[str] = field(default_factory=list)
    path: str = ""  # of an accepted object, in the API
    stored: Object | None = field(default=None, repr=False)

    @property
    def refused(self) -> bool:
        return self.result == REFUSED


def apply(client: QuickClient, namespace: str, objects: list[Object], *, dry_run: bool) -> list[ApplyOutcome]:
    """An outcome for each of `pasted.read`'s objects. A refusal stops none of the others; an outage raises `Fault`."""
    served: dict[str, dict[str, Object]] = {}
    missing = [f'"{kinds.name_of(one)}" not found' for one in objects if dry_run and one["kind"] in _NEEDED_FIRST]
    outcomes = {}
    for index, item in sorted(enumerate(objects), key=lambda entry: entry[1]["kind"] not in _NEEDED_FIRST):
        if item["apiVersion"] not in served:
            served[item["apiVersion"]] = _discover(client, item["apiVersion"])
        if reason := _misplaced(item, namespace, served[item["apiVersion"]]):
            outcomes[index] = ApplyOutcome(describe(item), REFUSED, reason)
            continue
        kind = Kind(item["kind"], item["apiVersion"], served[item["apiVersion"]][item["kind"]]["name"])
        outcomes[index] = _apply_one(client, kind, namespace, item, dry_run)
        if outcomes[index].refused and any(words in outcomes[index].said for words in missing):
            outcomes[index] = ApplyOutcome(describe(item), CREATED)
    return [outcomes[index] for index in sorted(outcomes)]


def _discover(client: QuickClient, api_version: str) -> dict[str, Object]:
    try:
        found = client.request("GET", f"/{'apis' if '/' in api_version else 'api'}/{api_version}")
    except KubeError as error:
        if error.status != 404:
            raise
        return {}
    return {one["kind"]: one for one in found["resources"] if "/" not in one["name"]}


def _misplaced(item: Object, namespace: str, served: dict[str, Object]) -> str:
    words = {"kind": item["kind"], "version": item["apiVersion"], "namespace": namespace}
    if item["kind"] not in served:
        usual = {kind.name: kind.api_version for kind in vars(kinds).values() if isinstance(kind, Kind)}
        if (version := usual.get(item["kind"])) and version != item["apiVersion"]:
            return _("A `%(kind)s` needs `apiVersion: %(version)s`.") % (words | {"version": version})
        if not served:
            return _("This cluster has no `apiVersion: %(version)s`. Check the spelling.") % words
        message = _("There is no kind `%(kind)s` in `%(version)s`.") % words
        return f"{message} {hint_at(item['kind'], served)}"
    if not served[item["kind"]]["namespaced"]:
        return _("A `%(kind)s` belongs to the whole cluster, so only an administrator can make one.") % words
    if item["metadata"].get("namespace") not in (None, "", namespace):
        return _("It names another namespace. Remove `namespace`, and it goes into `%(namespace)s`.") % words
    return ""


def _apply_one(client: QuickClient, kind: Kind, namespace: str, item: Object, dry_run: bool) -> ApplyOutcome:
    name, seen = kinds.name_of(item), len(client.warnings)
    body = {**item, "metadata": {**item["metadata"], "namespace": namespace}}
    query = _OPTIONS | ({"dryRun": "All"} if dry_run else {})
    try:
        before = client.get(kind, name, namespace)
        after = client.request("PATCH", kind.path(name, namespace), body, query)
    except KubeError as error:
        # A field that the schema lacks is answered with 500.
        if error.status not in (400, 403, 404, 405, 409, 413, 415, 422) and "typed patch object" not in error.said:
            raise
        return ApplyOutcome(describe(item), REFUSED, refusals.explain(error.said), one_line(error.said, 2000))
    result = CREATED if not before else UNCHANGED if _content(before) == _content(after) else CHANGED
    warnings = [one_line(text, 600) for text in dict.fromkeys(client.warnings[seen:])]
    outcome = ApplyOutcome(describe(item), result, warnings=warnings, path=kind.path(name, namespace), stored=after)
    if dry_run and not before and (refusal := _try_pod(client, namespace, after)):
        return replace(outcome, warnings=[_("It is accepted, but its pods will be refused. %s") % refusal])
    return outcome


def _content(item: Object) -> Object:
    notes = {key: value for key, value in kinds.annotations_of(item).items() if "last-applied" not in key}
    return {**item, "status": None, "metadata": (kinds.labels_of(item), notes)}


def _try_pod(client: QuickClient, namespace: str, workload: Object) -> str:
    """The quota and Pod Security judge only pods, so a Deployment that can never run is accepted."""
    if workload["kind"] not in ("Deployment", "StatefulSet", "ReplicaSet", "Job"):
        return ""
    spec = workload["spec"]
    if spec.get("replicas") == 0 or spec.get("suspend"):
        return ""
    pod = {"metadata": {"generateName": "trial-"}, "spec": spec["template"]["spec"]}
    try:
        client.request("POST", kinds.POD.path(namespace=namespace), pod, {"dryRun": "All"})
    except KubeError as error:
        is_certain = error.status == 403 or "must be less than or equal to" in error.said
        if is_certain and "service account" not in error.said:
            return refusals.explain(error.said)
    return ""
