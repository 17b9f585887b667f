"""A class signs in for the first time, through Keycloak's own form, as fast as sixteen browsers can."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

from benchmarks import revisions, usage
from benchmarks.report import Report, say
from benchmarks.site import Site, fresh_site, wait_quiet
from portal.install.realm import PORTAL_CLIENT
from portal.local import tls
from portal.local.people import DemoPerson

CLASS, BROWSERS = 400, 16
COMPARED = 100  # sign-ins at most on each side of the comparison


def _sign_in(url: str, person: DemoPerson) -> bool:
    with tls.loopback_session() as browser:
        form = browser.get(f"{url}/oidc/authenticate/", timeout=120)
        action = re.search(r'action="([^"]+)"', form.text)
        for cookie in browser.cookies:
            cookie.secure = False  # a browser takes loopback for secure
        credentials = {"username": person.username, "password": person.password}
        home = browser.post(html.unescape(action[1]), credentials, timeout=120) if action else form
    arrived = home.status_code == 200 and home.url == f"{url}/" and person.last_name in home.text
    if not arrived:
        say(f"{person.username}: {home.status_code} at {home.url.partition('?')[0]}")
    return arrived


def _accounts(site: Site, prefix: str, count: int) -> list[DemoPerson]:
    names = [f"{prefix}{number:05}" for number in range(count)]
    students = [DemoPerson(name, name, "Test", name, f"{name}@example.org", False) for name in names]
    realm = site.stack.realm
    assert realm
    realm.call("POST", "/partialImport", {"users": [realm.representation(person) for person in students]})
    return students


def _compare(report: Report, site: Site, browsers: ThreadPoolExecutor) -> None:
    """Every other student signs in at the earlier revision. The first few on each side only warm it up."""
    count, realm = min(report.sign_ins, COMPARED), site.stack.realm
    assert realm
    students = _accounts(site, "c", 2 * (BROWSERS + count))
    # A row from before this column would make the site one that only warns, which costs today's code more.
    site.database.execute("ALTER TABLE core_managednamespace ALTER enforced SET DEFAULT true")
    with revisions.serving(site, report.against) as earlier:
        [client] = realm.call("GET", f"/clients?clientId={PORTAL_CLIENT}")
        callbacks = [*client["redirectUris"], f"{earlier.url}/oidc/callback/"]
        realm.call("PUT", f"/clients/{client['id']}", client | {"redirectUris": callbacks})
        for group in (students[: 2 * BROWSERS], students[2 * BROWSERS :]):
            with usage.timed({"today": site.processes["web"], report.against: earlier.process}) as cost:
                assert all(browsers.map(_sign_in, cycle([site.url, earlier.url]), group))
    today, then = (1000 * cost.processor[name] / count for name in ("today", report.against))
    what = f"The web process's time for one, against {report.against}"
    report.add(what, today / then, 0.5, "×", f"{today:.0f} ms against {then:.0f} ms; one run")


def measure(report: Report) -> None:
    size = report.sign_ins
    with fresh_site(keycloak=True) as site, ThreadPoolExecutor(BROWSERS) as browsers:
        students = _accounts(site, "s", size)
        wait_quiet(site.processes)
        with usage.timed(site.processes) as until_ready:
            with usage.timed(site.processes) as cost:
                arrived = sum(browsers.map(partial(_sign_in, site.url), students))
            site.wait_synced()
        say(f"sign-ins: {cost}")
        assert site.one("SELECT count(*) FROM tenants_tenant WHERE name ^@ 's'") >= arrived
        report.add(f"{size} first sign-ins", size - arrived, 0, "errors", "one run")
        detail = f"all are ready after {until_ready.seconds:.0f} s"
        report.add("The same, time", cost.seconds, 120 * size / CLASS, "s", detail)
        _compare(report, site, browsers)
