"""How a service says no, and how a reconcile says that it could not finish.

Pages, API and commands each turn a service's no into their own form.
"""

from django.core.exceptions import PermissionDenied
from django.http import Http404


class Refused(Exception):
    """The input cannot be accepted (400). `field` is the CRD's name for it, or empty if no one field is at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field
        self.message = message


class Refusals(Exception):
    """All that is wrong with a batch, of which nothing was stored. Each `field` also says which entry."""

    def __init__(self, refusals: list[Refused]) -> None:
        super().__init__(*refusals)
        self.refusals = refusals


class Forbidden(PermissionDenied):
    """The actor may see this but not change it (403)."""


class NotFound(Http404):
    """It does not exist, or the actor may not know that it does (404)."""


class Fault(Exception):
    """An outside service failed. A lasting fault needs a person; any other should pass by itself."""

    raced = False  # someone wrote between our read and our write, so starting over will do

    def __init__(self, message: str, *, lasting: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.lasting = lasting
        self.retry_after = retry_after
