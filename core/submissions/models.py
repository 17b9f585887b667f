from django.db import models


class Submission(models.Model):
    """A form that a browser has just sent. No column can be read without the request itself."""

    digest = models.CharField(max_length=64, unique=True)
    browser = models.CharField(max_length=64)
    answer = models.TextField(blank=True, help_text="Encrypted. Empty while the view runs.")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.digest
