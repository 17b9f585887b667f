"""A hundred tenants and more, edited at random, with a record of every edit that was acknowledged."""

import random
from dataclasses import dataclass, field

import requests

from core.kube import kinds, marks
from tenants.manifests import TENANT
from tests.factories import make_key, quota
from tests.servers.waiting import wait_until
from tests.system.people import accepted, add_tenant, add_workspace, query

SIZE = 100
PAGES = ("/", "/keys/", "/workspaces/")
HUNG_SECONDS = 30


@dataclass
class Expected:
    keys: set = field(default_factory=set)
    elective: str | None = None  # the role in the second course
    override: str | None = None  # CPUs, set with kubectl


class Crowd:
    def __init__(self, portal):
        self.portal, self.chance = portal, random.Random(1)
        self.course, self.elective = add_workspace(portal), add_workspace(portal, quota=quota("1"))
        self.cpu = 2
        self.people = {}
        self.in_cluster = []
        self.uids = {}
        self.browser = self._sign_in(portal.realm.create_user("onlooker"))
        for _ in range(SIZE):
            self._create()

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

    def _create(self):
        name = f"crowd{len(self.people):03}"
        add_tenant(self.portal, name, workspaces=[{"name": self.course, "role": "user"}])
        self.people[name] = Expected()

    def stir(self):
        """Give the workers a pass to do for everyone."""
        self.cpu += 1
        accepted(self.portal.api.patch(f"workspaces/{self.course}/", json={"quota": quota(str(self.cpu))}))

    def work(self, rounds, *, kubectl=True):
        """Each round creates a tenant, edits three through the API and one with kubectl, and opens a page."""
        api = self.portal.api
        for _ in range(rounds):
            self._create()
            for name in self.chance.sample(sorted(self.people)[-12:], 2):
                person = self.people[name]
                person.keys = {make_key()} | (person.keys if self.chance.random() < 0.5 else set())
                accepted(api.patch(f"tenants/{name}/", json={"publicKeys": sorted(person.keys)}, timeout=HUNG_SECONDS))

            name = self.chance.choice(sorted(self.people))
            person, member = self.people[name], f"workspaces/{self.elective}/members/{name}/"
            person.elective = None if person.elective else self.chance.choice(["user", "manager"])
            accepted(api.put(member, json={"role": person.elective}) if person.elective else api.delete(member))

            if kubectl and self.in_cluster:
                name = self.chance.choice(self.in_cluster[-12:])
                cpu = self.people[name].override = self.chance.choice(["40", "41", None])
                self.portal.cluster.patch(TENANT.path(name), {"spec": {"quota": cpu and quota(cpu)}})

            page = self.browser.get(
                self.portal.url + self.chance.choice(PAGES), timeout=HUNG_SECONDS, allow_redirects=False
            )
            assert page.status_code == 200

    def verify(self):
        wait_until(self._is_synced, 600)
        wait_until(self._agrees, 120)
        self.in_cluster = sorted(self.people)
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

    def _listed(self, kind, selector=marks.MANAGED):
        return self.portal.cluster.get(f"{kind.path()}?labelSelector={selector}")["items"]

    def _agrees(self):
        assert self._is_synced()
        crs = {kinds.name_of(cr): cr for cr in self._listed(TENANT, "")}
        quotas = {
            kinds.namespace_of(item): item["spec"]["hard"]["limits.cpu"] for item in self._listed(kinds.RESOURCE_QUOTA)
        }
        for name, person in self.people.items():
            spec, roles = crs[name]["spec"], {self.course: "user", self.elective: person.elective}
            assert sorted(spec["publicKeys"]) == sorted(person.keys), name
            assert {entry["name"]: entry["role"] for entry in spec["workspaces"]} == {
                key: role for key, role in roles.items() if role
            }, name
            assert quotas[f"tenant-{name}"] == (person.override or str(self.cpu + bool(person.elective))), name
            assert crs[name]["status"]["ready"], name

        everyone, namespaces = {*self.people, "onlooker"}, self._listed(kinds.NAMESPACE)
        assert crs.keys() == everyone
        expected = {f"tenant-{name}" for name in everyone} | {
            f"workspace-{name}" for name in (self.course, self.elective)
        }
        assert set(map(kinds.name_of, namespaces)) == expected
        for item in (*namespaces, *crs.values()):
            assert not kinds.is_terminating(item)
            assert self.uids.setdefault(kinds.name_of(item), kinds.uid_of(item)) == kinds.uid_of(item)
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
