"""A large site with Keycloak, made once and slice by slice, with a pause to see what it costs when idle.

Each figure is printed as soon as it is known, so a run that is cut off still tells something.
"""

import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import checks, idle, usage
from benchmarks.report import Report, say, table
from benchmarks.site import Site, fresh_site, people
from benchmarks.usage import Cost
from portal.settings import options

SLICE, COURSE_SIZE, PAUSE_AT = 1000, 200, 4000
FAILURES = "SELECT string_agg(DISTINCT left(last_error, 200), ' ') FROM tenants_tenant WHERE last_error <> ''"


def _add(site: Site, first: int, last: int) -> Cost:
    tenants = [
        person | {"workspaces": [{"name": f"course-{number // COURSE_SIZE}", "role": "user"}]}
        for number, person in enumerate(people("s", last))
        if number >= first
    ]
    with usage.timed(site.processes) as cost:
        for number in range(first, last):
            if number % COURSE_SIZE == 0:
                site.add_workspace(f"course-{number // COURSE_SIZE}")
        site.add(tenants)
        site.wait_ready()
    return cost


@contextmanager
def _step(report: Report, site: Site, what: str) -> Iterator[None]:
    """A step that fails is reported, and does not cost the rest of a long run."""
    try:
        yield
    except Exception:
        say(traceback.format_exc())
        say(f"The tenants' errors: {site.one(FAILURES)}")
        report.add(what, 1, 0, "failure")


def _check(report: Report, site: Site, size: int, peaks: dict[str, float]) -> None:
    def reconciles() -> int:
        return int(site.one("SELECT sum(generation) FROM tenants_tenant"))

    for what, check, period in (
        (f"A drift check with Keycloak, {size:,} tenants", checks.DRIFT, options.PORTAL_FULL_PASS_SECONDS),
        (f"An account check, {size:,} tenants", checks.ACCOUNTS, options.PORTAL_ACCOUNT_CHECK_SECONDS),
    ):
        with _step(report, site, what):
            before = reconciles()
            with usage.timed(site.processes) as cost:
                peaks |= usage.higher(peaks, checks.run(site, *check))
            report.add(what, cost.seconds, period, "s", str(cost))
            report.add("The same, tenants found to differ", reconciles() - before, 0, "")


def _sum_up(report: Report, slices: list[tuple[int, Cost]], peaks: dict[str, float]) -> None:
    each = [sum(cost.processor.values()) / count for count, cost in slices]
    if len(each) > 2:  # the first slice pays for warming up
        detail = f"{1000 * each[-1]:.0f} against {1000 * each[1]:.0f} ms of processor time"
        report.add("A tenant of the last slice against one of the second", each[-1] / each[1], 1.2, "×", detail)
    used: Counter[str] = Counter()
    for _, cost in slices:
        used.update(cost.processor)
    size, seconds = sum(count for count, _ in slices), sum(cost.seconds for _, cost in slices)
    rows = [[name, f"{used[name]:.0f}", f"{peak:.0f}"] for name, peak in peaks.items()]
    head = ["Process", "Processor seconds of the import", "Peak MB of one process"]
    report.note(f"{size:,} tenants were ready after {seconds:.0f} s.\n\n{table(head, rows)}")


def measure(report: Report) -> None:
    started, step = time.monotonic(), min(SLICE, max(report.tenants // 4, 1))
    settings = {"WEB_CONCURRENCY": "2", "PORTAL_SELF_ACCESS": str(report.self_access)}
    slices: list[tuple[int, Cost]] = []
    peaks: dict[str, float] = {}
    size = 0
    with fresh_site(keycloak=True, workers=2, settings=settings) as site:
        beat = site.processes["beat"]  # the account check is measured by itself, as the drift check is
        beat.env = {**beat.env, "PORTAL_ACCOUNT_CHECK_SECONDS": "86400"}
        beat.restart()
        with _step(report, site, "The import"):
            while size < report.tenants and time.monotonic() - started < report.minutes * 60:
                count = min(step, report.tenants - size)
                cost = _add(site, size, size + count)
                slices.append((count, cost))
                size += count
                peaks |= usage.higher(peaks, usage.peak_megabytes(site.processes))
                each = 1000 * sum(cost.processor.values()) / count
                say(f"{size:,} tenants at {time.monotonic() - started:.0f} s, {each:.0f} ms each. This slice: {cost}")
                say(f"  peak MB: {', '.join(f'{name} {peak:.0f}' for name, peak in peaks.items())}")
                if size - count < min(PAUSE_AT, report.tenants) <= size:
                    with _step(report, site, "The idle site"):
                        report.note(f"Idle, at {size:,} tenants:\n\n{idle.measure(site)}")
        report.add("Tenants that were not made", report.tenants - size, 0, "", f"self-access: {report.self_access}")
        _check(report, site, size, peaks)
        _sum_up(report, slices, peaks)
