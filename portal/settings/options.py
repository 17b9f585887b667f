"""The portal's options, each from the environment variable of its name. See docs/operators/configuration.md."""

from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from portal.settings.environment import Environment

env = Environment()

PORTAL_URL = env.str("PORTAL_URL", "http://127.0.0.1:8000").rstrip("/")
PORTAL_SITE_NAME = env.str("PORTAL_SITE_NAME", "Lab portal")
# An e-mail address or a URL at which people get help. Pages, mail and the API's errors name it.
PORTAL_SUPPORT_CONTACT = env.str("PORTAL_SUPPORT_CONTACT", "").strip()
# The languages on offer, of which the first is the site's default, and a folder with the site's own catalogues.
_shipped = sorted(path.parts[-3].replace("_", "-") for path in Path(__file__).parents[1].glob("locale/*/*/django.mo"))
PORTAL_LANGUAGES = [code.strip().lower() for code in env.list("PORTAL_LANGUAGES", default=[]) or ("en", *_shipped)]
PORTAL_LOCALE_DIR = env.str("PORTAL_LOCALE_DIR", "")
# The optional apps that are on.
PORTAL_ADDONS = env.list("PORTAL_ADDONS", default=[])
ALL_ADDONS = ("pools", "classifiers", "capacity", "apps", "lms")
if _unknown := [name for name in PORTAL_ADDONS if name not in ALL_ADDONS]:
    raise ImproperlyConfigured(f"PORTAL_ADDONS names `{_unknown[0]}`. There are: {', '.join(ALL_ADDONS)}.")

# The cluster. Without a kubeconfig the pod's service account is used, never the ambient kubeconfig.
PORTAL_KUBECONFIG = env.str("PORTAL_KUBECONFIG", "")
PORTAL_USERNAME_PREFIX = env.str("PORTAL_USERNAME_PREFIX", "")
PORTAL_TENANT_ROLE = env.str("PORTAL_TENANT_ROLE", "tenant-portal-workloads")
PORTAL_MANAGER_ROLE = env.str("PORTAL_MANAGER_ROLE", "tenant-portal-workspace-manager")
PORTAL_NAMESPACE = env.str("PORTAL_NAMESPACE", "portal-system")
PORTAL_TOKEN_NAMESPACE = env.str("PORTAL_TOKEN_NAMESPACE", "portal-tokens")
# Keep the rest of CrownLabs working: its labels, its group-based RBAC and its personal namespaces.
PORTAL_CROWNLABS = env.bool("PORTAL_CROWNLABS", False)
PORTAL_SELECTOR = env.str("PORTAL_SELECTOR", "") or (
    "crownlabs.polito.it/operator-selector=production" if PORTAL_CROWNLABS else ""
)
PORTAL_NAMESPACE_LABELS = env.dict("PORTAL_NAMESPACE_LABELS", default={})

# The personal drive. An empty class turns it off.
PORTAL_DRIVE_CLASS = env.str("PORTAL_DRIVE_CLASS", "")
PORTAL_DRIVE_SIZE = env.str("PORTAL_DRIVE_SIZE", "1Gi")
PORTAL_DRIVE_NAMESPACE = env.str("PORTAL_DRIVE_NAMESPACE", "mydrive-pvcs")
PORTAL_DRIVE_SERVER = env.str("PORTAL_DRIVE_SERVER", "")  # in place of the NFS server that a volume names
PORTAL_DRIVE_MIRROR_CLASS = env.str("PORTAL_DRIVE_MIRROR_CLASS", "")  # for the latest CrownLabs
# The admission webhook that this needs. The API server must send the secret; the other two are only for `manifests`.
PORTAL_WEBHOOK_SECRET = env.str("PORTAL_WEBHOOK_SECRET", "")
PORTAL_WEBHOOK_CA_FILE = env.str("PORTAL_WEBHOOK_CA_FILE", "")
PORTAL_WEBHOOK_URL = env.str("PORTAL_WEBHOOK_URL", "").rstrip("/")

