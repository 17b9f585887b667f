"""The rights of a kubectl shell: its starter's, in that one namespace, for one run.

Whoever may write in the namespace can take the shell's token. So the run ends as soon as any of them loses access, and
the next run has an account of another name. A person's own token never enters the pod.
"""

import hashlib
from functools import cached_property

from django.conf import settings

from addons.apps import manifests
from addons.apps.models import AppInstance
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Object, labels_of, name_of, uid_of
from core.kube.manifests import service_account
from core.kube.metadata import Owner
from tenants.enrolment.access import staff_of
from tenants.workloads.clients import NotYetBound
from workspaces.models import Workspace


class ShellRights:
    """One read of the portal's bindings in an instance's namespace."""

    def __init__(self, client: Client, instance: AppInstance) -> None:
        pages = client.pages(kinds.ROLE_BINDING, instance.namespace.name, labelSelector=metadata.MANAGED)
        bindings = [item for page in pages for item in page["items"]]
        self.client, self.instance = client, instance
        self.peoples = [one for one in bindings if Owner.of(one)]
        self.own = [one for one in bindings if labels_of(one).get(metadata.APP) == instance.name]

    @property
    def grants(self) -> list[str]:
        """Digests, so that the row names nobody."""
        pairs = ((uid_of(one), sorted(who.items())) for one in self.peoples for who in one.get("subjects") or ())
        return sorted({hashlib.sha256(repr(pair).encode()).hexdigest()[:16] for pair in (*pairs, *self._helpers)})

    @cached_property
    def _helpers(self) -> list[tuple[str, int]]:
        """The staff of a share have one account between them, so no binding changes when one of them goes."""
        owner = self.instance.tenant if self.instance.is_personal else None
        courses = [share.workspace for share in owner.current_shares if share.may_write] if owner else []
        shared = Workspace.objects.filter(name__in=courses)
        return [(course.name, one.tenant_id) for course in shared for one in staff_of(course)]

    @property
    def have_shrunk(self) -> bool:
        is_bound = any(is_current(one, self.instance) for one in self.own)
        return not is_bound or not set(self.instance.grants) <= set(self.grants)

    def grant(self, token_account: str) -> Object:
        """Bind what the starter's token account has. Returns the service account, for the starter to make."""
        starter = service_account(token_account, settings.PORTAL_TOKEN_NAMESPACE)
        theirs = [one for one in self.peoples if starter in (one.get("subjects") or ())]
        if not theirs:
            raise NotYetBound
        wanted = [manifests.shell_binding(self.instance, one) for one in theirs]
        present = {name_of(one): one for one in self.own}
        made = [present.get(name_of(one)) or self.client.create(kinds.ROLE_BINDING, one) for one in wanted]
        return manifests.shell_account(self.instance, made[0])

    def revoke_earlier(self) -> None:
        for binding in self.own:
            if not is_current(binding, self.instance):
                self.client.delete(kinds.ROLE_BINDING, binding)


def is_current(binding: Object, instance: AppInstance | None) -> bool:
    """Whether a shell's binding is of a run that is not over."""
    return instance is not None and not instance.stopped_at and name_of(binding).startswith(f"{instance.account}-")
