import io
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from addons.pools.models import Pool
from addons.pools.services import claim_endings, claims
from core.actor import CLUSTER, SHELL
from core.audit.models import AuditEntry, record
from core.mail.models import Mail
from core.sync import brake, lifecycle
from core.sync.models import Hold, IssuedSpec
from portal.privacy import services as privacy_services
from portal.privacy import tasks
from portal.privacy.models import Erasure
from portal.signin import refusals, sessions
from portal.signin.models import Logout
from portal.tokens import services as tokens
from teaching.assignments.services import assignments, budgets, teams
from teaching.notices.tasks import post_digests
from teaching.requests import services as requests_services
from teaching.rosters import services
from teaching.rosters import services as roster
from teaching.services import join_links, members
from tenants.accounts import sign_in
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tenants.models import Tenant
from tests.addons.pools.factories import make_claim, make_pool, make_server
from tests.api import api_as
from tests.factories import actor_of, identity, make_key, make_person, make_workspace, quota, unique

pytestmark = pytest.mark.django_db

ZOE = {"sub": "7f3c-sub", "first_name": "Zoë", "last_name": "Quillfeather", "email": "zq-first@example.org"}


class Story:
    """A term in the life of an admin and teacher who is also a student, and who changes her username and address."""

    def __init__(self, settings):
        settings.PORTAL_DIGEST_SECONDS = 0
        self.name, self.colleague = unique("zquill"), unique("tom")
        own, other, third = (make_workspace(unique("course"), "withApproval") for _ in range(3))
        tom = make_person(self.colleague, {other.name: "manager", third.name: "manager"}, is_admin=True)
        sheet = f"Username,Email,First name,Last name\n{self.name},zq-roster@example.org,Zoë,Quillfeather\n"
        roster.apply(
            actor=replace(actor_of(tom), is_admin=False), workspace=third, rows=roster.read(sheet).rows, notify=True
        )
        services.keep_draft(tom, third, roster.read(sheet).table)
        zoe = make_person(self.name, {own.name: "manager"}, is_admin=True, **ZOE)
        me = actor_of(zoe)
        self.key = keys.add(actor=me, tenant=zoe.tenant, key=make_key("zq-laptop"))
        self.secrets = [
            tokens.issue(actor=me, account=zoe, name="zq-script")[1],
            join_links.issue(actor=me, workspace=own).secret,
        ]
        enrolment.join(actor=me, tenant=zoe.tenant, workspace=other)
        wish = {"prettyName": "Optics", "quota": quota(), "reason": "zq-private reason"}
        mine = requests_services.ask(actor=me, kind="workspace", fields=wish)
        his = requests_services.ask(
            actor=actor_of(tom), kind="workspace", fields=wish | {"reason": "With Zoë Quillfeather."}
        )
        post_digests()
        requests_services.decline(actor=actor_of(tom), request=mine, answer="zq-private answer")
        requests_services.decline(actor=me, request=his, answer="Write to ZQ-First@example.org.")
        members.change(actor=actor_of(tom), workspace=other, action="reject", names=[self.name], block=True)
        roster.add(actor=me, workspace=own, people=f"{self.colleague}\nguest@example.org")
        members.change(actor=me, workspace=own, action="remove", names=[self.colleague], block=True)
        brake.hold(Hold.Action.PURGE, "Too many.", [f"tenant/{self.name}", f"namespace/sandbox-{self.name}"])
        brake.release(actor=me, action=Hold.Action.PURGE)
        renamed = identity(f"{self.name}.new", is_admin=True, **ZOE | {"email": "zq-second@example.org"})
        self.account = sign_in.sign_in(renamed)
        keys.add(actor=actor_of(self.account), tenant=self.account.tenant, key=make_key())
        Logout.objects.create(sid="a-session", sub=ZOE["sub"], at=timezone.now())
        refusals.record("suspended", renamed)
        self.browser = Client()
        self.browser.force_login(self.account)
        self.course = own
        self.traces = ["zquill", "zq-", "quillfeather", ZOE["sub"], self.key.blob, self.key.fingerprint]

    def do_assignments(self):
        """She may hold exams in one course. In another she has a namespace of her own, and is moved between teams."""
        budgets.change(actor=SHELL, workspace=self.course, changes={"examiners": [self.name]})
        course = self.account.tenant.memberships.get(role="user").workspace
        fields = {"title": "Lab", "quota": quota(), "description": "Ask Zoë Quillfeather."}
        assignments.create(actor=SHELL, workspace=course, name="alone", fields=fields | {"individual": True})
        project = assignments.create(actor=SHELL, workspace=course, name="shared", fields=fields)
        for title in ("Owls", "Bats"):
            teams.set_teams(actor=SHELL, assignment=project, groups={title: [self.account.tenant]})

    def use_lab_servers(self):
        """Hers, and one for which a script named her as a player."""
        pool, me = make_pool(self.course), actor_of(self.account)
        claim_endings.audit(me, "start lab server", make_claim(pool, self.account))
        claims.record_claim(pool, make_server(pool), None, "a-session", "for zq-first@example.org", [self.name])


