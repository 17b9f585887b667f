"""A response as text, kept secret from whoever reads the database: it may hold a token or a session's cookie."""

import base64
import json
from dataclasses import asdict, dataclass
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect


@dataclass(frozen=True)
class StoredAnswer:
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: str
    sessions: list[str]  # the session cookie before the answer, and after it
    signed_in: bool  # before and after, in one session

    @classmethod
    def of(cls, request: HttpRequest, response: HttpResponse) -> "StoredAnswer":
        sessions = [_session(request)]
        if changed := response.cookies.get(settings.SESSION_COOKIE_NAME):
            sessions.append(changed.value)
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        signed_in = len(set(sessions)) == 1 and request.user.is_authenticated
        content = response.content.decode("latin-1")
        return cls(response.status_code, dict(response.items()), cookies, content, sessions, signed_in)

    def is_for(self, request: HttpRequest) -> bool:
        """Once a session has ended, here or elsewhere, Back and Reload must not show the next person a secret."""
        return _session(request) in self.sessions and (not self.signed_in or request.user.is_authenticated)

    def response(self) -> HttpResponse:
        options: dict[str, Any] = {
            "content": self.content.encode("latin-1"),
            "status": self.status,
            "headers": self.headers,
        }
        target = self.headers.get("Location")
        response = HttpResponseRedirect(target, **options) if target else HttpResponse(**options)
        for cookie in self.cookies:
            response.cookies.load(cookie)
        return response

    def encrypt(self, key: bytes) -> str:
        return Fernet(base64.urlsafe_b64encode(key)).encrypt(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def decrypt(cls, key: bytes, text: str) -> "StoredAnswer":
        return cls(**json.loads(Fernet(base64.urlsafe_b64encode(key)).decrypt(text)))


def _session(request: HttpRequest) -> str:
    return request.COOKIES.get(settings.SESSION_COOKIE_NAME, "")
