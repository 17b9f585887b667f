"""Django's sessions in the database, with the same rows and fewer statements: one for each read, write or new key."""

from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import VALID_KEY_CHARS, UpdateError
from django.contrib.sessions.models import Session
from django.db import DatabaseError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import get_random_string

from core.prepared import Argument, first, prepared, prepared_update


@prepared
def _stored(key: Argument, now: Argument) -> QuerySet[Session, str]:
    return Session.objects.filter(session_key=key, expire_date__gt=now).values_list("session_data", flat=True)


@prepared_update
def _store(key: Argument, data: Argument, end: Argument) -> tuple[QuerySet[Session], dict[str, Any]]:
    return Session.objects.filter(session_key=key), {"session_data": data, "expire_date": end}


@prepared_update
def _move(key: Argument, new_key: Argument) -> tuple[QuerySet[Session], dict[str, Any]]:
    return Session.objects.filter(session_key=key), {"session_key": new_key}


class SessionStore(db.SessionStore):
    """Its name is part of what signs the data, so it has to be Django's."""

    _session_key: str | None

    def load(self) -> dict[str, Any]:
        if (data := first(_stored(self.session_key, timezone.now()))) is None:
            self._session_key = None
            return {}
        return self.decode(data)

    def _get_new_session_key(self) -> str:
        """Nobody has these 165 random bits, and the primary key would say so."""
        return get_random_string(32, VALID_KEY_CHARS)

    def save(self, must_create: bool = False) -> None:
        if self.session_key is None:
            self.create()
            return
        data = self.encode(self._get_session(no_load=must_create))  # type: ignore[attr-defined]
        if must_create:
            Session(self.session_key, data, self.get_expiry_date()).save(force_insert=True)
            return
        try:
            if not _store(self.session_key, data, self.get_expiry_date()):
                raise UpdateError  # it has ended meanwhile, and must not come back
        except DatabaseError as error:
            raise UpdateError from error

    def cycle_key(self) -> None:
        self.keys()  # loads the data, while the old key still finds it
        if _move(self.session_key, new_key := self._get_new_session_key()):
            self._session_key, self.modified = new_key, True
        else:
            super().cycle_key()
