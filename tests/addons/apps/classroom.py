"""A course with an app and a student, on a real API server. There is no node, so pods are made but never run."""

from addons.apps import manifests
from addons.apps.models import AppInstance
from addons.apps.services import instances
from core.kube import kinds
from core.sync import queue
from tests.addons.apps.factories import make_app, start, stored
from tests.factories import actor_of, make_person, make_workspace, quota, unique
from tests.servers.waiting import wait_until


class Classroom:
    def __init__(self, lab):
        self.lab, self.cluster = lab, lab.cluster
        self.workspace = make_workspace(unique("course"), quota=quota("2", "8Gi", 3))
        self.app = make_app(self.workspace)
        self.ada = make_person(unique("ada"), {self.workspace.name: "user"})
        self.namespace = self.ada.tenant.personal.name

    def start(self, app=None, account=None, **options):
        instance = start(account or self.ada, app or self.app, **options)
        self.lab.settle()
        return stored(instance)

    def stop(self, instance, account=None):
        instances.stop(actor=actor_of(account or self.ada), instance=instance)
        self.lab.settle()
        return stored(instance)

    def look(self, instance):
        """Reconcile it, as the watcher or its timer would have it."""
        queue.mark_due(AppInstance.objects.filter(pk=instance.pk))
        self.lab.settle()
        return stored(instance)

    def get(self, kind, instance):
        return self.lab.get(kind, instance.name, instance.namespace.name)

    def replicas(self, instance):
        return self.get(kinds.DEPLOYMENT, instance)["spec"]["replicas"]

    def listed(self, kind, instance):
        path = kind.path(namespace=instance.namespace.name)
        return self.cluster.get(f"{path}?labelSelector={manifests.selector(instance)}")["items"]

    def pod(self, instance):
        """That of its last start, once the controllers have made it."""
        stamp = {manifests.STARTED_AT: instance.started_at.isoformat()}

        def found():
            return [
                one for one in self.listed(kinds.POD, instance) if stamp.items() <= kinds.annotations_of(one).items()
            ]

        return wait_until(found)[0]

    def token_of(self, instance):
        path = kinds.SERVICE_ACCOUNT.path(instance.account, instance.namespace.name)
        return self.cluster.post(f"{path}/token", {"spec": {}})["status"]["token"]

    def lets_in(self, token, namespace):
        return self.cluster.request("GET", kinds.POD.path(namespace=namespace), token=token).ok
