"""Every label and annotation key that we write, and those that say whose an object is."""

from dataclasses import dataclass

from django.conf import settings

from core import names
from core.kube.kinds import Object, annotations_of, labels_of

CROWNLABS = "crownlabs.polito.it/"
OURS = "tenant-portal/"

MANAGED_BY = "app.kubernetes.io/managed-by"
MANAGER = "tenant-portal"
MANAGED = f"{MANAGED_BY}={MANAGER}"  # as a label selector

# Labels that the rest of CrownLabs reads.
CROWNLABS_MANAGED_BY = CROWNLABS + "managed-by"
TYPE = CROWNLABS + "type"
NAME = CROWNLABS + "name"
TENANT = CROWNLABS + "tenant"
REPLICATION = CROWNLABS + "instance-resources-replication"
TRUSTED = CROWNLABS + "allow-instance-access"
FIRST_NAME = CROWNLABS + "first-name"
LAST_NAME = CROWNLABS + "last-name"
NO_WORKSPACES = CROWNLABS + "no-workspaces"
WORKSPACE_ROLE = CROWNLABS + "workspace-"  # followed by the workspace's name
AUTO_ENROLL = CROWNLABS + "autoenroll"
VOLUME_TYPE = CROWNLABS + "volume-type"
PROVISIONING = CROWNLABS + "volume-provisioning"  # on a drive: whether the Job that sets its owner has run
MIRRORED_VOLUME = CROWNLABS + "mirrored-pv"
MIRROR_TARGETS = f"pmp.{CROWNLABS}required-target-ns-labels"  # an annotation: the namespaces that may mirror a claim
POOL = OURS + "pool"  # on a pool's server
CLAIMED = OURS + "claimed"  # beside it, while someone has that server
VOLUME_READER = OURS + "volume-reader"  # on the pod through which a volume is downloaded
STOPPED = OURS + "stopped"  # on a namespace in which no controller may start a pod
APP = OURS + "app"  # on an app's pods
COURSE = OURS + "course"  # a workspace, on its own namespace and its teams', and on its apps' and pools' pods
ASSIGNMENT = OURS + "assignment"  # on a team's namespace
GATEWAY = {"app.kubernetes.io/name": MANAGER, "app.kubernetes.io/component": "gateway"}  # as the chart labels its pods
ISOLATED = OURS + "isolated"  # on a pod that only its team's own NetworkPolicies open to its neighbours
POD_SECURITY = "pod-security.kubernetes.io/"

# On a namespace, for the admission policies. The first is a label, and the others are annotations: see `grants`.
ADMISSION = OURS + "admission"  # `enforce` or `warn`; also an annotation of quotas and, while it is `warn`, of CRs
RESOURCES = OURS + "resources"
TOLERATIONS = OURS + "tolerations"
STORAGE_CLASSES = OURS + "storage-classes"
INGRESS = OURS + "ingress"
INGRESS_CLASS = OURS + "ingress-class"
NO_HOURS_FOR = OURS + "no-hours-for"  # the GPUs among its resources, while its person's hours are used up
NO_HOURS_UNTIL = OURS + "no-hours-until"  # only for the refusal's message
DRIVE = f"drive.{OURS}address"  # `server:path`. Outside `is_ours`, since it is not in a namespace's plan
GRANTS_DIGEST = OURS + "grants"  # on a ResourceQuota

# Objects are tried in this namespace, by dry runs. There each brings its own grants, and says where it would stand
# and who would write it.
PROBE = "portal-probe"
PROBE_HOME, PROBE_WRITER = OURS + "probe-namespace", OURS + "probe-writer"

# Annotations. With the CRs' own fields they hold all that an empty database needs.
OWNER = OURS + "owner"
OWNER_SINCE = OURS + "owner-since"
SERIAL = OURS + "serial"
GITOPS = OURS + "gitops"  # the only one that people write and we read
USERNAME = OURS + "username"
SUB = OURS + "sub"
ACCOUNT = OURS + "account"
TOKEN_ACCOUNT = OURS + "token-account"
SUSPENDED_AT = OURS + "suspended-at"
SUSPENDED_FOR = OURS + "suspended-for"
LAPSED_AT = OURS + "lapsed-at"
EXAM_NAMESPACE = OURS + "exam-namespace"
EXAM_UNTIL = OURS + "exam-until"
WITHHELD_KEYS = OURS + "withheld-keys"  # as a JSON list
BLOCKED_FROM = OURS + "blocked-from"  # workspaces, as a JSON list
ASSISTANT_IN = OURS + "assistant-in"  # the same
QUOTA_EXPIRES_AT = OURS + "quota-expires-at"
QUOTA = OURS + "quota"
SPEC = OURS + "spec"  # the fields that the installed CRD lacks; an admin may edit it
ACCESS_NAME = OURS + "access-name"
DESCRIPTION = OURS + "description"
ENDS_AT = OURS + "ends-at"
ARCHIVED_AT = OURS + "archived-at"
ARCHIVED_BY = OURS + "archived-by"
DELETED_AT = OURS + "deleted-at"
PURGE_AFTER = OURS + "purge-after"
IN_USE_AT = OURS + "in-use-at"
RAISED_AT = OURS + "raised-at"  # on a ResourceQuota, for the moment in which it makes room for a volume's reader
PROBLEM = OURS + "problem"
RECORD = OURS + "record"  # on a team's namespace and an assignment's ConfigMap: its row, as JSON
WOKEN_AT = OURS + "woken-at"  # on a workload whose pods were refused


def namespace_annotation(prefix: str) -> str:
    """Where a CR keeps the name chosen for its `tenant`, `sandbox` or `workspace` namespace."""
    return f"{OURS}{prefix}-namespace"


def is_ours(key: str) -> bool:
    """Whether we remove this label or annotation from an object that should not have it."""
    return key != GITOPS and key.startswith((OURS, WORKSPACE_ROLE, NO_WORKSPACES))


def selector() -> dict[str, str]:
    """The label that a CR must carry to be ours; empty when all are."""
    key, _, value = settings.PORTAL_SELECTOR.partition("=")
    return {key: value} if key else {}


def is_selected(item: Object) -> bool:
    return selector().items() <= labels_of(item).items()


@dataclass(frozen=True)
class Owner:
    """The tenant, workspace or team that an object is for. No ownerReference: that would delete without grace."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @classmethod
    def of(cls, item: Object) -> "Owner | None":
        kind, _, name = annotations_of(item).get(OWNER, "").partition("/")
        return cls(kind, name) if name else None

    @property
    def selector(self) -> str:
        return f"{OURS}{self.kind}={names.fit(self.name)}"

    @property
    def labels(self) -> dict[str, str]:
        return {MANAGED_BY: MANAGER, OURS + self.kind: names.fit(self.name), CROWNLABS_MANAGED_BY: self.kind}

    @property
    def annotations(self) -> dict[str, str]:
        return {OWNER: str(self)}

    def has_marked(self, item: Object) -> bool:
        if owner := Owner.of(item):
            return owner == self
        return labels_of(item).get(OURS + self.kind) == names.fit(self.name)