# What goes into the kubeconfig that a tenant downloads.
PORTAL_CLUSTER_URL = env.str("PORTAL_CLUSTER_URL", "")
PORTAL_CLUSTER_CA_FILE = env.str("PORTAL_CLUSTER_CA_FILE", "")
PORTAL_CLUSTER_OIDC_ISSUER = env.str("PORTAL_CLUSTER_OIDC_ISSUER", "")
PORTAL_CLUSTER_OIDC_CA_FILE = env.str("PORTAL_CLUSTER_OIDC_CA_FILE", "")
# How long the token in a kubeconfig lasts: 600 at least, or 0 to give out none.
PORTAL_CLUSTER_TOKEN_SECONDS = env.int("PORTAL_CLUSTER_TOKEN_SECONDS", 8 * 3600)
# The SSH jump host that the keys page tells people to use, such as bastion@ssh.example.org.
PORTAL_SSH_BASTION = env.str("PORTAL_SSH_BASTION", "")
# Ask everyone for an SSH key, because a server that the portal does not know of reads them. A bastion implies it.
PORTAL_SSH_KEYS_REQUIRED = env.bool("PORTAL_SSH_KEYS_REQUIRED", PORTAL_CROWNLABS)

# Keycloak. An empty URL turns it off.
PORTAL_KEYCLOAK_URL = env.str("PORTAL_KEYCLOAK_URL", "").rstrip("/")
# Where the admin API and its tokens are to be had, if not at the public address.
PORTAL_KEYCLOAK_ADMIN_URL = env.str("PORTAL_KEYCLOAK_ADMIN_URL", "").rstrip("/")
PORTAL_KEYCLOAK_REALM = env.str("PORTAL_KEYCLOAK_REALM", "crownlabs")
PORTAL_KEYCLOAK_CA_FILE = env.str("PORTAL_KEYCLOAK_CA_FILE", "")
PORTAL_OIDC_CLIENT_ID = env.str("PORTAL_OIDC_CLIENT_ID", "tenant-portal")
PORTAL_OIDC_CLIENT_SECRET = env.str("PORTAL_OIDC_CLIENT_SECRET", "")
PORTAL_KEYCLOAK_SYNC_CLIENT_ID = env.str("PORTAL_KEYCLOAK_SYNC_CLIENT_ID", "tenant-portal-sync")
PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET = env.str("PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET", "")
PORTAL_KEYCLOAK_ROLES_CLIENT = env.str("PORTAL_KEYCLOAK_ROLES_CLIENT", "k8s")
PORTAL_ADMIN_ROLE = env.str("PORTAL_ADMIN_ROLE", "admin")
# The role of the help desk, which reads and re-syncs. Empty turns it off.
PORTAL_SUPPORT_ROLE = env.str("PORTAL_SUPPORT_ROLE", "portal-support")
# The Keycloak clients whose access tokens the API accepts.
PORTAL_API_CLIENTS = env.list("PORTAL_API_CLIENTS", default=[PORTAL_OIDC_CLIENT_ID])
PORTAL_CREATE_ACCOUNTS = env.bool("PORTAL_CREATE_ACCOUNTS", True)
# Keep a person's session at Keycloak from idling out while their portal session lasts.
PORTAL_RENEW_SESSIONS = env.bool("PORTAL_RENEW_SESSIONS", True)
# SSH keys and tokens lapse after so many days without a sign-in; 0 is never.
PORTAL_LAPSE_DAYS = env.int("PORTAL_LAPSE_DAYS", 0)
if not 0 <= PORTAL_LAPSE_DAYS <= 3650:
    raise ImproperlyConfigured(f"PORTAL_LAPSE_DAYS is {PORTAL_LAPSE_DAYS}. Give from 1 to 3650 days, or 0 for never.")

