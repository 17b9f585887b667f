"""One edit, from the API call until a watch on the cluster shows it."""

import itertools
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

import requests

from benchmarks.site import QUOTA, Site
from core.kube import kinds, manifests
from portal.local import tls


class Editor:
    """Each edit gives a tenant another personal quota, and is done when their ResourceQuota has it."""

    def __init__(self, site: Site, cluster: requests.Session, portal: requests.Session) -> None:
        self.site, self.cluster, self.portal = site, cluster, portal
        cluster.headers, portal.headers = site.cluster.session.headers, site.session.headers

    @contextmanager
    def watch(self, tenant: str) -> Iterator[Iterator[int]]:
        """The instances that their quota allows, now and after each change."""
        path = kinds.RESOURCE_QUOTA.path(namespace=f"tenant-{tenant}") + "?watch=true&resourceVersion=0"
        with self.cluster.get(self.site.cluster.url + path, stream=True, timeout=300) as watch:
            quotas = (json.loads(line)["object"]["spec"]["hard"] for line in watch.iter_lines(None))
            yield (int(hard[manifests.INSTANCES]) for hard in quotas)

    def edit(self, tenant: str, instances: int, watch: Iterator[int]) -> float:
        started, change = time.monotonic(), {"quota": QUOTA | {"instances": instances}}
        self.portal.patch(f"{self.site.url}/api/v1/tenants/{tenant}/", json=change, timeout=300).raise_for_status()
        while next(watch) != instances:
            pass
        return time.monotonic() - started


@contextmanager
def _editor(site: Site) -> Iterator[Editor]:
    with tls.loopback_session(site.cluster.certificate.ca_file) as cluster, tls.loopback_session() as portal:
        yield Editor(site, cluster, portal)


def latencies(site: Site, tenant: str, pause: float) -> Iterator[float]:
    with _editor(site) as editor, editor.watch(tenant) as watch:
        for instances in itertools.count(next(watch) + 1):
            time.sleep(pause)
            yield editor.edit(tenant, instances, watch)


def in_and_beside_batches(site: Site) -> Iterator[tuple[float, float]]:
    """Pairs of edits to tenants of an import: to any of a running batch, and to one that still waits for its batch."""
    pick = "SELECT name FROM tenants_tenant WHERE due_at IS NOT NULL AND quota IS NULL AND {} LIMIT 1"
    inside, beside = pick.format("lease ^@ 'batch-' ORDER BY random()"), pick.format("lease = '' ORDER BY id DESC")

    def edit(tenant: str) -> float:
        with editor.watch(tenant) as watch:
            seconds = editor.edit(tenant, 2, watch)
        site.wait_synced(tenant)  # the rest of its reconcile would keep a worker from the next
        return seconds

    with _editor(site) as editor:
        while site.one(beside):
            time.sleep(0.05)
            if tenant := site.one(inside):
                seconds = edit(tenant)
                if tenant := site.one(beside):
                    yield seconds, edit(tenant)
