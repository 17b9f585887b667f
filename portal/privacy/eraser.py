"""Finding a person in all that a purge leaves behind, and taking them out. What happened stays, under a pseudonym."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.apps import apps
from django.contrib import auth
from django.contrib.sessions.models import Session
from django.db import models
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IContains

from core import actor
from core.audit.models import AuditEntry
from core.mail.models import Mail, hashed
from core.sync.models import Hold, ManagedNamespace
from portal.signin.models import Logout, RefusedSignIn
from teaching.assignments.models import Team
from tenants.enrolment import invitations
from tenants.enrolment.models import Invitation, Membership, RosterDraft
from tenants.models import LOCAL, Account, Tenant
from workspaces.models import Workspace

_PROFILE = ("email", "first_name", "last_name")


@dataclass(frozen=True)
class PersonIdentifiers:
    """Each set leaves out what another tenant goes by now, so that a namesake or a successor loses nothing."""

    name: str  # of their Tenant, now or once
    usernames: frozenset[str]
    addresses: frozenset[str]
    subs: frozenset[str]
    others: frozenset[str]  # full names, namespaces and key fingerprints

    @classmethod
    def called(cls, name: str, tenant: Tenant | None = None) -> "PersonIdentifiers":
        """The audit trail knows their earlier names, and those of someone who is purged."""
        past = AuditEntry.objects.filter(kind=Tenant.kind, name=name).exclude(before={}, after={}).order_by("id")
        states = [state for pair in past.values_list("before", "after") for state in pair]
        if tenant:
            now = {"username": tenant.username, "email": tenant.email, "verifiedEmail": tenant.verified_email}
            states.append(now | {"sub": tenant.sub, "firstName": tenant.first_name, "lastName": tenant.last_name})
        elif not states:  # they never got in. An address that Keycloak has not verified may be anyone's
            for one in RefusedSignIn.objects.filter(Q(username=name) | Q(email=name, email_verified=True)):
                states.append({"username": one.username, "sub": one.sub, "email": one.email_verified and one.email})

        def seen(*fields: str) -> set[str]:
            return {state[field] for state in states for field in fields if state.get(field)}

        rest = Tenant.objects.exclude(name=name)
        usernames = seen("username") or {name}
        usernames -= {one for one in usernames if rest.filter(username_key=one.lower()).exists()}
        typed = [  # by teachers, in a roster
            *Invitation.objects.filter(Q(username__in=usernames) | Q(email=name)).values_list(*_PROFILE),
            *Membership.objects.filter(tenant__name=name).values_list(*(f"given_{part}" for part in _PROFILE)),
        ]
        states += [{"email": email, "firstName": first, "lastName": last} for email, first, last in typed]
        addresses = {one.lower() for one in seen("email", "verifiedEmail") | {name} if "@" in one}
        addresses -= set(rest.filter(email__in=addresses).values_list("email", flat=True))
        subs = seen("sub") - set(rest.filter(sub__in=seen("sub")).values_list("sub", flat=True))
        full_names = {
            f"{first} {last}"
            for first in seen("firstName")
            for last in seen("lastName")
            if not rest.filter(first_name=first, last_name=last).exists()
        }
        namespaces = ManagedNamespace.objects.filter(owner_kind=Tenant.kind, owner_name=name)
        others = {*full_names, *seen("fingerprint"), *namespaces.values_list("name", flat=True)}
        # A team of their own is named after them, and was purged before them.
        own_teams = AuditEntry.objects.filter(kind=Team.kind, action="purged", after__student=name)
        others |= {word for key, after in own_teams.values_list("name", "after") for word in (key, after["namespace"])}
        if tenant is None:
            usual = {f"{prefix}-{name.replace('.', '-')}" for prefix in ("tenant", "sandbox")}
            others |= usual - set(ManagedNamespace.objects.filter(name__in=usual).values_list("name", flat=True))
        return cls(name, frozenset(usernames), frozenset(addresses), frozenset(subs), frozenset(others))

    @cached_property
    def words(self) -> list[str]:
        """The longest first, so that an address is found before the username in it."""
        return sorted({self.name, *self.usernames, *self.addresses, *self.subs, *self.others}, key=len, reverse=True)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Whole words only: `ada` is not in `adam`, `ada-2` or `ada.king`. Nor is it `Ada`, who may be anyone."""
        choices = (f"(?i:{re.escape(word)})" if not word.isalpha() else re.escape(word) for word in self.words)
        return re.compile(rf"(?<![\w.@-])(?:{'|'.join(choices)})(?![\w@-]|\.\w)")

    def without(self, value: Any, pseudonym: str) -> Any:
        """A text, or all texts in a JSON value, with the pseudonym in this person's place."""
        if isinstance(value, dict):
            return {key: self.without(item, pseudonym) for key, item in value.items()}
        if isinstance(value, list):
            return [self.without(item, pseudonym) for item in value]
        return self._pattern.sub(pseudonym, value) if isinstance(value, str) else value

    def is_in(self, value: Any) -> bool:
        return self.without(value, "") != value

    def might_be_in(self, columns: Iterable[str]) -> Q:
        """Narrows a table down to the rows worth reading. SQLite keeps JSON with its accents escaped."""
        spellings = {spelling for word in self.words for spelling in (word, json.dumps(word)[1:-1])}
        shortest = [one for one in spellings if not any(other in one for other in spellings - {one})]
        found = (IContains(Cast(column, TextField()), word) for column in columns for word in shortest)
        return Q(*found, _connector=Q.OR)


_NOT_PEOPLE = (actor.SYSTEM, actor.SHELL, actor.CLUSTER, actor.KEYCLOAK)


