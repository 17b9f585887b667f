"""Read one SSH public key as people paste or upload it.

Nothing of the input is passed on as it came. The key is taken apart and encoded again, so that it has one
fingerprint and can carry nothing else into authorized_keys. No message quotes the input, which may be a secret.
"""

import base64
import codecs
import hashlib
import re
import unicodedata
from dataclasses import dataclass

from django.utils.translation import gettext as _

from core.private_keys import has_encoded_data, looks_private
from tenants.keys import wire

MAX_SIZE = 16 * 1024  # bytes of a file, or characters of a text
MAX_COMMENT = 200
MIN_RSA_BITS = 2048
MAX_RSA_BITS = 16384  # the most that OpenSSH reads

_KEY_START = re.compile(r"(?<![\w-])((?:sk-)?(?:ssh|ecdsa)-[\w.@-]{1,60})\s+(?=AAAA)", re.ASCII)
_KEY_BODY = re.compile(r"AAAA[A-Za-z0-9+/]{40}")
_RFC4716 = re.compile(r"-+ ?BEGIN SSH2 PUBLIC KEY ?-+\n(.*)\n-+ ?END SSH2 PUBLIC KEY ?-+", re.DOTALL)
_INVISIBLE = re.compile(r"[\0\ufeff\u200b\u2060\u00ad]|\x1b\[[0-9;]*[mK]")  # the latter: a terminal's colours


class BadKey(ValueError):
    """The input is not a key that we accept. The message is for the person who brought it."""


class PrivateKey(BadKey):
    """The input holds a private key: never store, log or show it."""


