from collections import Counter

from django import template

from addons.lms.models import CourseLink
from addons.lms.services import links
from teaching.rosters.plans import RosterAction, summary_of
from workspaces.models import Workspace

register = template.Library()


@register.simple_tag
def course_link(workspace: Workspace) -> CourseLink | None:
    return links.of(workspace)


@register.filter
def changes_in_words(link: CourseLink) -> str:
    return summary_of(Counter({RosterAction(action): count for action, count in link.changes.items()}))
