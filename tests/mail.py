"""Reading the portal's mail: from the outbox in the test database, or from a running stack's folder."""

from email import message_from_bytes, policy

from core.mail.models import Mail


def queued(template, to=None):
    mails = Mail.objects.filter(template=template).order_by("id")
    return list(mails.filter(to=f"{to}@example.org") if to else mails)


def delivered(portal, to, subject):
    """The texts of the mails to this username with these words in their subject."""
    files = sorted(portal.mail_folder.glob(f"*_{to}-at-example.org_*.eml"))
    messages = [message_from_bytes(file.read_bytes(), policy=policy.default) for file in files]
    return [message.get_content() for message in messages if subject in message["Subject"]]
