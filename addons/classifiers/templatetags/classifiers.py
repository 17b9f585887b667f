from django import template

from addons.classifiers import requirements
from workspaces.models import Workspace

register = template.Library()


@register.simple_tag
def unmet_requirements(workspace: Workspace) -> list[requirements.Standing]:
    return [one for one in requirements.standings_of(workspace) if not one.met] if workspace.active else []
