"""Importing a class and a whole year, raising a quota, edits meanwhile, the drift check, and memory."""

import itertools
import json
import re
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from celery import Celery

from benchmarks import bare, edits, usage
from benchmarks.report import Report, p95, say
from benchmarks.site import COURSE, QUOTA, WARM_UP, Site, fresh_site, people, wait_quiet, wait_until
from benchmarks.usage import Cost
from tenants.manifests import TENANT

IDLE_EDITS = 100
BUSY_EDIT_SECONDS = 2  # the target for any edit during an import
RAISED = QUOTA | {"cpu": "3"}
SINGLE_READS = 50  # in a drift check: CRDs, and what the cluster's own controllers read meanwhile
OURS = ("web", "worker-1", "beat", "watcher")
Figures = dict[str, list[float]]  # by name, one for each run


def import_bare(servers: bare.Bare, count: int) -> tuple[Cost, list[bare.Script]]:
    tenants = bare.scripts(people("s", count), RAISED)
    servers.create(bare.scripts(people("w", WARM_UP)))
    wait_quiet(servers.processes)
    with usage.timed(servers.processes) as cost:
        servers.create(tenants)
    say(f"{count} tenants, bare: {cost}")
    return cost, tenants


def warm_up(site: Site) -> None:
    """They are in a course of their own, so that raising the quota reaches the class alone."""
    site.add_workspace("other")
    for person in people("w", WARM_UP):  # one by one, to reach every worker process
        site.api("POST", "tenants/", person | {"workspaces": [{"name": "other", "role": "user"}]})
    site.wait_synced()
    wait_quiet(site.processes)


def import_portal(site: Site, count: int) -> Cost:
    tenants = people("s", count)
    with usage.timed(site.processes) as cost:
        site.add(tenants)
        site.wait_synced("s")
    say(f"{count} tenants, portal: {cost}")
    assert sum(cr["status"]["ready"] for cr in site.listed(TENANT.path())) == count + WARM_UP
    return cost


def compare(figures: Figures, name: str, ours: Cost, theirs: Cost) -> None:
    figures[name].append(ours.seconds / theirs.seconds)
    figures[f"{name} portal"].append(ours.seconds)
    figures[f"{name} bare"].append(theirs.seconds)


def comparison(figures: Figures, name: str) -> str:
    seconds = f"{median(figures[f'{name} portal']):.1f} s against {median(figures[f'{name} bare']):.1f} s"
    return f"{seconds}; ratios {', '.join(f'{ratio:.2f}' for ratio in figures[name])}"


def _class(figures: Figures, count: int) -> None:
    with bare.fresh_servers() as servers:
        theirs, tenants = import_bare(servers, count)
        wait_quiet(servers.processes)
        with usage.timed(servers.processes) as their_raise:
            servers.raise_quota(tenants)
        say(f"quota, bare: {their_raise}")
    with fresh_site() as site:
        warm_up(site)
        compare(figures, "class", import_portal(site, count), theirs)
        wait_quiet(site.processes)
        writes = _members_writes(site)
        with usage.timed(site.processes) as our_raise:
            site.api("PATCH", f"workspaces/{COURSE}/", {"quota": RAISED})
            site.wait_synced()
        say(f"quota, portal: {our_raise}")
        compare(figures, "quota", our_raise, their_raise)
        wait_quiet(site.processes)
        figures["quota writes"].append((_members_writes(site) - writes) / count)
        granted = Counter(item["spec"]["hard"]["limits.cpu"] for item in site.listed("/api/v1/resourcequotas"))
        assert granted[RAISED["cpu"]] == count
        figures["edit idle"].append(p95(list(itertools.islice(edits.latencies(site, "w00000", 0.2), IDLE_EDITS))))
        _edits_in_batches(figures, site, count)


def _members_writes(site: Site) -> int:
    """All but the Workspace's own and the checkpoint's, which are as few for any number of members."""
    with site.cluster.audit_log.open() as log:
        done = [entry for entry in map(json.loads, log) if entry["stage"] == "ResponseComplete"]
    return sum(entry["objectRef"]["resource"] not in ("workspaces", "configmaps") for entry in done)


def _edits_in_batches(figures: Figures, site: Site, count: int) -> None:
    """In an import of its own, since the edits slow it down."""
    site.add(people("e", count))
    for inside, beside in edits.in_and_beside_batches(site):
        figures["edit in batch"].append(inside)
        figures["edit beside batch"].append(beside)
    site.wait_synced()