# Who gets what.
PORTAL_OPEN_SIGN_UP = env.bool("PORTAL_OPEN_SIGN_UP", True)
PORTAL_SANDBOX_FOR = env.str("PORTAL_SANDBOX_FOR", "members")
PORTAL_BASE_WORKSPACES = env.list("PORTAL_BASE_WORKSPACES", default=[])
# Goes before a six-digit MATRICOLA of a roster in CrownLabs' layout, to make the username. May be empty.
PORTAL_MATRICOLA_PREFIX = env.str("PORTAL_MATRICOLA_PREFIX", "s").lower()
PORTAL_CAP_CPU = env.str("PORTAL_CAP_CPU", "25")
PORTAL_CAP_MEMORY = env.str("PORTAL_CAP_MEMORY", "50G")
PORTAL_CAP_INSTANCES = env.int("PORTAL_CAP_INSTANCES", 10)
PORTAL_CAP_DISK = env.str("PORTAL_CAP_DISK", "0")
PORTAL_CAP_OTHER_RESOURCES = env.dict("PORTAL_CAP_OTHER_RESOURCES", default={})


def _limits(name: str, defaults: dict[str, str]) -> dict[str, str]:
    """`key=value,key=value` from the environment, laid over the defaults."""
    return defaults | env.dict(name, default={})


# A limit without a request counts as both, so requests follow limits. CrownLabs' own sandbox allows 2 cores' requests.
_sandbox = _limits("PORTAL_SANDBOX_QUOTA", {"limits.cpu": "4", "limits.memory": "8G"})
_requests = {"requests.cpu": _sandbox["limits.cpu"], "requests.memory": _sandbox["limits.memory"]}
PORTAL_SANDBOX_QUOTA = _requests | ({"requests.cpu": "2"} if PORTAL_CROWNLABS else {}) | _sandbox
PORTAL_WORKSPACE_QUOTA = _limits(
    "PORTAL_WORKSPACE_QUOTA", {"limits.cpu": "4", "requests.cpu": "4", "limits.memory": "8G", "requests.memory": "8G"}
)
# What a workspace's assignments may use at one time, until an admin gives it a budget.
PORTAL_ASSIGNMENT_BUDGET = _limits("PORTAL_ASSIGNMENT_BUDGET", {"cpu": "32", "memory": "64Gi", "instances": "1000"})
PORTAL_NAMESPACE_LIMITS = _limits("PORTAL_NAMESPACE_LIMITS", {})
PORTAL_CONTAINER_LIMIT = _limits(
    "PORTAL_CONTAINER_LIMIT", {"cpu": "100m", "memory": "250M", "ephemeral-storage": "1Gi"}
)
# How far the default limit grows with a namespace's quota. One that the site has set stays as it is.
PORTAL_CONTAINER_LIMIT_MAX = _limits(
    "PORTAL_CONTAINER_LIMIT_MAX", _limits("PORTAL_CONTAINER_LIMIT", {"cpu": "500m", "memory": "1Gi"})
)
# The version of MutatingAdmissionPolicy that the cluster serves, if any. With it the default limit need not grow.
PORTAL_MUTATING_POLICY = env.str("PORTAL_MUTATING_POLICY", "")
PORTAL_CONTAINER_REQUEST = _limits(
    "PORTAL_CONTAINER_REQUEST", {"cpu": "10m", "memory": "50M", "ephemeral-storage": "50Mi"}
)
PORTAL_CONTAINER_MIN = _limits("PORTAL_CONTAINER_MIN", {"cpu": "1m", "memory": "1Mi", "ephemeral-storage": "1Mi"})
PORTAL_POD_SECURITY = env.str("PORTAL_POD_SECURITY", "baseline")

# What workspaces' permissions refer to. No storage classes means all.
PORTAL_INGRESS_DOMAIN = env.str("PORTAL_INGRESS_DOMAIN", "")
PORTAL_INGRESS_CLASS = env.str("PORTAL_INGRESS_CLASS", "")
PORTAL_STORAGE_CLASSES = env.list("PORTAL_STORAGE_CLASSES", default=[])
# What the admission policies let through for everyone, as `rule=value`.
PORTAL_ADMISSION_EXEMPT = env.list("PORTAL_ADMISSION_EXEMPT", default=[])

