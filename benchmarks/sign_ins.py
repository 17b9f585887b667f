"""A class signs in for the first time, through Keycloak's own form, as fast as sixteen browsers can."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

from benchmarks import usage
from benchmarks.report import Report, say
from benchmarks.site import Site, fresh_site, wait_quiet
from portal.local import tls
from portal.local.people import DemoPerson

CLASS, BROWSERS = 400, 16


def _sign_in(site: Site, person: DemoPerson) -> bool:
    with tls.loopback_session() as browser:
        form = browser.get(f"{site.url}/oidc/authenticate/", timeout=120)
        action = re.search(r'action="([^"]+)"', form.text)
        for cookie in browser.cookies:
            cookie.secure = False  # a browser takes loopback for secure
        credentials = {"username": person.username, "password": person.password}
        home = browser.post(html.unescape(action[1]), credentials, timeout=120) if action else form
    arrived = home.status_code == 200 and home.url == f"{site.url}/" and person.last_name in home.text
    if not arrived:
        say(f"{person.username}: {home.status_code} at {home.url.partition('?')[0]}")
    return arrived


def measure(report: Report) -> None:
    names = [f"s{number:05}" for number in range(CLASS)]
    students = [DemoPerson(name, name, "Test", name, f"{name}@example.org", False) for name in names]
    with fresh_site(keycloak=True) as site, ThreadPoolExecutor(BROWSERS) as browsers:
        realm = site.stack.realm
        assert realm
        realm.call("POST", "/partialImport", {"users": [realm.representation(person) for person in students]})
        wait_quiet(site.processes)
        with usage.timed(site.processes) as until_ready:
            with usage.timed(site.processes) as cost:
                arrived = sum(browsers.map(lambda person: _sign_in(site, person), students))
            site.wait_synced()
        say(f"sign-ins: {cost}")
        assert site.one("SELECT count(*) FROM tenants_tenant WHERE name ^@ 's'") >= arrived
    report.add(f"{CLASS} first sign-ins", CLASS - arrived, 0, "errors", "one run")
    report.add("The same, time", cost.seconds, 120, "s", f"all are ready after {until_ready.seconds:.0f} s")
