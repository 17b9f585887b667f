"""The site: settings, URLs, Celery app, sign-in, API root and health."""

import core  # noqa: F401 - it keeps the names of earlier releases importable

__version__ = "0.2.0"
