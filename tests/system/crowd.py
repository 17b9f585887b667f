"""A hundred tenants and more, edited at random, with a record of every edit that was acknowledged."""

import random
from dataclasses import dataclass, field
from itertools import cycle

import requests

from core.kube import kinds, metadata
from tenants.manifests import TENANT
from tests.factories import make_key, quota
from tests.servers.lab import granted
from tests.servers.waiting import wait_until
from tests.system.people import accepted, add_tenant, add_workspace, profile, query

SIZE = 100
PAGES = ("/", "/keys/", "/workspaces/")
HUNG_SECONDS = 30


@dataclass
class Expected:
    course: str
    keys: set = field(default_factory=set)
    elective: str | None = None  # the role in the second course
    override: str | None = None  # CPUs, set with kubectl


class Crowd:
    def __init__(self, portal):
        self.portal, self.chance = portal, random.Random(1)
        self.cpus = {add_workspace(portal): 2 for _ in range(3)}
        self.to_join, self.to_stir = cycle(self.cpus), cycle(self.cpus)
        self.elective = add_workspace(portal, quota=quota("1"))
        self.people = {}
        self.in_cluster = []
        self.browser = self._sign_in(portal.realm.create_user("onlooker"))
        self.touched = set()
        self.work(1)
        self.verify_touched()
        names = [f"class{number:03}" for number in range(SIZE)]
        items = [{"name": name, **profile(name), "workspaces": self._expect(name)} for name in names]
        accepted(portal.api.post("bulk/tenants/", json={"tenants": items}))

    def _sign_in(self, user):
        script = (
            "from django.test import Client; from tenants.accounts.services import Identity, sign_in; "
            f"client = Client(); client.force_login(sign_in(Identity({user.sub!r}, {user.username!r}))); "
            "print(*client.cookies, client.session.session_key)"
        )
        cookie, value = self.portal.manage("shell", "--verbosity=0", "-c", script).stdout.split()
        browser = requests.Session()
        browser.trust_env = False
        browser.cookies.set(cookie, value)
        return browser

    def _expect(self, name):
        self.people[name] = Expected(next(self.to_join))
        return [{"name": self.people[name].course, "role": "user"}]

    def _create(self):
        name = f"crowd{len(self.people):03}"
        add_tenant(self.portal, name, workspaces=self._expect(name))
        self.touched.add(name)

    def _pick(self, names):
        name = self.chance.choice(names)
        self.touched.add(name)
        return name

    def stir(self):
        """Give the workers a reconcile to do for everyone in one of the courses."""
        course = next(self.to_stir)
        self.cpus[course] += 1
        accepted(self.portal.api.patch(f"workspaces/{course}/", json={"quota": quota(str(self.cpus[course]))}))

    def work(self, rounds, *, kubectl=True):
        """Each round creates a tenant, edits three through the API and one with kubectl, and opens a page."""
        api = self.portal.api
        for _ in range(rounds):
            self._create()
            for name in (self._pick(sorted(self.people)[-6:]), self._pick(sorted(self.people))):
                person = self.people[name]
                person.keys = {make_key()} | (person.keys if self.chance.random() < 0.5 else set())
                accepted(api.patch(f"tenants/{name}/", json={"publicKeys": sorted(person.keys)}, timeout=HUNG_SECONDS))

            name = self._pick(sorted(self.people)[-6:])
            person, member = self.people[name], f"workspaces/{self.elective}/members/{name}/"
            person.elective = None if person.elective else self.chance.choice(["user", "manager"])
            accepted(api.put(member, json={"role": person.elective}) if person.elective else api.delete(member))

            if kubectl and self.in_cluster:
                name = self._pick(self.in_cluster[-6:])
                cpu = self.people[name].override = self.chance.choice(["40", "41", None])
                self.portal.cluster.patch(TENANT.path(name), {"spec": {"quota": cpu and quota(cpu)}})

            page = self.browser.get(
                self.portal.url + self.chance.choice(PAGES), timeout=HUNG_SECONDS, allow_redirects=False
            )
            assert page.status_code == 200

    def verify_touched(self):
        """Single edits overtake the backlog, which is left for the next fault to strike."""
        for name in sorted(self.touched):
            wait_until(lambda name=name: self._has_arrived(name), 180)
        self.in_cluster = sorted({*self.in_cluster, *self.touched})
        self.touched = set()

    def _has_arrived(self, name):
        cr, person = self.portal.cluster.get(TENANT.path(name)), self.people[name]
        roles = {key: role for key, role in {person.course: "user", self.elective: person.elective}.items() if role}
        assert sorted(cr["spec"]["publicKeys"]) == sorted(person.keys)
        assert {entry["name"]: entry["role"] for entry in cr["spec"]["workspaces"]} == roles
        assert granted(self.portal.cluster, f"tenant-{name}")[0] == (
            person.override or str(self.cpus[person.course] + bool(person.elective))
        )
        return cr["status"]["ready"]

    def verify(self):
        wait_until(self._is_synced, 600)
        self.touched = set(self.people)
        self.verify_touched()
        wait_until(self._has_nothing_else)
        realm = self.portal.realm
        users = {user["username"] for user in realm.admin.get_users()}
        assert users == {*self.people, "onlooker", "admin"}
        for role in ("user", "manager"):
            holders = realm.admin.get_client_role_members(realm.cluster_client_id, f"workspace-{self.elective}:{role}")
            assert {user["username"] for user in holders} == {
                name for name, person in self.people.items() if person.elective == role
            }

    def _is_synced(self):
        return 'portal_queue_depth{kind="tenant"} 0.0' in self.portal.api.get("/metrics").text

    def _listed(self, kind, selector=metadata.MANAGED):
        return self.portal.cluster.get(f"{kind.path()}?labelSelector={selector}")["items"]

    def _has_nothing_else(self):
        crs = {kinds.name_of(cr): cr for cr in self._listed(TENANT, "")}
        everyone, namespaces = {*self.people, "onlooker"}, self._listed(kinds.NAMESPACE)
        assert crs.keys() == everyone
        expected = {f"tenant-{name}" for name in everyone} | {
            f"workspace-{name}" for name in (*self.cpus, self.elective)
        }
        assert set(map(kinds.name_of, namespaces)) == expected
        deleted = [write for write in self.portal.cluster.portal_writes() if write.startswith("delete")]
        assert all("/rolebindings/manager-" in write for write in deleted), deleted
        bound = {
            item["subjects"][0]["name"]
            for item in self._listed(kinds.ROLE_BINDING)
            if kinds.namespace_of(item) == f"workspace-{self.elective}"
        }
        assert bound == {name for name, person in self.people.items() if person.elective == "manager"}
        return True

    def assert_nothing_is_left_to_do(self):
        assert self.portal.manage("plan").stdout == "Nothing to change.\n"
        assert query(self.portal, "Tenant.objects.count(), Hold.objects.count()") == f"{len(self.people) + 1} 0"
