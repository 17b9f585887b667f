"""A class that presses Start together, against the whole running system."""

import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from addons.pools import kinds
from core.kube.kinds import POD, annotations_of
from tenants.manifests import TENANT
from tests.addons.pools.course import READY, Watched
from tests.addons.pools.factories import template
from tests.factories import quota, unique
from tests.servers.portal import Api

STUDENTS, ASKS_EACH, QUOTA, SERVERS = 10, 10, 6, 50


def test_100_claims_at_once_on_50_servers_give_50_different_ones_within_quota(portal, wait_until):
    api, name = portal.api, unique("rush")
    people = [f"{name}-{number}" for number in range(STUDENTS)]
    api.post("workspaces/", json={"name": name, "prettyName": name, "quota": quota(instances=QUOTA)}).raise_for_status()
    for person in people:
        # From the cluster, so that Keycloak is asked for no account.
        spec = {
            "firstName": "A",
            "lastName": "B",
            "email": "a@example.org",
            "workspaces": [{"name": name, "role": "user"}],
        }
        portal.cluster.post(TENANT.path(), TENANT.new(person, spec=spec))
    address = f"workspaces/{name}/pools/"
    body = {"name": "shell", "standingBy": SERVERS, "max": SERVERS, "template": template()}
    pool = Watched(portal.cluster, api.post(address, json=body).json()["namespace"])
    try:
        wait_until(lambda: api.get(f"{address}shell/").json()["status"]["currentPending"] == SERVERS, timeout=240)
        pool.set_pods(pool.all(POD), READY)
        wait_until(lambda: api.get(f"{address}shell/").json()["status"]["currentStandingBy"] == SERVERS, timeout=240)
        wait_until(lambda: api.get(f"workspaces/{name}/members/").json()["count"] == STUDENTS)

        # Each session is asked for once, but for the first, which is asked for five times.
        asks = [{"tenant": person, "sessionID": str(uuid.uuid4())} for person in people for _ in range(ASKS_EACH)]
        asks[:5] = [asks[0]] * 5
        asks[::2] = [wish | {"wait": False} for wish in asks[::2]]  # so that workers and requests both hand over
        gate = threading.Barrier(len(asks))

        def ask(wish):
            with Api(portal.url, portal.stack.api_token) as own:
                gate.wait()
                return own.post(f"{address}shell/claims/", json=wish, timeout=240)

        with ThreadPoolExecutor(len(asks)) as threads:
            answers = list(threads.map(ask, asks))
        assert {answer.status_code for answer in answers} <= {201, 403, 429}, [answer.text for answer in answers]
        given = {(one["server"], one["sessionID"], one["tenant"]) for one in (a.json() for a in answers if a.ok)}
        servers, sessions, holders = zip(*given, strict=True)
        assert len(given) == len(set(servers)) == len(set(sessions)) == SERVERS
        assert max(Counter(holders).values()) <= QUOTA

        def in_cluster():
            found = pool.all(kinds.SERVER).items()
            return {(key, one["status"]["sessionID"], annotations_of(one)[kinds.HOLDER]) for key, one in found}

        wait_until(lambda: in_cluster() == given, timeout=240)
    finally:
        api.delete(f"{address}shell/")
