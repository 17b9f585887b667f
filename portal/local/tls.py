"""A private certificate authority for loopback, and HTTP sessions for the stack's own servers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from portal.local.state import HOST, StackFolder, write_private

Key = ec.EllipticCurvePrivateKey
PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Certificate:
    ca_file: Path
    file: Path
    key_file: Path


def loopback_session(ca_file: Path | None = None) -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # else the user's proxy and CA bundle would win
    session.verify = str(ca_file) if ca_file else True
    return session


def as_pem(key: Key | rsa.RSAPrivateKey) -> str:
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()


def private_key(path: Path) -> Key:
    if not path.exists():
        write_private(path, as_pem(ec.generate_private_key(ec.SECP256R1())))
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, Key)
    return key


def issue(
    state: StackFolder, name: str, *, client: bool = False, also_for: Sequence[x509.GeneralName] = ()
) -> Certificate:
    """A fresh certificate. The authority stays, so that kubeconfigs handed out earlier keep working."""
    folder = state.folder("tls")
    paths = Certificate(folder / "ca.crt", folder / f"{name}.crt", folder / f"{name}.key")
    ca_key = private_key(folder / "ca.key")
    if not paths.ca_file.exists():
        authority = (
            _draft("authority", ca_key, ca_key, days=3650)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_signs_certificates_only(), critical=True)
        )
        write_private(paths.ca_file, authority.sign(ca_key, hashes.SHA256()).public_bytes(PEM).decode())
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ip_address(HOST)), x509.DNSName("localhost"), *also_for])
    use = x509.ExtendedKeyUsageOID.CLIENT_AUTH if client else x509.ExtendedKeyUsageOID.SERVER_AUTH
    draft = (
        _draft(name, private_key(paths.key_file), ca_key, days=365)
        .add_extension(hosts, critical=False)
        .add_extension(x509.ExtendedKeyUsage([use]), critical=False)
    )
    write_private(paths.file, draft.sign(ca_key, hashes.SHA256()).public_bytes(PEM).decode())
    return paths


def _draft(name: str, key: Key, ca_key: Key, days: int) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN=tenant-portal local {name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=tenant-portal local authority"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False)
    )


def _signs_certificates_only() -> x509.KeyUsage:
    return x509.KeyUsage(
        key_cert_sign=True,
        crl_sign=True,
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
