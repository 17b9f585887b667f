"""One of everything that an address can name, and a way to ask as each actor and see what came of it."""

from contextlib import contextmanager
from copy import deepcopy
from datetime import timedelta
from http.cookies import SimpleCookie

from django.conf import settings
from django.contrib import messages
from django.db import connection, transaction
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.sync import brake, lifecycle
from core.sync.models import Hold, ManagedNamespace
from portal.tokens import services as tokens
from portal.tokens.models import ApiToken
from teaching.requests import services
from teaching.rosters import services as roster
from teaching.rosters import services as rosters_services
from teaching.services import join_links, members
from teaching.terms import services as term
from tenants import services as tenants
from tenants.keys import services as keys
from tenants.models import Account, Tenant
from tests.api import ApiClient
from tests.factories import actor_of, make_key, make_person, make_tenant, make_workspace, quota
from tests.portal.admin.conftest import Fields
from workspaces.models import Workspace

ROSTER = "Username,Email\nnewcomer,newcomer@example.org\n"


class Campus:
    def __init__(self):
        with connection.cursor() as cursor:  # the table names rows by their ids, which earlier tests may have used up
            cursor.execute("DELETE FROM sqlite_sequence")
        physics, ended, gone = (
            make_workspace("physics", "withApproval"),
            make_workspace("ended"),
            make_workspace("gone"),
        )
        make_workspace("art")
        self.accounts = {
            "outsider": make_person("outsider"),
            "candidate": make_person("candidate", {"physics": "candidate"}),
            "member": make_person("member", dict.fromkeys(("physics", "ended", "gone"), "user")),
            "manager": make_person("manager", dict.fromkeys(("physics", "ended", "gone"), "manager")),
            "rival": make_person("rival", {"art": "manager"}),
            "suspended": make_person("suspended", {"physics": "manager"}, is_admin=True),
            "admin": make_person("admin", is_admin=True),
            "assistant": make_person("assistant", {"physics": "assistant"}),
        }
        self.client, self.sessions, self.secrets = ApiClient(), {}, {}
        for who, account in self.accounts.items():
            self.client.cookies = SimpleCookie()
            self.client.force_login(account)
            self.sessions[who] = self.client.session.session_key
            self.secrets[who] = tokens.issue(actor=SHELL, account=account, name="matrix")[1]
        ApiToken.objects.update(last_used_at=timezone.now())

        member, manager, suspended = (self.accounts[who] for who in ("member", "manager", "suspended"))
        colleague = make_person("colleague", {"physics": "manager"})
        make_person("blocked", {"physics": "user"})
        members.change(actor=SHELL, workspace=physics, action="remove", names=["blocked"], block=True)
        roster.add(actor=SHELL, workspace=physics, people="invited@example.org", role="user", notify=False)
        tenants.suspend(actor=SHELL, tenant=suspended.tenant)
        term.archive(actor=actor_of(manager), workspace=ended)
        deleted = make_tenant("deleted")
        for row in (gone, deleted):
            lifecycle.delete(actor=SHELL, row=row)
        make_tenant("leaver", lastLogin="2001-01-01T00:00:00Z")
        brake.hold(Hold.Action.PURGE, "Too many.", [])
        Account.objects.filter(pk=colleague.pk).update(enabled=False)
        wish = {"prettyName": "Optics", "quota": quota(), "reason": "A new course."}
        self.ids = {
            "key": keys.add(actor=SHELL, tenant=member.tenant, key=make_key()).pk,
            "token": member.tokens.get().pk,
            "request": services.ask(actor=actor_of(member), kind="workspace", fields=wish).pk,
            "invitation": physics.invitations.get().pk,
            "link": join_links.issue(actor=SHELL, workspace=physics).secret,
            "draft": rosters_services.keep_draft(manager, physics, roster.read(ROSTER).table).pk,
            "hold": Hold.objects.get().pk,
            "entry": AuditEntry.objects.first().pk,
            "namespace": member.tenant.personal_id,
            "membership": member.tenant.memberships.get(workspace=physics).pk,
            "account": colleague.pk,
            **dict(Tenant.objects.values_list("name", "pk")),
            **dict(Workspace.objects.values_list("name", "pk")),
        }
        self.stored = _everything()

    def send(self, who, method, address, body=None, by_token=False):
        self.client.cookies, options = SimpleCookie(), {}
        if by_token:
            options["headers"] = {"Authorization": f"Bearer {self.secrets[who]}"} if who in self.secrets else {}
        elif who in self.sessions:
            self.client.cookies[settings.SESSION_COOKIE_NAME] = self.sessions[who]
        if body is not None:
            options["json" if by_token and "file" not in body else "data"] = body
        return getattr(self.client, method.lower())(address, **options)

    def form(self, address, who="admin"):
        """What a browser would send from this page untouched."""
        return Fields(self.send(who, "GET", address).text).values

    def answers(self, row, actors, method=None):
        """Cells of the matrix, as they really are. All that a request did is undone before the next."""
        address = row.address.format(**self.ids)
        with undone():
            before = _everything() if row.given() else self.stored
            body = None if method else row.body(self, address) if callable(row.body) else row.body
            request = (method or row.method, address, body, row.takes_token)
            return {who: self._outcome(before, who, *deepcopy(request)) for who in actors}

    @contextmanager
    def _playing(self, who):
        outsider = Account.objects.filter(username="outsider") if who == "support" else Account.objects.none()
        outsider.update(is_support=True)
        yield "outsider" if who == "support" else who
        outsider.update(is_support=False)

    def _outcome(self, before, who, *request):
        writes = []

        def note(execute, sql, *arguments):
            writes.append(sql.startswith(("INSERT", "UPDATE", "DELETE")))
            return execute(sql, *arguments)

        with undone():
            with self._playing(who) as account, connection.execute_wrapper(note):
                response = self.send(account, *request)
            changed = any(writes) and _everything() != before
        if refusal := _refusal(response):
            return f"{refusal}, yet changed" if changed and refusal != "503" else refusal
        return "done" if changed else "yes"


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _everything():
    with connection.cursor() as cursor:
        tables = sorted(
            set(connection.introspection.table_names(cursor)) - {"django_session", "submissions_submission"}
        )
        return [cursor.execute(f'SELECT * FROM "{table}" ORDER BY 1').fetchall() for table in tables]


def _refusal(response):
    if response.status_code >= 400:
        return str(response.status_code)
    if response.get("Location", "").startswith("/sign-in/"):
        return "in"
    said = any(message.level == messages.ERROR for message in messages.get_messages(response.wsgi_request))
    return "told" if said or getattr((response.context or {}).get("form"), "errors", None) else ""


def with_sandboxes():
    ManagedNamespace.objects.update(state="ready", uid="1")
    return Tenant.objects.update(create_sandbox=True)


def with_cluster_tokens():
    return Tenant.objects.update(token_account="issued")


def next_month():
    return (timezone.localdate() + timedelta(days=30)).isoformat()
