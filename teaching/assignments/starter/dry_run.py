"""Trying a starter before it is saved, under the rights and rules that members will have.

No team's namespace need exist yet, so the objects go to the probe namespace, each with the assignment's grants. That
has no quota, so what they need is added up here.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from core import quantity, quota
from core.errors import Refused
from core.kube import kinds, metadata, pods
from core.kube.kinds import Object, annotations_of, name_of
from core.kube.manifests import role_ref
from core.kube.quick import LIMIT_SECONDS
from teaching.assignments.changes import PREFIX
from teaching.assignments.collection.exports import RBAC_KINDS
from teaching.assignments.manifests import RBAC_ROLE, TeamState
from teaching.assignments.models import Assignment, Team
from teaching.assignments.starter import account, reading
from tenants.views import usage_bars
from tenants.workloads import applying
from tenants.workloads.pasted import describe

SHOWN = 5  # refusals
_WITH_PODS = ("Deployment", "ReplicaSet", "StatefulSet", "Job", "CronJob")


def check(assignment: Assignment) -> None:
    """It may be unsaved. Raises `Refused`, or `Fault` if the cluster cannot be asked. Use no transaction around it."""
    objects = reading.objects(assignment.starter, team="team-1", namespace=metadata.PROBE)
    granted, hard, limits = _rules_of(assignment)
    if reading.uses_host(assignment.starter) and not (settings.PORTAL_INGRESS_DOMAIN and metadata.INGRESS in granted):
        message = _("Teams have no `{{host}}`: that takes the internet, and a course that is granted Ingresses.")
        raise Refused(reading.FIELD, message)
    for item in objects:
        if not assignment.rbac and item["kind"] in (kind.name for kind in RBAC_KINDS):
            message = _("`%s`: Teams may not make one. Let them write Roles and NetworkPolicies, or leave it out.")
            raise Refused(reading.FIELD, message % describe(item))
    stored = _try([(describe(item), _with_known_role(item, objects)) for item in objects], granted)
    # Pod Security and the rules on volumes judge what a workload makes, and not the workload.
    parts = [(describe(item), part, count) for item in stored for part, count in _parts(item)]
    trials = [(subject, part) for subject, part, _count in parts if subject != describe(part)]
    _try(trials, granted)
    _require_room([(part, count) for _subject, part, count in parts], hard, limits)


def _rules_of(assignment: Assignment) -> tuple[dict[str, str], dict[str, str], Object]:
    """A team's grants, the limits of its quota, and its containers' defaults."""
    builder = TeamState(Team(assignment=assignment, key=metadata.PROBE), timezone.now(), [], []).builder
    namespace, compute = builder.namespace(metadata.PROBE, {}, {}), quota.Quota.of(assignment.quota).hard()
    namespace["metadata"]["annotations"] = {}
    builder.grant(namespace, [], compute)
    hard = builder.quota(PREFIX, metadata.PROBE, compute, frozen=False)["spec"]["hard"]
    return annotations_of(namespace), hard, builder.limit_range(PREFIX, metadata.PROBE, compute)["spec"]["limits"][0]


def _try(objects: list[tuple[str, Object]], granted: Mapping[str, str]) -> list[Object]:
    """The objects as they would be stored. Each comes with the subject that a refusal of it names."""
    told = {**granted, metadata.PROBE_HOME: metadata.PROBE, metadata.PROBE_WRITER: "person"}
    probes = [_with_grants(item, told) for _subject, item in objects]
    outcomes = applying.apply(account.client(LIMIT_SECONDS), metadata.PROBE, probes, dry_run=True) if probes else []
    refused = [
        f"`{subject}`: {one.reason}" for (subject, _item), one in zip(objects, outcomes, strict=True) if one.refused
    ]
    if refused:
        raise Refused(reading.FIELD, " ".join(refused[:SHOWN]).replace(metadata.PROBE, "{{namespace}}"))
    return [one.stored for one in outcomes if one.stored]


def _with_known_role(item: Object, objects: list[Object]) -> Object:
    """A dry run makes no Role. A binding to a missing one would be refused before its subjects were judged."""
    own = [role_ref(name_of(one), kinds.ROLE.name) for one in objects if one["kind"] == kinds.ROLE.name]
    return item | {"roleRef": role_ref(RBAC_ROLE)} if item.get("roleRef") in own else item


def _with_grants(item: Object, told: Mapping[str, str]) -> Object:
    given = item["metadata"].get("annotations") or {}
    if not isinstance(given, dict):
        return item  # the cluster says what is wrong with that
    own = {key: text for key, text in given.items() if metadata.OURS not in str(key)}  # or it could grant itself more
    return {**item, "metadata": {**item["metadata"], "annotations": {**own, **told}}}


def _parts(item: Object) -> Iterator[tuple[Object, int]]:
    """The pods and claims that an accepted object is or makes, each with how many of it there are at first."""
    if item["kind"] in (kinds.POD.name, kinds.CLAIM.name):
        yield item, 1
    elif item["kind"] in _WITH_PODS:
        spec = item["spec"].get("jobTemplate", item)["spec"]
        count = 0 if item["spec"].get("suspend") else spec.get("replicas", spec.get("parallelism", 1))
        claims = spec.get("volumeClaimTemplates", ())
        pod = {key: value for key, value in spec["template"]["spec"].items() if not key.startswith("serviceAccount")}
        names = {name_of(claim) for claim in claims}
        own = [volume for volume in pod.get("volumes", ()) if volume["name"] not in names]
        pod["volumes"] = [*own, *({"name": name, "emptyDir": {}} for name in sorted(names))]
        yield kinds.POD.new(name_of(item), spec=pod), count
        yield from ((kinds.CLAIM.new(name_of(claim), spec=claim["spec"]), count) for claim in claims)


def _require_room(parts: list[tuple[Object, int]], hard: Mapping[str, str], limits: Object) -> None:
    for key, limit in hard.items():
        if (need := sum((count * _usage(part, key, limits) for part, count in parts), Fraction(0))) > quantity.parse(
            limit
        ):
            message = _("%(what)s: The starter needs %(need)s, and a team has %(limit)s. Raise the quota.")
            amounts = {"need": quota.spell(key, need), "limit": quota.spell(key, quantity.parse(limit))}
            raise Refused(reading.FIELD, message % {"what": usage_bars.label(key), **amounts})


def _usage(part: Object, key: str, limits: Object) -> Fraction:
    if part["kind"] == kinds.CLAIM.name:
        size = part["spec"]["resources"]["requests"]["storage"]
        return quantity.parse({quota.STORAGE: size, "persistentvolumeclaims": 1}.get(key, 0))
    if not pods.is_compute(key):
        return Fraction(key == "pods")
    lists = {
        name: [_defaulted(one, limits) for one in part["spec"].get(name, ())]
        for name in ("containers", "initContainers")
    }
    return pods.usage({"spec": part["spec"] | lists}, key)


def _defaulted(container: Object, limits: Object) -> Object:
    """As a team's LimitRange leaves it."""
    own, asked = (container.get("resources", {}).get(side, {}) for side in ("limits", "requests"))
    most = {name: max(size, asked.get(name, "0"), key=quantity.parse) for name, size in limits["default"].items()}
    return container | {"resources": {"limits": most | own, "requests": limits["defaultRequest"] | own | asked}}