def tables_with(*traces):
    """Every table of every app and add-on is searched. Random keys and hashes are no traces."""
    found = {}
    for model in apps.get_models(include_auto_created=True):
        columns = [
            field.attname for field in model._meta.concrete_fields if field.name not in ("secret", "session_key")
        ]
        rows = [row.get_decoded() for row in Session.objects.all()] if model is Session else None
        text = str(rows if rows is not None else list(model._base_manager.values_list(*columns))).lower()
        if (place := max(text.find(trace.lower()) for trace in traces)) >= 0:
            found[model.__name__] = text[max(place - 150, 0) : place + 100]
    return found


def test_after_an_erasure_no_table_names_the_person(lab, settings):
    story = Story(settings)
    story.do_assignments()
    lab.settle()
    post_digests()
    story.use_lab_servers()
    Pool.objects.update(due_at=None)  # its servers exist only as rows
    assert tables_with(*story.traces).keys() >= {
        *("AuditEntry", "Mail", "Invitation", "Request", "RosterDraft", "IssuedSpec", "Hold", "Block", "JoinLink"),
        *("Logout", "ApiToken", "SshKey", "Account", "ManagedNamespace", "Claim", "Team", "Assignment"),
    }
    api, entries = api_as(), AuditEntry.objects.count()
    wish = {"person": "ZQ-second@example.org", "confirm": True}
    assert "Delete the tenant first" in api.post("erasures/", json=wish).text
    api.delete(f"tenants/{story.name}/")
    assert api.post("erasures/", json=wish | {"confirm": False}).status_code == 400
    erased = api.post("erasures/", json=wish).json()
    assert erased["pending"] and api.post("erasures/", json=wish).json() == erased
    lab.settle()

    assert tables_with(*story.traces) == {} and not Session.objects.exists()
    assert lab.tenant(story.name) is None and lab.namespace(f"tenant-{story.name}") is None
    assert sessions.signed_out_since({"sub": ZOE["sub"], "iat": int(timezone.now().timestamp()) - 600})
    assert AuditEntry.objects.count() > entries
    assert AuditEntry.objects.filter(actor=erased["pseudonym"], action="block", name=story.colleague).exists()
    assert AuditEntry.objects.filter(actor="operator", action="erase", name=erased["pseudonym"]).exists()
    tom = Tenant.objects.get(name=story.colleague)
    assert tom.requests.get().reason == f"With {erased['pseudonym']}." and Mail.objects.filter(to=tom.email).exists()
    assert IssuedSpec.objects.filter(owner=str(tom.owner)).exists()


