"""What changes elsewhere mean for a link. Each runs inside the transaction of that change."""

from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from addons.lms.models import CourseLink, RegistrationLink
from addons.lms.services import links, places
from core.actor import Actor
from core.sync import restores
from teaching.terms.services import term_started
from workspaces.models import Workspace


@receiver(pre_delete, sender=CourseLink)
def follow_unlinking(instance: CourseLink, **_: Any) -> None:
    """A later link to another course must not remove this one's people."""
    places.hand_back(instance.workspace)


@receiver(term_started)
def end_link_with_term(actor: Actor, workspace: Workspace, **_: Any) -> None:
    """Or the next sync would bring the old class back."""
    links.unlink(actor=actor, workspace=workspace)


@receiver(restores.database_restored)
def end_registration_links(**_: Any) -> None:
    RegistrationLink.objects.all().delete()