def scrub(person: PersonIdentifiers, pseudonym: str) -> None:
    for step in (_audit, _signatures, _free_text, _mail, _invitations, _refusals, _accounts):
        step(person, pseudonym)


def _any_of(column: str, values: Iterable[str]) -> Q:
    return Q(**{f"{column}__in": {spelling for value in values for spelling in (value, value.lower())}})


def _audit(person: PersonIdentifiers, pseudonym: str) -> None:
    # Their requests go with a purge, but the answers are also in the trail.
    requests = AuditEntry.objects.filter(kind="request")
    asked = requests.filter(_any_of("actor", person.usernames), action__startswith="ask ").values("name")
    deeds = AuditEntry.objects.filter(_any_of("actor", person.usernames))
    for program in _NOT_PEOPLE:
        deeds = deeds.exclude(actor=program.name, door=program.door)
    requests.filter(name__in=asked).update(note="")
    deeds.update(actor=pseudonym)
    # The export of someone without a tenant is noted under whatever they were asked for by.
    exported = Q(action="export personal data") & ~Q(name__in=Tenant.objects.values("name"))
    named = (Q(kind__in=(invitations.KIND, "account")) | exported) & _any_of(
        "name", person.usernames | person.addresses
    )
    about = list(AuditEntry.objects.filter(named | Q(kind=Tenant.kind, name=person.name)))
    for entry in about:
        entry.name, entry.note = pseudonym, ""
        entry.before, entry.after = (
            {"role": side["role"]} if "role" in side else {} for side in (entry.before, entry.after)
        )
    AuditEntry.objects.bulk_update(about, ["name", "note", "before", "after"], batch_size=200)
    # The values of other tenants and of workspaces are theirs, even one that is spelled like this username.
    elsewhere = AuditEntry.objects.exclude(kind__in=(Tenant.kind, Workspace.kind, invitations.KIND))
    _rewrite(elsewhere, ["before", "after"], person, pseudonym)
    _rewrite(AuditEntry.objects.filter(kind__in=(Team.kind, "namespace")), ["name"], person, pseudonym)
    _rewrite(AuditEntry.objects.exclude(note=""), ["note"], person, pseudonym)


def is_signature(field: Any) -> bool:
    """A column that holds an `Actor`'s name, in any app or add-on."""
    return isinstance(field, models.CharField) and field.name.endswith(("_by", "welcome_from"))


def _signatures(person: PersonIdentifiers, pseudonym: str) -> None:
    usernames = person.usernames - {program.name for program in _NOT_PEOPLE}
    for model in apps.get_models():
        for field in filter(is_signature, model._meta.concrete_fields):
            model._base_manager.filter(_any_of(field.name, usernames)).update(**{field.name: pseudonym})


def _free_text(person: PersonIdentifiers, pseudonym: str) -> None:
    """A model, an add-on's too, lists in `free_text` the columns in which anyone may be mentioned."""
    texts = {model: list(getattr(model, "free_text", ())) for model in apps.get_models()} | {Hold: ["subjects"]}
    for model, columns in texts.items():
        if columns:
            _rewrite(model._base_manager.all(), columns, person, pseudonym)


def _mail(person: PersonIdentifiers, pseudonym: str) -> None:
    theirs = Q(*(Q(to__iexact=address) for address in person.addresses), Q(pk=0), _connector=Q.OR)
    Mail.objects.filter(theirs).delete()
    _rewrite(Mail.objects.all(), ["subject", "body", "error"], person, pseudonym)


def _invitations(person: PersonIdentifiers, pseudonym: str) -> None:
    """A draft that names them goes whole: it lasts only an hour, and its uploader still has the file."""
    drafts = RosterDraft.objects.filter(person.might_be_in(["table"]))
    naming = [draft.pk for draft in drafts if person.is_in(draft.table["lines"])]
    theirs = Invitation.objects.filter(_any_of("username", person.usernames) | _any_of("email", person.addresses))
    theirs.delete()
    RosterDraft.objects.filter(pk__in=naming).delete()


def _refusals(person: PersonIdentifiers, pseudonym: str) -> None:
    theirs = Q(sub__in=person.subs) | _any_of("username", person.usernames) | _any_of("email", person.addresses)
    RefusedSignIn.objects.filter(theirs).delete()


def _accounts(person: PersonIdentifiers, pseudonym: str) -> None:
    """A session holds its owner's ID token, and outlasts their account."""
    accounts = Account.objects.filter(Q(sub__in=person.subs) | _any_of("username", person.usernames))
    bound = Tenant.objects.exclude(name=person.name).exclude(sub=None).values("sub")
    accounts.exclude(sub__in=bound).exclude(sub__startswith=LOCAL).delete()
    owners = {None, *map(str, Account.objects.values_list("pk", flat=True))}
    sessions = Session.objects.iterator()
    Session.objects.filter(
        pk__in=[one.pk for one in sessions if one.get_decoded().get(auth.SESSION_KEY) not in owners]
    ).delete()
    for sub in person.subs:
        Logout.objects.filter(sub=sub).update(sub=hashed(sub))


def _rewrite(rows: QuerySet[Any], columns: list[str], person: PersonIdentifiers, pseudonym: str) -> None:
    for pk, *old in rows.filter(person.might_be_in(columns)).order_by().values_list("pk", *columns):
        if (new := person.without(old, pseudonym)) != old:
            limits = (rows.model._meta.get_field(column).max_length for column in columns)
            fitted = (value[:limit] if limit else value for value, limit in zip(new, limits, strict=True))
            rows.model._base_manager.filter(pk=pk).update(**dict(zip(columns, fitted, strict=True)))