# Where tenants' pods may not connect to. By default: the metadata services of AWS, Google Cloud, Azure and Alibaba.
_METADATA = ["169.254.169.254/32", "fd00:ec2::254/128", "fd20:ce::254/128", "168.63.129.16/32", "100.100.100.200/32"]
PORTAL_BLOCKED_NETWORKS = env.list("PORTAL_BLOCKED_NETWORKS", default=_METADATA)
PORTAL_BLOCKED_NAMESPACES = env.list("PORTAL_BLOCKED_NAMESPACES", default=[])

# Whether workloads are stopped in a namespace that stays over its quota, and after how long.
PORTAL_STOP_OVER_QUOTA = env.bool("PORTAL_STOP_OVER_QUOTA", True)
PORTAL_OVER_QUOTA_SECONDS = env.int("PORTAL_OVER_QUOTA_SECONDS", 24 * 3600)
PORTAL_OVER_QUOTA_OTHER_SECONDS = env.int("PORTAL_OVER_QUOTA_OTHER_SECONDS", 15 * 60)

# Pools. What each workspace's may use together; `instances` are servers.
PORTAL_POOL_BUDGET = _limits("PORTAL_POOL_BUDGET", {"cpu": "32", "memory": "64Gi", "instances": "100"})
PORTAL_POOL_SESSION_MINUTES = env.int("PORTAL_POOL_SESSION_MINUTES", 180)
# The type of each server's Service, a name that reaches every node, and the networks that may connect (none: all).
PORTAL_POOL_EXPOSURE = env.str("PORTAL_POOL_EXPOSURE", "NodePort")
PORTAL_POOL_HOST = env.str("PORTAL_POOL_HOST", "")
PORTAL_POOL_SOURCES = env.list("PORTAL_POOL_SOURCES", default=[])

# Terminals, followed logs and downloads. The port at which browsers reach `tenant-portal streams`, if not the portal's.
PORTAL_STREAMS_PORT = env.int("PORTAL_STREAMS_PORT", 0)
# How many a person may have open in each such process, and how often each is checked against their access.
PORTAL_STREAMS_PER_PERSON = max(1, env.int("PORTAL_STREAMS_PER_PERSON", 12))
PORTAL_STREAMS_CHECK_SECONDS = min(15, max(0.1, env.float("PORTAL_STREAMS_CHECK_SECONDS", 15)))
# The image of the pod through which a volume is downloaded. It needs `sh`, `tar`, `sleep` and `pidof`.
PORTAL_VOLUME_READER_IMAGE = env.str("PORTAL_VOLUME_READER_IMAGE", "") or "busybox:1.37"

# The gateway of the add-on apps: each target gets a host below this domain. It may end in a port. Empty turns it off.
PORTAL_APPS_DOMAIN = env.str("PORTAL_APPS_DOMAIN", "").strip().lower() if "apps" in PORTAL_ADDONS else ""
# The site's own images for the presets of apps, as `preset=image`.
PORTAL_APP_IMAGES = env.dict("PORTAL_APP_IMAGES", default={})

# Requests and mail. Who may ask for a new workspace: anyone, managers or nobody.
PORTAL_WORKSPACE_REQUESTS_FROM = env.str("PORTAL_WORKSPACE_REQUESTS_FROM", "anyone")
# The longest personal quota that a tenant may ask for; 0 turns such requests off.
PORTAL_OVERRIDE_MAX_DAYS = env.int("PORTAL_OVERRIDE_MAX_DAYS", 180)
# Who hears of requests. Without it, each admin who has signed in.
PORTAL_ADMIN_EMAILS = env.list("PORTAL_ADMIN_EMAILS", default=[])
# How many days ahead people are told that something of theirs ends or is deleted.
PORTAL_REMINDER_DAYS = env.list("PORTAL_REMINDER_DAYS", cast=int, default=[14, 2])
# How long news waits for more news, to go out as one mail.
PORTAL_DIGEST_SECONDS = env.int("PORTAL_DIGEST_SECONDS", 3600)

