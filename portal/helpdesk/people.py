"""Whom a search or a reference leads to. That may be someone without a tenant, who was refused or only invited."""

from dataclasses import dataclass, field

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from core import support
from core.mail.models import Mail
from core.word_search import matching
from portal.signin.models import RefusedSignIn
from tenants.enrolment.models import Invitation, Profile
from tenants.models import Account, Tenant
from tenants.views.namespaces import moment

SHOWN = 25
_PROFILE = ("username", "email", "first_name", "last_name")


@dataclass(frozen=True)
class DeskPerson:
    reference: str
    profile: Profile
    sub: str = ""
    verified_email: str = ""
    tenant: Tenant | None = None

    @property
    def title(self) -> str:
        return self.profile.full_name or str(self.profile) or _("Someone unknown")

    def refusals(self) -> QuerySet[RefusedSignIn]:
        """Also those of another Keycloak account with this username or address, which is often the very trouble."""
        known = {"sub": self.sub, "username": self.profile.username.lower(), "email": self.profile.email}
        theirs = (Q((column, value)) for column, value in known.items() if value)
        return RefusedSignIn.objects.filter(Q(*theirs, key=self.reference[2:], _connector=Q.OR))


@dataclass
class DeskResults:
    people: list[DeskPerson] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on references to what is no person
    has_more: bool = False


def _of(row: Tenant | RefusedSignIn | Invitation | Account) -> DeskPerson:
    profile = Profile(*(getattr(row, part, "") for part in _PROFILE))
    if isinstance(row, Tenant):
        return DeskPerson(row.reference, profile, row.sub or "", row.verified_email, row)
    its_tenant = Q(username_key=row.username) if isinstance(row, Invitation) else Q(sub=row.sub)
    if tenant := Tenant.objects.filter(its_tenant).first():
        return _of(tenant)
    if isinstance(row, RefusedSignIn):
        return DeskPerson(row.reference, profile, row.sub, row.email if row.email_verified else "")
    if isinstance(row, Account):
        return DeskPerson(support.reference(support.ACCOUNT, row.pk), profile, row.sub)
    return DeskPerson(support.reference(support.INVITATION, row.pk), profile, "", row.email)


def referred_to(kind: str, key: str) -> DeskPerson | None:
    if kind == support.SIGN_IN:
        row = RefusedSignIn.objects.filter(key=key).first()
    else:
        model = {support.TENANT: Tenant, support.ACCOUNT: Account, support.INVITATION: Invitation}.get(kind)
        row = model and model.objects.filter(pk=key).first()  # type: ignore[attr-defined]
    return _of(row) if row else None


def search(text: str) -> DeskResults:
    """By references, or else by words."""
    found = DeskResults()
    for kind, key in support.references_in(text)[:5]:
        if kind == support.REQUEST:
            found.notes.append(_("An operator finds that request in the log: its `request_id` starts with `%s`.") % key)
        elif kind == support.MAIL and (mail := Mail.objects.filter(key__startswith=key).defer("body").first()):
            words = {"kind": mail.template, "to": mail.to, "time": moment(mail.created_at)}
            found.notes.append(_("That is the mail `%(kind)s` to `%(to)s`, written on %(time)s.") % words)
            for model in (Tenant, Invitation):
                found.people += map(_of, model.objects.filter(email=mail.to.lower())[:SHOWN])
        elif person := referred_to(kind, key):
            found.people.append(person)
    if not found.people:  # a username may look like a reference
        bound = Tenant.objects.exclude(sub=None).values("sub")
        for rows in (
            matching(Tenant.objects.all(), text, ("name", *_PROFILE)),
            matching(RefusedSignIn.objects.exclude(sub__in=bound).exclude(sub=""), text, _PROFILE),
            matching(Invitation.objects.all(), text, _PROFILE),
            matching(Account.objects.exclude(sub__in=bound), text, ["username"]),
        ):
            found.people += map(_of, rows[: SHOWN + 1]) if len(found.people) <= SHOWN else ()
    distinct: dict[object, DeskPerson] = {}
    for one in found.people:
        distinct.setdefault(one.tenant or one.profile.username.lower() or one.profile.email, one)
    return DeskResults(list(distinct.values())[:SHOWN], found.notes, len(found.people) > SHOWN)
