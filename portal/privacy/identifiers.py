"""All that someone is or was called, and finding that in a text."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IContains

from core.audit.models import AuditEntry
from core.sync.models import ManagedNamespace
from tenants.enrolment.models import Invitation, Membership
from tenants.models import Tenant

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
