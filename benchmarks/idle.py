"""What a site costs while nobody changes anything: by itself, in its periodic checks, and with pages open."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from benchmarks import checks, open_pages, queries, usage
from benchmarks.report import p95, say, table
from benchmarks.site import Site, wait_quiet
from portal.settings import options

PAGES = 400
SECONDS = 30  # a whole round of the housekeeping, and of the slowest polling

Column = tuple[Mapping[str, float], Mapping[str, float]]  # processor seconds and queries, by process


@contextmanager
def _column(site: Site, columns: dict[str, Column], title: str, *, rate: bool = False) -> Iterator[usage.Cost]:
    with queries.counted(site) as counts, usage.timed(site.processes) as cost:
        yield cost
    factor = 60 / cost.seconds if rate else 1
    columns[title] = (_scaled(cost.processor, factor), _scaled(counts, factor))
    say(f"{title}: {cost}; queries: {dict(counts)}")


def _scaled(amounts: Mapping[str, float], factor: float) -> dict[str, float]:
    return {name: amount * factor for name, amount in amounts.items()}


def measure(site: Site) -> str:
    """Returns a table. Beat must start neither check, and everyone must be ready."""
    columns: dict[str, Column] = {}
    wait_quiet(site.processes)
    writes = site.writes()
    with _column(site, columns, "A minute without checks", rate=True):
        time.sleep(SECONDS)
    total: tuple[Counter[str], ...] = tuple(map(Counter, columns["A minute without checks"]))
    for title, check, period in (
        ("One account check", checks.ACCOUNTS, options.PORTAL_ACCOUNT_CHECK_SECONDS),
        ("One drift check", checks.DRIFT, options.PORTAL_FULL_PASS_SECONDS),
    ):
        with _column(site, columns, title):
            checks.run(site, *check)
        for sums, amounts in zip(total, columns[title], strict=True):
            sums.update(_scaled(amounts, 60 / period))
    columns["A minute with their share"] = (total[0], total[1])
    writes = site.writes() - writes

    pages = open_pages.sign_in(site, PAGES)
    site.wait_ready()
    wait_quiet(site.processes)
    open_pages.load(site, pages)
    notes = [f"Writes to the cluster while idle and in both checks: {writes}."]
    for state, in_use in (("left alone", False), ("in use", True)):
        title = f"{len(pages)} pages {state}"
        with _column(site, columns, f"A minute with {title}", rate=True) as cost:
            answers = open_pages.poll(site, pages, SECONDS, in_use=in_use)
        notes.append(f"{title} asked {len(answers)} times in {cost.seconds:.0f} s, p95 {1000 * p95(answers):.0f} ms.")

    rows = [
        [name, *(f"{used.get(name, 0):.2f} / {asked.get(name, 0):.0f}" for used, asked in columns.values())]
        for name in site.processes
    ]
    return table(["Processor seconds / queries", *columns], rows) + "\n\n" + " ".join(notes)
