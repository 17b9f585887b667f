"""Claiming a warm server: the time to the answer, and until the server is usable. The workers run meanwhile."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from addons.pools import kinds
from benchmarks import usage
from benchmarks.report import Report, p95, say
from benchmarks.site import COURSE, Site, fresh_site, people, wait_quiet, wait_until
from core.kube.kinds import POD, annotations_of, labels_of, name_of
from portal.local import tls

CLASS = 50
# The seconds within which the class presses Start, whether each request waits for the cluster, and the answer's target.
RUSHES = ((20, False, 300), (5, False, 300), (0, False, 1000), (0, True, 5000))
USABLE_MS = 5000
POOLS = f"workspaces/{COURSE}/pools/"
CONTAINER = {"name": "main", "image": "example.org/shell:1", "ports": [{"name": "ssh", "containerPort": 22}]}
READY = {"phase": "Running", "hostIP": "192.0.2.7", "conditions": [{"type": "Ready", "status": "True"}]}


def _warm(site: Site, namespace: str) -> None:
    """There is no kubelet, so we say that the pods are ready."""

    def count(name: str) -> int:
        return site.api("GET", f"{POOLS}shell/")["status"][name]

    wait_until(lambda: count("currentPending") == CLASS, 0.5)
    for pod in site.listed(POD.path(namespace=namespace)):
        address = f"{site.cluster.url}{POD.path(name_of(pod), namespace)}/status"
        headers = {"Content-Type": "application/merge-patch+json"}
        site.cluster.session.patch(address, json={"status": READY}, headers=headers, timeout=300)
    wait_until(lambda: count("currentStandingBy") == CLASS, 0.5)
    wait_quiet(site.processes)


def _handed_over(site: Site, namespace: str, version: str) -> dict[str, float]:
    """When each pod was first seen with its session and with the label that its Service and network policy select."""
    query, seen = {"watch": "true", "resourceVersion": version, "timeoutSeconds": "300"}, dict[str, float]()
    address = site.cluster.url + POD.path(namespace=namespace)
    with site.cluster.session.get(address, params=query, stream=True, timeout=300) as events:
        for line in events.iter_lines(chunk_size=None):
            pod = json.loads(line)["object"]
            if kinds.CLAIMED in labels_of(pod) and kinds.SESSION in annotations_of(pod):
                seen.setdefault(name_of(pod), time.monotonic())
            if len(seen) == CLASS:
                return seen
    raise TimeoutError(f"Only {len(seen)} of {CLASS} servers were handed over.")


def _class_starts(site: Site, namespace: str, students: list[str], gap: float, wait: bool) -> tuple[float, ...]:
    """Each student asks on schedule, answered or not.

    Returns the p95 until the answer, the p95 until the server is usable, and the processor time of a claim, in ms.
    """
    pods = site.cluster.session.get(site.cluster.url + POD.path(namespace=namespace), timeout=300).json()
    opening = time.monotonic() + 0.5

    def claim(place: int) -> tuple[float, float, dict[str, Any]]:
        with tls.loopback_session() as session:
            session.headers = site.session.headers
            body = {"tenant": students[place], "wait": wait}
            time.sleep(max(opening + place * gap - time.monotonic(), 0))
            started = time.monotonic()
            answer = session.post(f"{site.url}/api/v1/{POOLS}shell/claims/", json=body)
            answer.raise_for_status()
            return started, time.monotonic(), answer.json()

    with usage.timed(site.processes) as cost, ThreadPoolExecutor(CLASS + 1) as threads:
        watch = threads.submit(_handed_over, site, namespace, pods["metadata"]["resourceVersion"])
        results = list(threads.map(claim, range(CLASS)))
        usable = watch.result()
    say(f"{CLASS} claims: {cost}")
    assert len({held["server"] for _started, _answered, held in results}) == CLASS
    wait_until(lambda: {held["state"] for held in site.api("GET", "claims/?active=true")["results"]} == {"ready"})
    for _started, _answered, held in results:
        site.session.delete(f"{site.url}/api/v1/claims/{held['id']}/", timeout=300).raise_for_status()
    return (
        p95([answered - started for started, answered, _held in results]) * 1000,
        p95([max(usable[held["server"]], answered) - started for started, answered, held in results]) * 1000,
        sum(cost.processor.values()) / CLASS * 1000,
    )


def measure(report: Report) -> None:
    with fresh_site() as site:
        students = people("c", CLASS)
        site.add(students)
        site.wait_synced()
        pool = {"name": "shell", "standingBy": CLASS, "max": CLASS, "template": {"spec": {"containers": [CONTAINER]}}}
        namespace = site.api("POST", POOLS, pool)["namespace"]
        names = [student["name"] for student in students]
        for spread, wait, limit in RUSHES:
            found = []
            for _ in range(report.runs):
                _warm(site, namespace)
                found.append(_class_starts(site, namespace, names, spread / CLASS, wait))
            answered, usable, processor = map(statistics.median, zip(*found, strict=True))
            who = f"{CLASS} students " + (f"within {spread} s" if spread else "at once")
            detail = f"{processor:.0f} ms of processor time each, over all servers"
            if wait:
                report.add(f"Claiming a server with `wait`, p95: {who}", answered, limit, "ms", detail)
            else:
                report.add(f"Claiming a server, p95 until the answer: {who}", answered, limit, "ms", detail)
                report.add(f"The same until the server is usable: {who}", usable, USABLE_MS, "ms")
