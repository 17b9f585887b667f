"""Which controls the forms of the two types have."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from addons.capacity.crossplane import ecs, managed, nodepool
from addons.capacity.forms.formats import FLAG, LONG_TEXT, NUMBER, STRATEGY, WORDS, YAML
from addons.capacity.forms.spec import Groups, SpecControl
from workspaces.models import Workspace

_FIXED = _("Cannot change later.")
_PAIRS = _("One `key: value` on each line.")
_POLICIES = {
    "*": _("Everything"),
    "Observe": _("Only observe"),
    "Observe, Update, LateInitialize": _("Update, but never create or delete"),
    "Observe, Create, Update, LateInitialize": _("Create and update, but never delete"),
    "[]": _("Nothing (paused)"),
}


def _policies() -> list[tuple[str, Any]]:
    return list(
        (_POLICIES | {text: text for text in map(WORDS.show, managed.POLICIES) if text not in _POLICIES}).items()
    )


def _workspaces() -> list[tuple[str, Any]]:
    courses = Workspace.objects.filter(deleted_at=None).order_by("pretty_name")
    return [("", _("None")), *courses.values_list("name", "pretty_name")]


def _field(path: str, *more: Any, **options: Any) -> SpecControl:
    return SpecControl(f"spec.forProvider.{path}", *more, **options)


NAME = SpecControl("name", _("Name"), _("Of the object in the cluster: a-z, 0-9 and `-`."))
_CREDENTIALS = SpecControl(
    "spec.providerConfigRef.name", _("Credentials"), _("A ProviderConfig. Empty means `default`.")
)
_CROSSPLANE = [
    SpecControl("spec.managementPolicies", _("What the provider may do"), spelling=WORDS, choices=_policies),
    SpecControl(
        "spec.deletionPolicy",
        _("If the object is deleted"),
        _("Counts only when the provider may do everything. Switching to that never starts deleting by itself."),
        choices=lambda: [("Orphan", _("Keep the cloud resource")), ("Delete", _("Delete the cloud resource"))],
    ),
    _CREDENTIALS,
]
_REST = SpecControl(
    "spec",
    _("Other fields of the spec, as YAML"),
    _("Such as `initProvider`, `writeConnectionSecretToRef`, or a reference or selector under `forProvider`."),
    YAML,
)

_PLACE = [
    _field("cluster", _("Cluster"), _FIXED),
    _field("location", _("Location"), _("A Google Cloud region, such as `us-west1`. Cannot change later.")),
    _field("project", _("Project"), _("Empty means that of the credentials.")),
    SpecControl("externalName", _("Name in the cloud"), _("Empty means the same name.")),
]
POOL: Groups = [
    (_("Node pool"), _PLACE),
    (
        _("Size"),
        [
            _field(nodepool.LEAST, _("Fewest nodes"), _("At least 1."), NUMBER),
            _field(nodepool.MOST, _("Most nodes"), "", NUMBER),
            _field("config[0].vmSize", _("VM size"), _("Empty means `Standard_DS2_v2`. Cannot change later.")),
            _field(nodepool.PODS, _("Pods per node"), _FIXED, NUMBER),
            _field(
                "config[0].rootVolume[0].sizeGib", _("Disk, in GiB"), _("Empty means 32. Cannot change later."), NUMBER
            ),
        ],
    ),
    (
        _("Nodes"),
        [
            _field("version", _("Kubernetes version"), _("Such as `1.30.4-gke.400`.")),
            _field(
                "management[0].autoRepair",
                _("Repair automatically"),
                spelling=FLAG,
                choices=lambda: [("", _("The cloud's default")), ("true", _("Yes")), ("false", _("No"))],
            ),
            _field(
                nodepool.KEY, _("SSH public key"), _("It opens the nodes themselves: never a student's."), LONG_TEXT
            ),
            _field("config[0].labels", _("Node labels"), _PAIRS, YAML),
            _field("config[0].tags", _("Azure tags"), _("One `key: value` on each line. Cannot change later."), YAML),
            _field("annotations", _("Annotations"), _PAIRS, YAML),
        ],
    ),
    (
        _("Network, which cannot change later"),
        [
            _field("subnetId", _("Subnet"), _("Its ARM id, inside the cluster's virtual network."), wide=True),
            _field("config[0].proxyConfig[0].resourceGroupId", _("Proxy's resource group")),
            _field("config[0].proxyConfig[0].secretId", _("Proxy's secret")),
            _field("azureAvailabilityZone", _("Availability zone"), _("Empty means `1`.")),
        ],
    ),
    (_("Crossplane"), [*_CROSSPLANE, _REST]),
]
POOL_ADOPTION: Groups = [(_("Node pool"), [*_PLACE, _CREDENTIALS])]

_CLUSTER = [
    SpecControl("workspace", _("Workspace"), _("The course whose batch jobs run there."), choices=_workspaces),
    _field("clusterName", _("ECS cluster"), _FIXED),
    _field("region", _("Region"), _("Such as `eu-south-1`. Cannot change later.")),
]
BATCH: Groups = [
    (_("Cluster"), _CLUSTER),
    (
        _("Where tasks run"),
        [
            SpecControl(
                "preset",
                _("Preset"),
                _("A preset replaces the strategy below."),
                choices=lambda: [
                    ("", _("None")),
                    ("exam", _("Exam: on-demand, never interrupted")),
                    ("practice", _("Practice: spot, cheaper, may be interrupted")),
                ],
            ),
            _field(
                ecs.PROVIDERS,
                _("Capacity providers"),
                _("`FARGATE`, `FARGATE_SPOT` or your own, with commas. One with running tasks cannot be removed."),
                WORDS,
                wide=True,
            ),
            _field(
                ecs.STRATEGY,
                _("Default strategy"),
                _("One on each line, as `FARGATE base=2 weight=1`. The base is filled first, the rest by weight."),
                STRATEGY,
            ),
        ],
    ),
    (_("Crossplane"), [*_CROSSPLANE, _REST]),
]
BATCH_ADOPTION: Groups = [(_("Cluster"), [*_CLUSTER, _CREDENTIALS])]
