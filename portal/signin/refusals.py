"""Recording refused sign-ins for the help desk. Anyone can cause one, so rows, texts and their age are all bounded."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from core.text import printable
from portal.signin.models import RefusedSignIn
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import SignInRefused

KEPT = timedelta(days=30)
MAX_ROWS = 5000
MAX_TEXT = 100
NOBODY = Identity("", "")


def record(cause: str, identity: Identity = NOBODY) -> str:
    """Returns the reference. A repeat only counts up, and keeps the reference."""
    texts = {"username": identity.username.lower(), **identity.profile}
    values = {name: printable(text, MAX_TEXT)[:MAX_TEXT] for name, text in texts.items()}
    row, new = RefusedSignIn.objects.get_or_create(
        sub=identity.sub, cause=cause, defaults={"key": secrets.token_hex(5)}
    )
    RefusedSignIn.objects.filter(pk=row.pk).update(
        **values, email_verified=bool(identity.verified_email), count=F("count") + 1, last_at=timezone.now()
    )
    if new:
        RefusedSignIn.objects.filter(
            pk__in=list(RefusedSignIn.objects.values_list("pk", flat=True)[MAX_ROWS:])
        ).delete()
    return row.reference


@contextmanager
def recording(identity: Identity) -> Iterator[None]:
    """Put it round the sign-in's transaction, which a refusal rolls back."""
    try:
        yield
    except SignInRefused as refusal:
        refusal.reference = record(refusal.code, identity)
        raise


def expired() -> QuerySet[RefusedSignIn]:
    return RefusedSignIn.objects.filter(last_at__lt=timezone.now() - KEPT)
