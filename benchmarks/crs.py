"""Tenant CRs that an admin posts to the API server, as `kubectl`, GitOps and a migration do."""

import json
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from django.conf import settings
from django.test import override_settings

from benchmarks import bare, usage
from benchmarks.provisioning import Figures, compare, comparison
from benchmarks.report import Report, say
from benchmarks.site import PATIENCE_SECONDS, WARM_UP, Person, Site, fresh_site, people, wait_quiet
from benchmarks.usage import Cost
from core.kube import metadata
from core.kube.kinds import Object, name_of
from portal.local import tls
from portal.local.control_plane import ControlPlane
from portal.local.process import Process
from portal.local.state import HOST, StackFolder
from tenants.manifests import TENANT

SINGLES = 15  # after the warm-up
PAUSE_SECONDS = 0.5  # between two of them, so that each finds the servers idle


def as_cr(person: Person) -> Object:
    spec = {field: value for field, value in person.items() if field != "name"}
    return TENANT.new(person["name"], labels=metadata.selector(), spec=spec)


def post_until_ready(cluster: ControlPlane, processes: Mapping[str, Process], tenants: Sequence[Person]) -> Cost:
    """From the first request until a watch has shown each as `ready`, with its namespace."""
    url, waiting = cluster.url + TENANT.path(), {person["name"] for person in tenants}
    requests = [("POST", TENANT.path(), json.dumps(as_cr(person)).encode()) for person in tenants]
    version = cluster.session.get(url, params={"limit": "1"}, timeout=60).json()["metadata"]["resourceVersion"]
    query = {"watch": "true", "resourceVersion": version, "timeoutSeconds": str(PATIENCE_SECONDS)}
    with (
        bare.as_admin(cluster, min(len(requests), bare.THREADS)) as send_all,
        cluster.session.get(url, params=query, stream=True, timeout=PATIENCE_SECONDS) as events,
        usage.timed(processes) as cost,
    ):
        send_all(requests)
        for line in events.iter_lines(chunk_size=None):
            cr = json.loads(line)["object"]
            status = cr["status"] if cr.get("kind") == TENANT.name and "status" in cr else {}
            if status.get("ready") and status["personalNamespace"]["created"]:
                waiting.discard(name_of(cr))
            if not waiting:
                break
    assert not waiting, f"The watch ended with {len(waiting)} Tenants not ready."
    return cost


def one_at_a_time(cluster: ControlPlane, tenants: Sequence[Person]) -> list[float]:
    seconds = []
    for person in tenants:
        time.sleep(PAUSE_SECONDS)
        seconds.append(post_until_ready(cluster, {}, [person]).seconds)
    return seconds


@contextmanager
def portal() -> Iterator[Site]:
    """In place of CrownLabs it has its webhook too, which the API server calls for each new Tenant."""
    if not settings.PORTAL_CROWNLABS:
        with fresh_site() as site:
            yield site
        return
    with tempfile.TemporaryDirectory(prefix="portal-bench-") as folder:
        state = StackFolder(Path(folder))
        certificate, address = tls.issue(state, "webhook"), f"{HOST}:{state.port('webhook')}"
        wiring = {
            "PORTAL_WEBHOOK_URL": f"https://{address}",
            "PORTAL_WEBHOOK_CA_FILE": str(certificate.ca_file),
            "PORTAL_WEBHOOK_SECRET": "0123456789abcdef" * 2,
        }
        layout = {"PORTAL_CROWNLABS": "true", "PORTAL_DRIVE_CLASS": settings.PORTAL_DRIVE_CLASS}
        with override_settings(**wiring), fresh_site(settings=wiring | layout) as site:
            application, session = site.stack.application, tls.loopback_session(certificate.ca_file)
            flags = [f"--bind={address}", f"--cert={certificate.file}", f"--key={certificate.key_file}"]
            command = [sys.executable, "-m", "portal", "webhook", *flags]
            webhook = Process("webhook", command, application.folder, state.log("webhook"), env=application.env)
            webhook.is_ready = lambda: session.get(f"https://{address}/healthz", timeout=5).ok
            site.processes["webhook"] = application.add(webhook)
            webhook.start()
            yield site


def _requests(cluster: ControlPlane) -> Counter[str]:
    """So far, by anyone, the cluster's own controllers included."""
    counts: Counter[str] = Counter()
    metrics = cluster.session.get(f"{cluster.url}/metrics", timeout=60).text
    pattern = r'(?m)^apiserver_request_total\{.*,resource="(\w+)".*,verb="(?!WATCH)(\w+)".* (\S+)$'
    for resource, verb, count in re.findall(pattern, metrics):
        counts[f"{verb} {resource}"] += int(float(count))
    return counts


def _say_requests(sent: Counter[str], count: int) -> float:
    each = ", ".join(f"{what} {number / count:.2f}" for what, number in sent.most_common() if number >= count / 50)
    say(f"  requests a tenant: {each}")
    return sent.total() / count


def _bare(figures: Figures, count: int) -> tuple[float, Cost]:
    tenants, singles, seconds = bare.scripts(people("s", count)), bare.scripts(people("w", WARM_UP + SINGLES)), []
    with bare.fresh_servers() as servers:
        wait_quiet(servers.processes)
        for script in singles:
            time.sleep(PAUSE_SECONDS)
            started = time.monotonic()
            servers.create_one(script)
            seconds.append(time.monotonic() - started)
        wait_quiet(servers.processes)
        before = _requests(servers.cluster)
        with usage.timed(servers.processes) as cost:
            servers.create(tenants)
        say(f"{count} Tenant CRs, bare: {cost}")
        figures["requests bare"].append(_say_requests(_requests(servers.cluster) - before, count))
    return median(seconds[WARM_UP:]), cost


def _run(figures: Figures, count: int) -> None:
    their_one, theirs = _bare(figures, count)
    with portal() as site:
        wait_quiet(site.processes)
        with usage.timed(site.processes) as singles:
            our_one = median(one_at_a_time(site.cluster, people("w", WARM_UP + SINGLES))[WARM_UP:])
        say(f"{WARM_UP + SINGLES} Tenant CRs one at a time, with pauses: {singles}")
        wait_quiet(site.processes)
        before = _requests(site.cluster)
        ours = post_until_ready(site.cluster, site.processes, people("s", count))
        say(f"{count} Tenant CRs, portal: {ours}")
        figures["requests"].append(_say_requests(_requests(site.cluster) - before, count))
        site.wait_synced()
    compare(figures, "many", ours, theirs)
    figures["one"].append(our_one / their_one)
    figures["one portal"].append(our_one * 1000)
    figures["one bare"].append(their_one * 1000)


def measure(report: Report) -> None:
    figures: Figures = defaultdict(list)
    for _ in range(report.runs):
        _run(figures, report.crs)
    middle = {name: median(values) for name, values in figures.items()}
    layout = ", with PORTAL_CROWNLABS" if settings.PORTAL_CROWNLABS else ""
    many = comparison(figures, "many") + "; {requests:.1f} requests each against {requests bare:.1f}".format_map(middle)
    report.add(f"{report.crs} Tenant CRs{layout}", middle["many"], 1.25, "× bare", many)
    one = "{one portal:.0f} ms against {one bare:.0f} ms; ratios ".format_map(middle)
    ratios = ", ".join(f"{ratio:.2f}" for ratio in figures["one"])
    report.add(f"One Tenant CR, idle{layout}", middle["one"], 3, "× bare", one + ratios)
