"""Whom a roster's rows stand for among tenants, members and invited people, found in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence

from teaching.rosters.files import Row
from tenants.enrolment import matching
from tenants.enrolment.models import Invitation, Membership, Profile, Role
from tenants.models import Tenant
from workspaces.models import Workspace

_OF_MEMBERSHIP = ("role", "assistant", "introduced", "given_first_name", "given_last_name", "given_email")
_OF_SYNCS = ("since", "synced_role", "synced_place")


def login(person: Profile) -> str:
    """The username, unless it only repeats the address. Then the address decides if nobody has that username."""
    return "" if person.username == person.email else person.username


class KnownPeople:
    def __init__(self, workspace: Workspace, rows: Sequence[Row]) -> None:
        entries = Membership.objects.filter(workspace=workspace).select_related("tenant")
        self.entries = list(
            entries.only(*_OF_MEMBERSHIP, *_OF_SYNCS, *(f"tenant__{column}" for column in matching.BRIEF))
        )
        self.members = {member.tenant_id: member for member in self.entries if not member.tenant.deleted_at}
        self.blocked = list(Tenant.objects.filter(blocks__workspace=workspace).only(*matching.BRIEF))
        self.usernames = {row.username for row in rows if row.username and not row.left}
        self.by_username = {member.tenant.username_key: member.tenant for member in self.members.values()}
        self.by_username |= matching.by_username(self.usernames - self.by_username.keys())
        self.by_address = matching.by_address(
            {row.email for row in rows if row.email and row.username not in self.by_username}
        )
        # The address that an earlier roster gave for a member is the managers' own word.
        self.members_by_address: dict[str, list[Membership]] = defaultdict(list)
        for member in self.members.values():
            for address in {member.given_email, matching.trusted_address(member.tenant)} - {""}:
                self.members_by_address[address].append(member)

        self.invitations = list(workspace.invitations.all())
        self.invited_by_username = {one.username: one for one in self.invitations if one.username}
        self.invited_by_address: dict[str, list[Invitation]] = defaultdict(list)
        for invitation in self.invitations:
            if invitation.email:
                self.invited_by_address[invitation.email].append(invitation)
        people = [row for row in rows if not row.skipped and not row.problem]
        self._new_address = {row.username: row.email for row in people if row.email and not row.email_is_login}

    def role_of(self, tenant: Tenant) -> str | None:
        return self.members[tenant.pk].shown_role if tenant.pk in self.members else None

    def tenant(self, person: Profile) -> Tenant | None:
        if person.username in self.by_username:
            return self.by_username[person.username]
        sharing = [member.tenant for member in self.members_by_address[person.email] if member.role != Role.CANDIDATE]
        if login(person):
            # Such a row's invitation went to the owner of the address, as nobody has the username.
            unlisted = (tenant for tenant in sharing if tenant.username_key not in self.usernames)
            return next((tenant for tenant in unlisted if matching.trusted_address(tenant) == person.email), None)
        return self.by_address.get(person.email) or next(iter(sharing), None)

    def is_certain(self, person: Profile, tenant: Tenant) -> bool:
        """Whether this is enough for the rights of staff: the username, or else a trusted address."""
        return person.username == tenant.username_key or (
            not login(person) and self.by_address.get(person.email) == tenant
        )

    def invitations_of(self, person: Profile) -> list[Invitation]:
        """First the one under this username. Then those under the address, unless they are another line's."""
        own = self.invited_by_username.get(person.username)
        others = [one for one in self.invited_by_address[person.email] if one is not own]
        if login(person):
            others = [one for one in others if one.username not in self.usernames]
            others = [one for one in others if one.role == Role.USER or not login(one.profile())]
        else:
            others = [one for one in others if self._new_address.get(one.username, one.email) == one.email]
        others.sort(key=lambda one: bool(one.username))
        return [own, *others] if own else others
