"""The tool's own keys. Their private halves are encrypted under PORTAL_SECRET_KEY, so a backup holds none."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac
from pylti1p3.dynamic_registration import generate_key_pair
from pylti1p3.registration import Registration

from addons.lms.models import ToolKey

OVERLAP = timedelta(hours=1)  # a retired key stays published, for requests that are under way


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("addons.lms", "tool key", algorithm="sha256").digest()))


def generate() -> ToolKey:
    """Not stored yet."""
    private, public = generate_key_pair(2048)
    return ToolKey(public_pem=public, secret=_cipher().encrypt(private.encode()).decode())


def current() -> tuple[str, str]:
    """The private and the public half. One is made on first use, and after a change of PORTAL_SECRET_KEY."""
    if key := ToolKey.objects.filter(retired_at=None).first():
        with suppress(InvalidToken):
            return _cipher().decrypt(key.secret).decode(), key.public_pem
        ToolKey.objects.filter(pk__lte=key.pk, retired_at=None).update(secret="", retired_at=timezone.now())
    (key := generate()).save()
    return _cipher().decrypt(key.secret).decode(), key.public_pem


def published() -> list[Mapping[str, Any]]:
    current()
    keys = ToolKey.objects.filter(Q(retired_at=None) | Q(retired_at__gt=timezone.now() - OVERLAP))
    return [Registration.get_jwk(key.public_pem) for key in keys]
