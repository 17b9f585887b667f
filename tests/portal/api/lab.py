"""A small lab, and the schema's operations aimed at what is in it."""

import json

from addons.classifiers.services import classifiers
from addons.lms.services import platforms
from core.actor import SHELL
from core.sync import brake
from core.sync.models import Hold, ManagedNamespace
from portal.api.views import document
from portal.tokens.models import ApiToken
from teaching.assignments.services import assignments, teams
from tenants.models import SshKey
from tests.addons.apps.factories import make_app
from tests.addons.pools.factories import make_claim, make_pool
from tests.api import api_as
from tests.factories import make_key, make_person, make_workspace, quota
from tests.portal.permissions import lms
from tests.portal.permissions.capacity import with_a_cloud


class Lab:
    def __init__(self):
        physics = make_workspace("physics", "withApproval", endsAt="2040-01-01T00:00:00Z")
        make_workspace("art")
        self.accounts = {
            "admin": make_person("root", is_admin=True),
            "manager": make_person("tom", {"physics": "manager"}),
            "student": make_person("ada", {"physics": "user"}),
        }
        self.clients = {who: api_as(account) for who, account in self.accounts.items()}
        self.clients["student"].patch("me/", json={"publicKeys": [make_key()], "createSandbox": True})
        ManagedNamespace.objects.update(state="ready", uid="1", hard={"pods": "1"}, used={"pods": "2"})
        brake.hold(Hold.Action.PURGE, "Too many.", [])
        self.ids = {"keys": SshKey.objects.get().pk, "tokens": ApiToken.objects.first().pk}
        self.ids["people"] = self.accounts["student"].tenant.reference
        self.ids["holds"] = Hold.objects.get().pk
        with_a_cloud()
        self.ids |= dict.fromkeys(("nodepools", "clustercapacityproviders"), "one")
        self.ids["classifiers"] = classifiers.add_ready_made(actor=SHELL, name="arm64").name
        self.ids["classifier-catalogue"] = "ingress"
        fields = {"title": "Project", "quota": quota()}
        project = assignments.create(actor=SHELL, workspace=physics, name="project", fields=fields)
        teams.create(actor=SHELL, assignment=project, name="red", fields={"members": ["ada"]})
        self.ids |= {"assignments": "project", "teams": "red"}
        self.ids["apps"] = make_app(physics, "shell", "kubectl").name
        self.ids["platforms"] = platforms.create(actor=SHELL, fields=lms.FIELDS).name
        pool = make_pool(physics)
        self.ids |= {"pools": pool.name, "claims": make_claim(pool, self.accounts["manager"]).pk}

    def existing(self, path, parameter):
        """What to put for `{parameter}` so that the path leads somewhere."""
        collection = path.partition(f"/{{{parameter}}}")[0].rpartition("/")[2]
        return {"tenants": "ada", "members": "ada", "workspaces": "physics", **self.ids}.get(collection, 1)


def operations():
    schema = json.loads(document())
    return [(method, path, found) for path, item in schema["paths"].items() for method, found in item.items()]
