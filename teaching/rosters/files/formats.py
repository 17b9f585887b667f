"""Files that are not rosters we can read, told by their first bytes and refused by name."""

from django.utils.translation import gettext as _

from core.private_keys import holds_private_key
from teaching.rosters.files.results import Unreadable

ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"


def refuse_foreign_bytes(data: bytes) -> None:
    if data.startswith(OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise locked()
        if not any(f"{stream}\0".encode("utf-16-le") in data for stream in ("Workbook", "Book", "WORKBOOK", "BOOK")):
            raise Unreadable(_("This is an old Office file, but no workbook. Copy the list from it and paste it."))
    if data.lstrip().startswith(b"%PDF-"):
        raise Unreadable(
            _("This is a PDF. Export the list as CSV or XLSX instead, or copy the addresses and paste them.")
        )
    if data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")):
        raise Unreadable(_("This is a picture. Export the list as CSV or XLSX instead, or paste it as text."))
    if data.startswith((b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!\x1a")):
        raise _archive()


def refuse_foreign_text(text: str) -> None:
    if holds_private_key(text[:4096]):
        raise Unreadable(_("This is a private key, so we have not saved it. To be safe, replace that key."))
    start = text[:200].lstrip().lower()
    if start.startswith(("<!doctype", "<html", "<table", "<?xml", "<head", "<meta", "<div", "<style")):
        raise save_as(_("a web page or an XML file"))
    if start.startswith("{\\rtf"):
        raise document()
    if "".join(start.split()).startswith(('{"', "[{", "[[", '["')):
        raise Unreadable(_("This is a JSON file. Export the list as CSV or XLSX instead."))


def refuse_foreign_zip(names: set[str]) -> None:
    if "xl/workbook.bin" in names:
        raise save_as(_("a binary Excel workbook (.xlsb)"))
    if any(name.endswith(".iwa") for name in names):
        raise save_as(_("an Apple Numbers file"))
    if "word/document.xml" in names:
        raise document()
    if names.isdisjoint({"[Content_Types].xml", "content.xml", "encrypted-package"}):
        raise _archive()


def save_as(kind: str) -> Unreadable:
    return Unreadable(
        _("This is %(kind)s. Open it in your spreadsheet program, save it as XLSX or CSV, and upload that.")
        % {"kind": kind}
    )


def locked() -> Unreadable:
    return Unreadable(_("This workbook is protected by a password. Save a copy without one and upload that."))


def document() -> Unreadable:
    return Unreadable(_("This is a Word or rich-text document. Copy the list from it and paste it instead."))


def _archive() -> Unreadable:
    return Unreadable(_("This is a compressed archive. Unpack it and upload the CSV or XLSX file inside."))
