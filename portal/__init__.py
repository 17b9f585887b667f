"""The site: settings, URLs, Celery app, sign-in, API root and health."""
