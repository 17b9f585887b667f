"""The invitations that may be meant for a person: those that `matching` gives them, and the near misses."""

from dataclasses import dataclass
from difflib import get_close_matches

from django.utils.translation import gettext_lazy as _

from core.word_search import folded
from portal.helpdesk.people import DeskPerson
from tenants.enrolment import matching
from tenants.enrolment.models import Invitation, Profile

SHOWN = 20
ALIKE = 0.9  # a dropped letter is, and the next student number is not
MATCHES = {  # the surest first
    "exact": _("It becomes theirs at their next sign-in."),
    "ended": _("It is for them, but its workspace is archived or deleted."),
    "unverified": _("It has their e-mail address, which counts only once Keycloak has verified it."),
    "otherUsername": _("It has their e-mail address, but is kept for another username."),
    "sameName": _("It has their name, with another username or address. Its teacher can add them anew."),
    "similar": _("Its username or address is much like theirs. Its teacher can add them anew."),
}


@dataclass(frozen=True)
class PossibleInvitation:
    invitation: Invitation
    match: str

    @property
    def text(self) -> str:
        return str(MATCHES[self.match])


def _stems(profile: Profile) -> set[str]:
    return {handle.lower().partition("@")[0] for handle in (profile.username, profile.email)} - {""}


def possibly_for(person: DeskPerson) -> list[PossibleInvitation]:
    own, username = person.profile, person.profile.username.lower()
    if not str(own):
        return []
    rows = Invitation.objects.values_list("pk", "username", "email", "first_name", "last_name")
    invited = {pk: Profile(*parts) for pk, *parts in rows}
    stems = {stem for profile in invited.values() for stem in _stems(profile)}
    alike = {one for stem in _stems(own) for one in get_close_matches(stem, stems, SHOWN, ALIKE)}
    exact = set(matching.invitations_for(username or "\n", person.verified_email).values_list("pk", flat=True))
    name = sorted(folded(own.full_name).split())

    def match(pk: int, other: Profile) -> str:
        if pk in exact:
            return "exact"
        if username and other.username == username:
            return "ended"
        if own.email and other.email == own.email:
            if other.username not in ("", other.email):
                return "otherUsername"
            return "ended" if person.verified_email == own.email else "unverified"
        if len(name) > 1 and sorted(folded(other.full_name).split()) == name:
            return "sameName"
        return "similar" if alike & _stems(other) else ""

    matches = {pk: found for pk, other in invited.items() if (found := match(pk, other))}
    best = sorted(matches, key=lambda pk: list(MATCHES).index(matches[pk]))[:SHOWN]
    chosen = Invitation.objects.select_related("workspace").in_bulk(best)
    return [PossibleInvitation(chosen[pk], matches[pk]) for pk in best if pk in chosen]
