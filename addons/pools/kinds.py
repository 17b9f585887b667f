"""The kinds that pools consist of, and the labels and annotations on them."""

from core.kube import metadata
from core.kube.kinds import Kind, Object, uid_of
from core.kube.metadata import OURS

GROUP = "mps.playfab.com"
BUILD = Kind("GameServerBuild", f"{GROUP}/v1alpha1", "gameserverbuilds")
SERVER = Kind("GameServer", f"{GROUP}/v1alpha1", "gameservers")
SERVICE = Kind("Service", "v1", "services")
DEPLOYMENT = Kind("Deployment", "apps/v1", "deployments")

ROLE = "tenant-portal-pools"  # what the portal may do in a workspace's namespace while that has a pool
OPERATOR = "thundernetes-controller-manager"  # the name of Thundernetes' own Deployment

# Labels and annotations that Thundernetes sets too.
BUILD_ID = "BuildID"
BUILD_NAME = "BuildName"
NODE_NAME = "NodeName"
OWNING_SERVER = f"{GROUP}/OwningGameServer"
OWNING_OPERATOR = f"{GROUP}/OwningOperator"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"  # Karpenter's word for a pod that is not safe to evict

# Our labels.
POOL = metadata.POOL
CLAIMED = metadata.CLAIMED

# Annotations of a GameServerBuild: what its CRD has no field for.
SESSION_MINUTES = OURS + "session-minutes"
SSH_USER = OURS + "ssh-user"
REQUIRES = OURS + "requires"
WARM_UPS = OURS + "warm-ups"

# Annotations of a GameServer, which only the portal writes. With them an empty database finds its claims again.
REVISION = OURS + "revision"
POD_UID = OURS + "pod-uid"
HOLDER = OURS + "holder"
EXPIRES_AT = OURS + "expires-at"

# Annotations of a pod, which reach it as files.
AUTHORIZED_KEYS = OURS + "authorized-keys"
SESSION = OURS + "session"
METADATA = OURS + "metadata"


def is_owned(item: Object, owner: Object) -> bool:
    return any(entry["uid"] == uid_of(owner) for entry in item["metadata"].get("ownerReferences") or ())


def is_orphan(item: Object) -> bool:
    return not item["metadata"].get("ownerReferences")
