"""Italian dates. Pages spell their formats out, as in `j F Y`, and Django looks each of those up here first."""

import re

from django.utils.translation import gettext_noop as _

# Django's own Italian gives these a capital. Marking them here lets our catalogue say otherwise.
_MONTHS = (_("January"), _("February"), _("March"), _("April"), _("May"), _("June"), _("July"), _("August"))
_LATER_MONTHS = (_("September"), _("October"), _("November"), _("December"))
_DAYS = (_("Monday"), _("Tuesday"), _("Wednesday"), _("Thursday"), _("Friday"), _("Saturday"), _("Sunday"))
_SHORT_DAYS = (_("Mon"), _("Tue"), _("Wed"), _("Thu"), _("Fri"), _("Sat"), _("Sun"))


def __getattr__(spelled: str) -> str:
    """As in: 31 dic 2026."""
    if not re.search(r"\bj M\b", spelled):
        raise AttributeError(spelled)
    return spelled.replace("j M", "j b")
