"""Where people get help, and the reference that they quote there.

The frames of pages, the signature of mail and the API's errors carry both. So a text that sends its reader to an admin
needs nothing of its own. A reference is a letter for the kind of record and that record's key. It opens nothing.
"""

import re
from contextlib import suppress
from urllib.parse import quote

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils.functional import LazyObject

from core import logs
from core.text import EMAIL_PATTERN

ACCOUNT, INVITATION, MAIL, REQUEST, SIGN_IN, TENANT = "AIMRST"
KEY_LENGTH = 12
_REFERENCE = re.compile(r"(?<![\w.@-])(?:([AIT])-([0-9]{1,12})|([MRS])-([0-9a-z-]{8,12}))(?![\w@-])", re.I | re.ASCII)


def reference(kind: str, key: object) -> str:
    return f"{kind}-{str(key)[:KEY_LENGTH]}"


def references_in(text: str) -> list[tuple[str, str]]:
    """Kinds and keys, in any case and among other words, as people paste them."""
    return [((one[1] or one[3]).upper(), one[2] or one[4].lower()) for one in _REFERENCE.finditer(text)]


def reference_for(request: object, *, failed: bool = False) -> str:
    """The reader's account if that is known without a query. Else, or also after a failure, the request in the log."""
    known = (getattr(request, "__dict__", {}).get(name) for name in ("user", "_cached_user"))
    account = next((user.pk for user in known if not issubclass(type(user), LazyObject) and user), None)
    request_id = logs.ids.get().get("request_id") if failed or not account else None
    return " ".join(reference(kind, key) for kind, key in ((ACCOUNT, account), (REQUEST, request_id)) if key)


def link() -> str:
    """Where the contact leads. Empty if there is none, or it is neither an e-mail address nor a web address."""
    contact = settings.PORTAL_SUPPORT_CONTACT
    if not 0 < len(contact) <= 200 or not contact.isprintable():
        return ""
    if re.fullmatch(EMAIL_PATTERN, contact):
        return f"mailto:{quote(contact, safe='@')}"
    with suppress(ValidationError):
        URLValidator(["http", "https"])(contact)
        return contact
    return ""


def details(quoted: str) -> dict[str, str]:
    """For a page, a mail or an error. Empty on a site without a contact."""
    return {"contact": settings.PORTAL_SUPPORT_CONTACT, "reference": quoted} if link() else {}
