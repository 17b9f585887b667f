"""A pool on a real API server. There is no kubelet, so the test says what becomes of each pod."""

from collections import Counter

from addons.pools import kinds
from addons.pools.models import Pool
from addons.pools.services import claims
from core.kube.kinds import POD, name_of
from core.sync import queue
from tests.addons.pools.factories import make_pool
from tests.factories import actor_of, make_person, make_workspace, quota, unique

RUNNING = {"phase": "Running", "hostIP": "192.0.2.7"}
READY = RUNNING | {"conditions": [{"type": "Ready", "status": "True"}]}


def exited(code):
    container = {"name": "main", "image": "x", "imageID": "x", "ready": False, "restartCount": 0}
    return {"containerStatuses": [container | {"state": {"terminated": {"exitCode": code}}}]}


class Watched:
    """One pool, as the cluster's admin sees it."""

    def __init__(self, cluster, namespace, name="shell"):
        self.cluster, self.namespace, self.name = cluster, namespace, name

    def all(self, kind):
        path = f"{kind.path(namespace=self.namespace)}?labelSelector={kinds.POOL}={self.name}"
        return {name_of(item): item for item in self.cluster.get(path)["items"]}

    def get(self, kind, name=None):
        return self.cluster.get(kind.path(name or self.name, self.namespace))

    def named(self, state):
        return [
            name for name, item in self.all(kinds.SERVER).items() if item.get("status", {}).get("state", "") == state
        ]

    def states(self):
        """Pending, Initializing, StandingBy and Active."""
        count = Counter(item.get("status", {}).get("state", "") for item in self.all(kinds.SERVER).values())
        return tuple(count[state] for state in ("", "Initializing", "StandingBy", "Active"))

    def set_pods(self, names, status):
        for name in names:
            self.cluster.patch(POD.path(name, self.namespace) + "/status", {"status": status})


class Course(Watched):
    def __init__(self, lab):
        self.lab, self.workspace = lab, make_workspace(unique("pooled"), quota=quota(instances=6))
        super().__init__(lab.cluster, self.workspace.namespace.name)

    def person(self, role="user"):
        return make_person(unique(role), {self.workspace.name: role})

    def open(self, **fields):
        make_pool(self.workspace, self.name, **fields)
        self.lab.settle()

    @property
    def pool(self):
        return Pool.objects.get(workspace=self.workspace, name=self.name)

    @property
    def status(self):
        return self.get(kinds.BUILD)["status"]

    def sync(self):
        """What the watcher would set off."""
        queue.mark_due(Pool.objects.all())
        self.lab.settle()

    def pods_become(self, names, status):
        self.set_pods(names, status)
        self.sync()

    def warm(self):
        self.pods_become(self.named(""), READY)

    def edit(self, **spec):
        self.lab.patch(kinds.BUILD, self.name, {"spec": spec}, self.namespace)
        self.sync()

    def claim(self, account):
        claim = claims.claim(actor=actor_of(account), pool=self.pool)
        self.sync()
        return claim

    def events(self):
        return " ".join(
            item["message"] for item in self.cluster.get(f"/api/v1/namespaces/{self.namespace}/events")["items"]
        )
