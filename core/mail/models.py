import hashlib

from django.db import models
from django.utils import timezone


def hashed(key: str) -> str:
    """Keys hold names of any length, so they are stored hashed."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


class Mail(models.Model):
    """One message to one address. It waits while it has a `due_at`, and ends either sent or given up."""

    key = models.CharField(max_length=64, unique=True)
    to = models.CharField(max_length=254)
    template = models.CharField(max_length=64)
    subject = models.CharField(max_length=255)
    body = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True, blank=True)
    given_up_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "mail"

    def __str__(self) -> str:
        return f"{self.subject} (to {self.to})"


class Courier(models.Model):
    """The right to talk to the mail server: one row, which one worker holds at a time.

    After a failure nobody may take it for a while, so a dead server costs one time-out now and then, not one a mail.
    """

    free_at = models.DateTimeField(default=timezone.now)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.error or "The mail server answers."


class Notice(models.Model):
    """Something that one reader should hear of in a digest: since when it has waited, and whether it went out."""

    key = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    told = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.key
