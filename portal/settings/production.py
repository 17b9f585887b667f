"""Production: https only, sign-in through Keycloak only, and no default for any secret."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from portal.settings.base import *  # noqa: F403
from portal.settings.options import PORTAL_URL, env

_REQUIRED = (
    "PORTAL_URL",
    "PORTAL_SECRET_KEY",
    "PORTAL_DATABASE_URL",
    "PORTAL_REDIS_URL",
    "PORTAL_KEYCLOAK_URL",
    "PORTAL_OIDC_CLIENT_SECRET",
    "PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET",
)
if _missing := [name for name in _REQUIRED if not env.str(name, "").strip()]:
    raise ImproperlyConfigured(
        f"Set {', '.join(_missing)} in the environment. To use a running local stack, load its `env` file first."
    )

if (_url := urlsplit(PORTAL_URL)).scheme != "https" or not _url.hostname or _url.path or _url.query:
    raise ImproperlyConfigured(f"PORTAL_URL is `{PORTAL_URL}`. Give an https address with no path.")

SECRET_KEY = env.str("PORTAL_SECRET_KEY")
if len(SECRET_KEY) < 32 or len(set(SECRET_KEY)) < 5:
    raise ImproperlyConfigured("PORTAL_SECRET_KEY is too easy to guess. `openssl rand -hex 32` makes a good one.")

PASSWORD_SIGN_IN = False
LOCAL_STACK = False

SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_SSL_REDIRECT = True
SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^readyz$", r"^metrics$"]  # called on the pod, not through the proxy
SECURE_HSTS_SECONDS = 365 * 24 * 3600
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
SILENCED_SYSTEM_CHECKS = ["security.W021"]  # browsers' preload list takes whole domains, and ours is the university's
SESSION_COOKIE_SECURE = True
CSRF_COOKIE_SECURE = True