# The capacity add-on: the percentage of the quota in use at once, the planner's cap, and how often nodes are read.
PORTAL_CAPACITY_CONCURRENCY = env.int("PORTAL_CAPACITY_CONCURRENCY", 30)
PORTAL_CAPACITY_MAX_NODES = env.int("PORTAL_CAPACITY_MAX_NODES", 50)
PORTAL_CAPACITY_SECONDS = env.int("PORTAL_CAPACITY_SECONDS", 120)

# The add-on lms: how often a course is synced, how many removals need no manager's word, and a private authority.
PORTAL_LMS_SYNC_SECONDS = max(1, env.int("PORTAL_LMS_SYNC_SECONDS", 3600))
PORTAL_LMS_MAX_REMOVALS = max(0, env.int("PORTAL_LMS_MAX_REMOVALS", 10))
PORTAL_LMS_CA_FILE = env.str("PORTAL_LMS_CA_FILE", "")

# The REST API: the size of a JSON body, and requests a minute for each account (0 is no limit).
PORTAL_API_MAX_BYTES = env.int("PORTAL_API_MAX_BYTES", 2 * 1024 * 1024)
PORTAL_API_RATE = env.int("PORTAL_API_RATE", 1200)
PORTAL_API_ADMIN_RATE = env.int("PORTAL_API_ADMIN_RATE", 60_000)

# What a Prometheus server sends as its bearer token. It opens /metrics and nothing else.
PORTAL_METRICS_TOKEN = env.str("PORTAL_METRICS_TOKEN", "")
# What a worker, beat or watcher touches as it works, for a probe.
PORTAL_PULSE_FILE = env.str("PORTAL_PULSE_FILE", "")
# How long audit entries are kept; 0 is for ever.
PORTAL_AUDIT_DAYS = env.int("PORTAL_AUDIT_DAYS", 730)
# The same for the hours that people and courses have reserved.
PORTAL_USAGE_DAYS = env.int("PORTAL_USAGE_DAYS", 730)

# Whether each person may read their own Tenant. That takes a ClusterRoleBinding each, which slows the API server.
PORTAL_SELF_ACCESS = env.bool("PORTAL_SELF_ACCESS", True)

# Rate limits: bulk batches at one time, threads in each, and requests a second to the API server (0 is no limit).
PORTAL_BULK_BATCHES = max(1, env.int("PORTAL_BULK_BATCHES", 2))
PORTAL_SYNC_THREADS = max(1, env.int("PORTAL_SYNC_THREADS", 6))
PORTAL_REQUESTS_PER_SECOND = max(0, env.float("PORTAL_REQUESTS_PER_SECOND", 0))

# Time, in seconds, and the brake.
PORTAL_GRACE_SECONDS = env.int("PORTAL_GRACE_SECONDS", 7 * 24 * 3600)
PORTAL_KEEP_ALIVE_SECONDS = env.int("PORTAL_KEEP_ALIVE_SECONDS", 168 * 3600 if PORTAL_CROWNLABS else 0)
PORTAL_BRAKE = env.int("PORTAL_BRAKE", 20)
# On PostgreSQL: how long a process may stall inside a transaction, and how long one statement may take.
PORTAL_STALL_SECONDS = max(1, env.int("PORTAL_STALL_SECONDS", 10))
PORTAL_QUERY_SECONDS = max(PORTAL_STALL_SECONDS + 3, env.int("PORTAL_QUERY_SECONDS", 30))
PORTAL_LEASE_SECONDS = env.int("PORTAL_LEASE_SECONDS", 30)
PORTAL_MAX_BACKOFF_SECONDS = env.int("PORTAL_MAX_BACKOFF_SECONDS", 60)
PORTAL_SWEEP_SECONDS = env.float("PORTAL_SWEEP_SECONDS", 2)
PORTAL_HOUSEKEEPING_SECONDS = env.float("PORTAL_HOUSEKEEPING_SECONDS", 30)
PORTAL_ACCOUNT_CHECK_SECONDS = env.float("PORTAL_ACCOUNT_CHECK_SECONDS", 120)
PORTAL_FULL_PASS_SECONDS = env.float("PORTAL_FULL_PASS_SECONDS", 600)