def _edits_until(done: threading.Event, site: Site) -> list[float]:
    """The edit that is under way at the end counts too: it may have waited all along."""
    found = []
    for seconds in edits.latencies(site, "w00000", 2):
        found.append(seconds)
        if done.is_set():
            break
    return found


def _year(figures: Figures, count: int) -> None:
    with bare.fresh_servers() as servers:
        theirs, _ = import_bare(servers, count)
    with fresh_site() as site, ThreadPoolExecutor(1) as editor:
        warm_up(site)
        done = threading.Event()
        meanwhile = editor.submit(_edits_until, done, site)
        try:
            compare(figures, "year", import_portal(site, count), theirs)
        finally:
            done.set()
        latencies = meanwhile.result()
        say(f"{len(latencies)} edits meanwhile: p95 {p95(latencies):.2f} s, slowest {max(latencies):.2f} s")
        figures["edit busy"].append(p95(latencies))
        figures["edit slowest"].append(max(latencies))
        wait_quiet(site.processes)
        _full_pass(figures, site)
        for name, peak in usage.peak_megabytes(site.processes).items():
            figures[f"memory {name}"].append(peak)


def _reads(site: Site) -> Counter[str]:
    """GET and LIST requests for objects so far, by anyone."""
    counts: Counter[str] = Counter()
    metrics = site.cluster.session.get(f"{site.cluster.url}/metrics", timeout=60).text
    for verb, count in re.findall(
        r'(?m)^apiserver_request_total\{.*,resource="\w+".*verb="(GET|LIST)".* (\S+)$', metrics
    ):
        counts[verb] += int(float(count))
    return counts


def _full_pass(figures: Figures, site: Site) -> None:
    def finished() -> object:
        return site.one("SELECT at FROM core_heartbeat WHERE name = 'full pass'")

    writes, reads, earlier = site.writes(), _reads(site), finished()
    with usage.timed(site.processes) as cost, Celery(broker=site.stack.redis.url, set_as_current=False) as celery:
        celery.send_task("core.tasks.full_pass", queue="bulk")
        wait_until(lambda: finished() != earlier, 0.2)
    say(f"full pass: {cost}")
    assert not site.one("SELECT error FROM core_heartbeat WHERE name = 'full pass'")  # a failed one writes nothing too
    site.wait_synced()
    figures["pass seconds"].append(cost.seconds)
    figures["pass writes"].append(site.writes() - writes)
    for verb in ("GET", "LIST"):
        figures[f"pass {verb}"].append(_reads(site)[verb] - reads[verb])


def measure(report: Report) -> None:
    figures: Figures = defaultdict(list)
    for _ in range(report.runs):
        _class(figures, report.class_size)
        if report.large:
            _year(figures, report.large)
    middle = {name: median(values) for name, values in figures.items()}
    report.add(f"{report.class_size} new tenants", middle["class"], 1.25, "× bare", comparison(figures, "class"))
    report.add(
        f"Raising the quota of {report.class_size} members",
        middle["quota"],
        1.4,
        "× bare",
        comparison(figures, "quota"),
    )
    report.add("The same, writes a member", max(figures["quota writes"]), 2, "", "the worst run")
    report.add("One edit, p95, idle", middle["edit idle"], 0.5, "s")
    if inside := figures["edit in batch"]:
        beside = figures["edit beside batch"]
        detail = f"{len(inside)} edits; {p95(beside):.2f} s for a tenant that waits for its batch"
        detail += f"; medians {median(inside):.2f} and {median(beside):.2f} s"
        report.add("An edit to a tenant in a running batch, p95", p95(inside), BUSY_EDIT_SECONDS, "s", detail)
    if report.large:
        large = f"{report.large:,}"
        report.add(
            f"{large} tenants against {report.class_size}",
            middle["year"] / middle["class"],
            1.2,
            "×",
            comparison(figures, "year"),
        )
        slowest = f"the slowest of all took {max(figures['edit slowest']):.2f} s"
        report.add("One edit, p95, during that import", middle["edit busy"], BUSY_EDIT_SECONDS, "s", slowest)
        reads = "the worst run; {pass LIST:.0f} lists in {pass seconds:.0f} s".format_map(middle)
        report.add(f"A drift check over {large} tenants", int(max(figures["pass writes"])), 0, "writes", reads)
        report.add("The same, single reads", int(max(figures["pass GET"])), SINGLE_READS, "", "the worst run")
        for name in OURS:
            limit = 300 if name == "watcher" else 250
            peak = max(figures[f"memory {name}"])
            report.add(f"Peak memory at {large} tenants: {name}", peak, limit, "MB", "the worst run")
