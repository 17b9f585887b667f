"""Who may collect an assignment's work. The streams process asks this again while the archive is sent."""

from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Forbidden, Refused
from teaching.assignments import access
from teaching.assignments.collection.archive import CollectionArchive
from teaching.assignments.models import Assignment
from tenants.enrolment import access as enrolment
from tenants.streams import downloads

KIND, COLLECTED = "collection", "collect"


@downloads.offer(KIND)
def collect(actor: Actor, workspace: str, assignment: str, team: str = "") -> downloads.Download:
    """Of all teams, or of the one that is named."""
    row = access.assignment_for_staff(actor, workspace, assignment)
    if not enrolment.is_staff(actor, workspace):
        raise Forbidden(_("Only the workspace’s managers and assistants can read the teams’ work."))
    if not row.active or (team and access.team_for(actor, row, team).deleted_at):
        raise Refused("", _("It is deleted or archived, so nothing can be read there. Restore it first."))

    def audit() -> None:
        record(actor, COLLECTED, Assignment.kind, str(row), workspace=workspace, after={"team": team} if team else {})

    name = "-".join(filter(None, (workspace, assignment, team)))
    return downloads.Download(f"{name}.zip", lambda: CollectionArchive(actor, row, team).chunks(), audit)
