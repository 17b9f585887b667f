"""One edit, from the API call until a watch on the cluster shows it."""

import itertools
import json
import time
from collections.abc import Iterator

from benchmarks.site import QUOTA, Site
from core.kube import kinds, manifests
from portal.local import tls


def latencies(site: Site, tenant: str, pause: float) -> Iterator[float]:
    """Each edit gives the tenant another personal quota, and is done when their ResourceQuota has it."""
    path = kinds.RESOURCE_QUOTA.path(namespace=f"tenant-{tenant}") + "?watch=true&resourceVersion=0"
    with tls.loopback_session(site.cluster.certificate.ca_file) as cluster, tls.loopback_session() as portal:
        cluster.headers, portal.headers = site.cluster.session.headers, site.session.headers
        with cluster.get(site.cluster.url + path, stream=True, timeout=300) as watch:
            quotas = (json.loads(line)["object"]["spec"]["hard"] for line in watch.iter_lines(None))
            present = int(next(quotas)[manifests.INSTANCES])
            for instances in itertools.count(present + 1):
                time.sleep(pause)
                started, change = time.monotonic(), {"quota": QUOTA | {"instances": instances}}
                portal.patch(f"{site.url}/api/v1/tenants/{tenant}/", json=change, timeout=300).raise_for_status()
                while int(next(quotas)[manifests.INSTANCES]) != instances:
                    pass
                yield time.monotonic() - started
