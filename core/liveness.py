"""The sign of life of a process that serves no port: it touches a file, whose age a probe reads."""

import logging
from pathlib import Path

from django.conf import settings

logger = logging.getLogger(__name__)


def touch() -> None:
    if settings.PORTAL_PULSE_FILE:
        try:
            Path(settings.PORTAL_PULSE_FILE).touch()
        except OSError as error:
            logger.warning("Cannot touch PORTAL_PULSE_FILE: %s", error)
