"""Settings for code that runs inside the test process. Whatever PORTAL_* the shell holds is ignored."""

import os

for _name in [name for name in os.environ if name.startswith("PORTAL_")]:
    del os.environ[_name]

from portal.settings.local import *  # noqa: E402, F403

ALLOWED_HOSTS = ["testserver", "127.0.0.1", "localhost"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
