"""The site: settings, URLs, Celery app, sign-in, API root and health."""

__version__ = "0.1.0"
