"""The binary form of an SSH public key (RFC 4253, 5656 and 8709, and OpenSSH's PROTOCOL.u2f).

cryptography checks the numbers but does not read the blob: it would turn a security key or a certificate
into the plain key inside it.
"""

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

# Each type, with the number of fields after its name.
TYPES = {
    "ssh-ed25519": 1,
    "ssh-rsa": 2,
    "ecdsa-sha2-nistp256": 2,
    "ecdsa-sha2-nistp384": 2,
    "ecdsa-sha2-nistp521": 2,
    "sk-ssh-ed25519@openssh.com": 2,
    "sk-ecdsa-sha2-nistp256@openssh.com": 3,
}
_CURVES = {b"nistp256": ec.SECP256R1(), b"nistp384": ec.SECP384R1(), b"nistp521": ec.SECP521R1()}


class Incomplete(ValueError):
    """The blob ends before its last field does."""


class UnknownType(Exception):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name


def canonical(blob: bytes) -> tuple[str, bytes, int]:
    """Return the key's type, the blob as OpenSSH would write it, and its bits. A bad blob is a ValueError."""
    name, rest = _take(blob)
    kind = name.decode("ascii")
    if kind not in TYPES:
        raise UnknownType(kind)
    fields = []
    for _ in range(TYPES[kind]):
        field, rest = _take(rest)
        fields.append(field)
    if rest:
        raise ValueError("data after the key")
    if kind.startswith("sk-") and b"\0" in fields[-1]:
        raise ValueError("NUL in the application")  # OpenSSH drops a final one, so it would disguise a key
    if kind == "ssh-rsa":
        exponent, modulus = (int.from_bytes(field, signed=True) for field in fields)
        if min(exponent, modulus) <= 0:
            raise ValueError("negative number")
        rsa.RSAPublicNumbers(exponent, modulus).public_key()
        fields = [number.to_bytes(number.bit_length() // 8 + 1) for number in (exponent, modulus)]
        bits = modulus.bit_length()
    elif "ecdsa" in kind:
        bits = _check_point(kind, curve=fields[0], point=fields[1])
    else:
        ed25519.Ed25519PublicKey.from_public_bytes(fields[0])
        bits = 256
    return kind, b"".join(len(field).to_bytes(4) + field for field in (name, *fields)), bits


def _take(data: bytes) -> tuple[bytes, bytes]:
    end = 4 + int.from_bytes(data[:4])
    if len(data) < end:
        raise Incomplete
    return data[4:end], data[end:]


def _check_point(kind: str, *, curve: bytes, point: bytes) -> int:
    if curve not in _CURVES or curve.decode() not in kind:
        raise ValueError("wrong curve")
    if not point.startswith(b"\4"):
        raise ValueError("OpenSSH reads only uncompressed points")
    return ec.EllipticCurvePublicKey.from_encoded_point(_CURVES[curve], point).key_size
