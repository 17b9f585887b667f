"""Telling that a text is a private key, so that no entry point stores or shows one."""

import re

_MARKS = re.compile(
    r"(?:BEGIN|END)\s[A-Z0-9\s]{0,30}PRIVATE\s+KEY|PuTTY-User-Key-File|Private-(?:Lines|MAC):|SSH PRIVATE KEY FILE"
    # How each format starts when it is pasted without its first line.
    r"|b3BlbnNzaC1rZXktdjE|openssh-key-v1"  # OpenSSH
    r"|MC4CAQAwBQYDK2V|IBADANBgkqhkiG9w0BAQEF|AgEAMB[AM]GByqGSM49"  # PKCS #8: Ed25519, RSA, ECDSA
    r"|MII[\w+/]{3}IBAAK[BC]|MHcCAQEEI|MIGkAgEBBD|MIHcAgEBBE"  # PKCS #1 and SEC 1
)
_ENCODED = re.compile(r"[A-Za-z0-9+/]{40,}")


def looks_private(text: str) -> bool:
    """For text that was offered as a key, where any mark of a private one is enough."""
    return bool(_MARKS.search(text.replace("\0", "")))


def has_encoded_data(text: str) -> bool:
    """Whether it holds what could be a line from the middle of a key. Paths and hex digests do not mix cases so."""
    return any(sum(map(str.isupper, run)) > len(run) / 8 for run in _ENCODED.findall(text))


def holds_private_key(text: str) -> bool:
    """For any other text, which may well speak of private keys without holding one."""
    return looks_private(text) and has_encoded_data(text)
