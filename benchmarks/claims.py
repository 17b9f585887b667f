"""Claiming a warm server, from the API call to the answer that says where it is. The workers run meanwhile."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import usage
from benchmarks.report import Report, p95
from benchmarks.site import COURSE, Site, fresh_site, people, wait_quiet, wait_until
from core.kube.kinds import POD, name_of
from portal.local import tls

CLASS = 50
SPREADS = (20, 5, 0)  # the seconds within which the class presses Start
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


def _class_starts(site: Site, students: list[str], gap: float) -> tuple[float, float]:
    """Each student asks on schedule, answered or not. Returns the p95 and the processor time of a claim, in ms."""
    opening = time.monotonic() + 0.5

    def claim(place: int) -> tuple[float, int]:
        with tls.loopback_session() as session:
            session.headers = site.session.headers
            time.sleep(max(opening + place * gap - time.monotonic(), 0))
            started = time.monotonic()
            answer = session.post(f"{site.url}/api/v1/{POOLS}shell/claims/", json={"tenant": students[place]})
            answer.raise_for_status()
            return time.monotonic() - started, answer.json()["id"]

    with usage.timed(site.processes) as cost, ThreadPoolExecutor(CLASS) as threads:
        results = list(threads.map(claim, range(CLASS)))
    for _seconds, pk in results:
        site.session.delete(f"{site.url}/api/v1/claims/{pk}/", timeout=300).raise_for_status()
    return p95([seconds * 1000 for seconds, _pk in results]), sum(cost.processor.values()) / CLASS * 1000


def measure(report: Report) -> None:
    with fresh_site() as site:
        students = people("c", CLASS)
        site.add(students)
        site.wait_synced()
        pool = {"name": "shell", "standingBy": CLASS, "max": CLASS, "template": {"spec": {"containers": [CONTAINER]}}}
        namespace = site.api("POST", POOLS, pool)["namespace"]
        for spread in SPREADS:
            found = []
            for _ in range(report.runs):
                _warm(site, namespace)
                found.append(_class_starts(site, [student["name"] for student in students], spread / CLASS))
            latency, processor = map(statistics.median, zip(*found, strict=True))
            what = f"Claiming a server, p95: {CLASS} students " + (f"within {spread} s" if spread else "at once")
            report.add(what, latency, 300, "ms", f"{processor:.0f} ms of processor time each, over all servers")
