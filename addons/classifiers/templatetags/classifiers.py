from django import template

from addons.classifiers.services import requirements
from workspaces.models import Workspace

register = template.Library()


@register.simple_tag
def unmet_requirements(workspace: Workspace) -> list[requirements.LabelStatus]:
    return [one for one in requirements.statuses_of(workspace) if not one.met] if workspace.active else []
