"""Settings of the local stack: plain http on loopback, and password sign-in when there is no Keycloak."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.core.management.utils import get_random_secret_key

os.environ.setdefault("PORTAL_ADDONS", "pools,classifiers,capacity,apps,lms")

from portal.settings.base import *  # noqa: F403
from portal.settings.options import PORTAL_KEYCLOAK_URL, PORTAL_URL, env

if urlsplit(PORTAL_URL).hostname not in ("127.0.0.1", "localhost"):
    raise ImproperlyConfigured(
        f"The local settings serve loopback only, but PORTAL_URL is {PORTAL_URL}. Unset DJANGO_SETTINGS_MODULE."
    )

SECRET_KEY = env.str("PORTAL_SECRET_KEY", "") or get_random_secret_key()
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
PASSWORD_SIGN_IN = not PORTAL_KEYCLOAK_URL
LOCAL_STACK = True