@dataclass(frozen=True)
class PublicKey:
    type: str
    blob: str
    comment: str
    bits: int

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(base64.b64decode(self.blob)).digest()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def parse(data: str | bytes) -> PublicKey:
    """Return the one public key in `data`, or raise BadKey."""
    text = data[:MAX_SIZE] if isinstance(data, str) else _decode(data[:MAX_SIZE])
    if looks_private(text):
        raise PrivateKey(
            _(
                "This is a private key, which must never leave your computer. We have not saved it. "
                "To be safe, replace it: make a new pair with `ssh-keygen -t ed25519` and add the file "
                "whose name ends in .pub."
            )
        )
    if len(data) > MAX_SIZE:
        raise BadKey(
            _("This is too large for a public key (the limit is %(size)d KB). Use the file whose name ends in .pub.")
            % {"size": MAX_SIZE // 1024}
        )
    text = _tidy(text)
    if not text:
        raise BadKey(_("There is no key here. Paste the contents of your .pub file, or choose the file."))
    if len(_KEY_START.findall(text)) + text.count("BEGIN SSH2 PUBLIC KEY") > 1:
        raise _several()
    label, lines, comment = _split_block(text) if "BEGIN SSH2 PUBLIC KEY" in text else _split_line(text)
    try:
        kind, blob, bits, rest = _unwrap(lines)
    except wire.UnknownType as unknown:
        raise _unsupported(unknown.name) from None
    if label not in (None, kind):
        raise _damaged()
    if _KEY_BODY.search(rest):
        raise _several()
    if kind == "ssh-rsa" and not MIN_RSA_BITS <= bits <= MAX_RSA_BITS:
        raise BadKey(
            _(
                "This RSA key has %(bits)d bits. It needs at least %(least)d to be safe, and at most %(most)d. "
                "Make a new key with `ssh-keygen -t ed25519`."
            )
            % {"bits": bits, "least": MIN_RSA_BITS, "most": MAX_RSA_BITS}
        )
    comment = _one_line(comment or rest)
    if has_encoded_data(comment):  # no name, and perhaps a piece of the private half
        comment = ""
    return PublicKey(kind, base64.b64encode(blob).decode(), comment, bits)


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _tidy(text: str) -> str:
    """Drop what editors and mail clients add: invisible marks, odd spaces, reply quotes, empty and # lines."""
    lines = (" ".join(line.split()).lstrip("> ") for line in _INVISIBLE.sub("", text).splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def _split_line(text: str) -> tuple[str | None, list[str], str]:
    """OpenSSH's form. The comment is whatever follows the key, which only the key's own length can tell."""
    if text[0] + text[-1] in ('""', "''", "“”", "``"):
        text = text.strip("\"'“”` \n")
    start = _KEY_START.search(text)
    if not start:
        raise _not_a_key(text)
    if start.start():
        raise BadKey(
            _(
                "There is text in front of the key, such as options or a host name, and that is not allowed. "
                "Remove everything before the key's type (for example `ssh-ed25519`)."
            )
        )
    return start[1], text[start.end() :].split("\n"), ""


def _split_block(text: str) -> tuple[str | None, list[str], str]:
    """RFC 4716, which PuTTYgen's "Save public key" writes."""
    block = _RFC4716.fullmatch(text)
    if not block:
        raise BadKey(_("This key is incomplete or has text around it. Copy it from its BEGIN line to its END line."))
    lines = block[1].replace("\\\n", "").split("\n")
    headers = {name.lower(): value for name, colon, value in (line.partition(":") for line in lines) if colon}
    return None, [line for line in lines if ":" not in line], headers.get("comment", "").strip().strip('"')


def _unwrap(lines: list[str]) -> tuple[str, bytes, int, str]:
    """Join lines until they hold a whole key; return its type, blob and bits, and the text after it.

    A space ends the key. Reading on past one could complete a cut-off key with the letters of its comment.
    """
    encoded = ""
    for number, line in enumerate(lines, 1):
        piece, space, rest = line.partition(" ")
        encoded += piece.rstrip("=")
        whole = encoded[:-1] if len(encoded) % 4 == 1 else encoded
        try:
            kind, blob, bits = wire.canonical(base64.b64decode(whole + "=" * (-len(whole) % 4), validate=True))
        except wire.Incomplete:
            if space:
                break
        except ValueError:
            break
        else:
            if whole != encoded:
                break
            return kind, blob, bits, re.sub(r"^[= ]+(?: |$)", "", " ".join([rest, *lines[number:]]))
    raise _damaged()


def _one_line(comment: str) -> str:
    visible = "".join(character for character in comment if character.isprintable())
    return " ".join(unicodedata.normalize("NFC", visible).split())[:MAX_COMMENT].rstrip()


def _several() -> BadKey:
    return BadKey(_("There is more than one key here. Add them one at a time."))


def _damaged() -> BadKey:
    return BadKey(_("This key is damaged: a part is missing or was changed. Copy it again, or upload the .pub file."))


def _unsupported(kind: str) -> BadKey:
    if "-cert-" in kind:
        return BadKey(_("This is a certificate, not a key. Use the .pub file that has no `-cert` in its name."))
    if kind == "ssh-dss":
        return BadKey(_("This is a DSA key, which is no longer safe. Make a new key with `ssh-keygen -t ed25519`."))
    return BadKey(_("This type of key is not supported. Make a new key with `ssh-keygen -t ed25519`."))


def _not_a_key(text: str) -> BadKey:
    if "BEGIN CERTIFICATE" in text:
        return BadKey(_("This is a certificate, not a key. Use your SSH key's file, whose name ends in .pub."))
    if re.search("BEGIN (RSA )?PUBLIC KEY", text):
        return BadKey(_("This key is in PEM format. Convert it with `ssh-keygen -i -m PKCS8 -f FILE` and add that."))
    if re.search(r"\b(SHA256|MD5):", text):
        return BadKey(_("This is a key's fingerprint, not the key. Paste the contents of your .pub file."))
    if _KEY_BODY.match(text):
        return BadKey(_("The start of the key is missing. Copy the whole line, with its type (like `ssh-ed25519`)."))
    if text.startswith(tuple(wire.TYPES)):
        return _damaged()
    if text.endswith(".pub"):
        return BadKey(_("This is the name of a file. Paste what is inside the file, or upload it."))
    return BadKey(
        _(
            "This is not an SSH public key. A key is one line that starts with a type such as `ssh-ed25519`. "
            "You find it in the file whose name ends in .pub."
        )
    )
