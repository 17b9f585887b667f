"""`filemail://`: a file for each mail, named by time, reader and subject, for a mail program or a text editor."""

from collections.abc import Sequence
from email import message_from_bytes, policy
from pathlib import Path

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone
from django.utils.text import get_valid_filename, slugify

READABLE = policy.default.clone(utf8=True, refold_source="all", max_line_length=998)


class FolderBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        folder = Path(settings.EMAIL_FILE_PATH)  # type: ignore[misc]
        folder.mkdir(parents=True, exist_ok=True)
        for message in email_messages:
            reader = get_valid_filename(message.to[0].replace("@", "-at-"))[:80]
            name = f"{timezone.localtime():%Y-%m-%d_%H.%M.%S.%f}_{reader}_{slugify(message.subject)[:60]}.eml"
            draft = folder / f".{name}.part"
            draft.write_bytes(message_from_bytes(message.message().as_bytes(), policy=READABLE).as_bytes())
            draft.rename(folder / name)
        return len(email_messages)