def run(*arguments):
    call_command("person", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def test_someone_purged_or_only_invited_is_found_by_address_and_erased(settings):
    story = Story(settings)
    story.use_lab_servers()
    tenant = Tenant.objects.get(name=story.name)
    lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=tenant)
    for row in (tenant, story.account, *tenant.namespaces):  # what its reconcile removes
        row.delete()
    assert json.loads(run("export", "zq-first@example.org"))["person"] == story.name
    assert json.loads(run("export", "guest@example.org"))["records"]["invitations"]
    with pytest.raises(CommandError, match="--yes"):
        run("erase", "guest@example.org")
    for who in ("zq-first@example.org", "Guest@example.org"):
        assert run("erase", who, "--yes").startswith("Erased.")
    assert tables_with(*story.traces, "guest@") == {}
    for who in (story.name, "kubectl", "operator", "the", "(.*", "%"):
        with pytest.raises(CommandError, match="holds nothing"):
            run("erase", who, "--yes")


def test_an_erasure_spares_those_with_similar_names():
    make_workspace("user")
    for name in ("user", "user.king", "user-2"):
        account = make_person(name, {"user": "user"}, first_name="Same", last_name="Name", email="all@example.org")
        keys.add(actor=actor_of(account), tenant=account.tenant, key=make_key())
    record(SHELL, "remark", "workspace", "user", note="Same Name, user.king and user-2 are users.")
    theirs = AuditEntry.objects.exclude(kind="tenant", name="user")
    before, mails = list(theirs.values()), Mail.objects.count()
    with pytest.raises(CommandError, match="fits `user`, `user-2`"):
        run("erase", "all@example.org", "--yes")
    tenant = Tenant.objects.get(name="user")
    lifecycle.delete(actor=SHELL, row=tenant)
    pseudonym = privacy_services.erase(actor=SHELL, who="user").pseudonym
    tenant.delete()
    assert list(theirs.exclude(name=pseudonym).values()) == before and Mail.objects.count() == mails


def test_a_tenant_that_the_cluster_brings_back_is_not_erased_later():
    tenant = make_person("ada").tenant
    lifecycle.delete(actor=SHELL, row=tenant)
    privacy_services.erase(actor=SHELL, who="ada")
    lifecycle.restore(actor=CLUSTER, row=tenant)
    assert not Erasure.objects.exists()


def test_the_export_has_a_persons_own_data_and_no_secret(settings):
    story = Story(settings)
    story.use_lab_servers()
    response = story.browser.get("/activity/data/")
    assert f'filename="{story.name}-data.json"' in response["Content-Disposition"]
    document = response.json()
    records = document["records"]
    assert records["tenants"][0]["firstName"] == "Zoë" and records["SSH keys"][0]["line"] == story.key.line
    assert records["requests"][0]["answer"] == "zq-private answer" and records["API tokens"][0]["name"] == "zq-script"
    assert {"memberships", "blocks", "mail", "accounts", "managed namespaces"} <= records.keys()
    assert [claim["poolName"] for claim in records["claims"]] == ["shell"]
    assert {"rename", "add key"} <= {change["action"] for change in document["changes"]}
    assert "issue join link" in {action["action"] for action in document["actions"]}
    hidden = [*story.secrets, story.account.tokens.get().digest, story.colleague, "guest@"]
    assert [text for text in hidden if text in response.text] == []


def test_typing_anothers_address_into_a_profile_exports_none_of_their_mail():
    ada = make_person("ada")
    keys.add(actor=actor_of(ada), tenant=ada.tenant, key=make_key())
    eve = make_person("eve", email="ada@example.org", email_verified=False)
    assert "mail" in api_as(ada).get("tenants/ada/personal-data/").json()["records"]
    assert "mail" not in api_as(eve).get("tenants/eve/personal-data/").json()["records"]


def test_audit_entries_are_kept_as_long_as_the_setting_says(settings, monkeypatch):
    monkeypatch.setattr(tasks, "BATCH", 2)
    for days in (800, 800, 731, 729):
        record(SHELL, "update", "tenant", f"{days}", at=timezone.now() - timedelta(days=days))
    settings.PORTAL_AUDIT_DAYS = 0
    tasks.forget_old_entries()
    assert AuditEntry.objects.count() == 4
    settings.PORTAL_AUDIT_DAYS = 730
    tasks.forget_old_entries()
    assert AuditEntry.objects.get().name == "729"
    assert tasks.forget_old_entries.name in settings.CELERY_BEAT_SCHEDULE
