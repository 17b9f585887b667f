"""For commands that run before the portal is installed, such as `manifests`. They serve nothing and need no secret."""

from django.core.management.utils import get_random_secret_key

from portal.settings.base import *  # noqa: F403

SECRET_KEY = get_random_secret_key()
PASSWORD_SIGN_IN = False
LOCAL_STACK = False
