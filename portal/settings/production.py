"""Production: https only, sign-in through Keycloak only, and no default for any secret."""

from django.core.exceptions import ImproperlyConfigured

from portal.settings.base import *  # noqa: F403
from portal.settings.options import env

_REQUIRED = (
    "PORTAL_URL",
    "PORTAL_SECRET_KEY",
    "PORTAL_DATABASE_URL",
    "PORTAL_REDIS_URL",
    "PORTAL_KEYCLOAK_URL",
    "PORTAL_OIDC_CLIENT_SECRET",
    "PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET",
)
if _missing := [name for name in _REQUIRED if not env.str(name, "")]:
    raise ImproperlyConfigured(
        f"Set {', '.join(_missing)} in the environment. To use a running local stack, load its `env` file first."
    )

SECRET_KEY = env.str("PORTAL_SECRET_KEY")
PASSWORD_SIGN_IN = False
LOCAL_STACK = False

SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_SSL_REDIRECT = True
SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^readyz$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600
SESSION_COOKIE_SECURE = True
CSRF_COOKIE_SECURE = True
