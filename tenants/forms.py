"""The form that takes a key. What people put into it may be a secret, so it reaches neither the disk nor a page."""

import re
from typing import Any

from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.utils.translation import gettext_lazy as _

from core.errors import Refused
from core.private_keys import has_encoded_data, looks_private
from tenants.keys import parsing

_PUBLIC = re.compile(r"(?:ssh|ecdsa)-\S+\s+AAAA|SSH2 PUBLIC KEY")


class KeyUpload(FileUploadHandler):
    """Keeps in memory just enough of a file to tell that it is too large. Django's own handlers spill to disk."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.start = b""

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.start += raw_data[: parsing.MAX_SIZE + 1 - len(self.start)]

    def file_complete(self, file_size: int) -> SimpleUploadedFile:
        return SimpleUploadedFile("key", self.start)


class _Text(forms.CharField):
    """Passes on whatever came, for the service to judge, and shows it again only if it cannot be a secret."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)
        self.validators.clear()
        self.widget.attrs |= {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}

    def bound_data(self, data: str | None, initial: object) -> str:
        text = (data or "").replace("\0", "")
        unknown_code = has_encoded_data(text) and not _PUBLIC.search(text)
        return "" if looks_private(text) or unknown_code or len(text) > parsing.MAX_SIZE else text


class KeyForm(forms.Form):
    key = _Text(
        label=_("Public key"),
        widget=forms.Textarea({"rows": 4, "class": "font-monospace", "placeholder": "ssh-ed25519 AAAA…"}),
    )
    file = forms.FileField(label=_("Or upload the .pub file"), required=False, allow_empty_file=True)
    name = _Text(label=_("Name (optional)"), help_text=_("Say which computer it is on, such as “My laptop”."))

    def offered(self) -> tuple[str, str | bytes]:
        """The field that holds the key, and the key. A private key comes first, since its owner must be warned."""
        pasted, upload = self.cleaned_data["key"], self.cleaned_data["file"]
        if upload is None or looks_private(pasted):
            return "key", pasted
        content = upload.read()
        if pasted and not looks_private(content.decode("latin-1") + self.cleaned_data["name"]):
            raise Refused("file", str(_("You pasted a key and chose a file. Add one of them at a time.")))
        return "file", content
