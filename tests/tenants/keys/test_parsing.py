import base64
import shutil
import subprocess
import textwrap
import traceback

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from hypothesis import given, settings
from hypothesis import strategies as st

from core.private_keys import looks_private
from tenants.keys.parsing import MAX_SIZE, BadKey, PrivateKey, parse


def line(kind, *fields):
    blob = b"".join(len(field).to_bytes(4) + field for field in (kind.encode(), *fields))
    return f"{kind} {base64.b64encode(blob).decode()}"


def point(form):
    return ec.derive_private_key(7, ec.SECP256R1()).public_key().public_bytes(serialization.Encoding.X962, form)


SECRET = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
RAW = SECRET.public_key().public_bytes_raw()
POINT = point(serialization.PublicFormat.UncompressedPoint)
MODULUS = rsa.generate_private_key(65537, 2048).public_key().public_numbers().n.to_bytes(257)
ED25519 = line("ssh-ed25519", RAW)
BLOB = ED25519.split()[1]
RSA = line("ssh-rsa", b"\1\0\1", MODULUS)
ECDSA = line("ecdsa-sha2-nistp256", b"nistp256", POINT)
SECURITY_KEYS = [
    line("sk-ssh-ed25519@openssh.com", RAW, b"ssh:"),
    line("sk-ecdsa-sha2-nistp256@openssh.com", b"nistp256", POINT, b"ssh:"),
]
KEYS = st.sampled_from([ED25519, RSA, ECDSA, *SECURITY_KEYS])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@pytest.fixture
def keygen(tmp_path):
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")

    def run(*arguments):
        return subprocess.check_output(["ssh-keygen", *arguments], cwd=tmp_path, text=True, timeout=120)

    return run


@pytest.mark.parametrize("kind", ["ed25519", "rsa -b 2048", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521"])
def test_a_key_and_its_rfc4716_export_read_as_ssh_keygen_reads_them(keygen, tmp_path, kind):
    keygen("-t", *kind.split(), "-N", "", "-C", "my old laptop", "-f", "id")
    key = parse((tmp_path / "id.pub").read_bytes())
    assert keygen("-lf", "id.pub").startswith(f"{key.bits} {key.fingerprint} {key.comment} (")
    assert parse(keygen("-ef", "id.pub")).fingerprint == key.fingerprint
    with pytest.raises(PrivateKey):
        parse((tmp_path / "id").read_bytes())


@pytest.mark.parametrize("text", [*SECURITY_KEYS, line("ssh-rsa", b"\0\1\0\1", b"\0\0" + MODULUS)])
def test_security_keys_and_padded_numbers_have_the_fingerprint_of_ssh_keygen(keygen, tmp_path, text):
    (tmp_path / "id.pub").write_text(text)
    key = parse(text)
    assert keygen("-lf", "id.pub").split()[:2] == [str(key.bits), key.fingerprint]
    assert key.type == text.split()[0]


def test_a_certificate_is_refused(keygen, tmp_path):
    keygen("-t", "ed25519", "-N", "", "-f", "id")
    keygen("-q", "-s", "id", "-I", "someone", "id.pub")
    with pytest.raises(BadKey, match="certificate"):
        parse((tmp_path / "id-cert.pub").read_bytes())


def test_one_key_has_one_blob_however_it_is_encoded():
    spare_bits_set = ECDSA[:-2] + chr(ord(ECDSA[-2]) + 1) + "="
    assert parse(spare_bits_set) == parse(ECDSA.rstrip("=")) == parse(ECDSA)
    assert parse(line("ssh-rsa", b"\0\0\1\0\1", b"\0" + MODULUS)) == parse(RSA)


@pytest.mark.parametrize(
    "text",
    [
        f"  ssh-ed25519\t{BLOB}\u00a0my laptop \r\n\r\n",
        f'"{ED25519} my laptop"',
        f"\x1b[1;32m{ED25519}\0 my laptop\x1b[0m",
        f"# for the lab\n{ED25519} my laptop",
        f"> ssh-ed25519 \n> {BLOB[:30]}\u200b\n> {BLOB[30:]} my\n> laptop",
        f"{ED25519} my\x1b\0 \u202elaptop",
        f'---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: "my lap\\\r\ntop"\r\n{BLOB[:64]}\r\n{BLOB[64:]}\r\n'
        "---- END SSH2 PUBLIC KEY ----\r\n",
    ],
)
def test_a_key_is_read_as_people_bring_it(text):
    key = parse(text)
    assert (key.type, key.blob, key.comment) == ("ssh-ed25519", BLOB, "my laptop")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "no key here"),
        ("hello", "not an SSH public key"),
        ("~/.ssh/id_ed25519.pub", "name of a file"),
        ("256 SHA256:abcdef me (ED25519)", "fingerprint"),
        ("-----BEGIN PUBLIC KEY-----\nMCow\n-----END PUBLIC KEY-----", "PEM"),
        (f"---- BEGIN SSH2 PUBLIC KEY ----\n{BLOB}", "incomplete"),
        (BLOB, "start of the key is missing"),
        (f'command="x" {ED25519}', "in front of"),
        (f"no-pty {ED25519}", "in front of"),
        (f"{ED25519}\n{RSA}", "more than one"),
        (f"{ED25519} me@laptop{ECDSA}", "more than one"),
        (line("ssh-dss", b"p", b"q", b"g", b"y"), "DSA"),
        (line("ssh-ed448", bytes(57)), "not supported"),
        (line("ssh-rsa", b"\1\0\1", (2**2046 + 1).to_bytes(256)), "has 2047 bits"),
        (line("ssh-rsa", b"\1", MODULUS), "damaged"),
        (line("ssh-rsa", b"\1\0\1", MODULUS[1:]), "damaged"),
        (line("ssh-ed25519", RAW, b"more"), "damaged"),
        (line("sk-ssh-ed25519@openssh.com", RAW, b"ssh:\0"), "damaged"),
        (line("ecdsa-sha2-nistp256", b"nistp256", point(serialization.PublicFormat.CompressedPoint)), "damaged"),
        (line("ecdsa-sha2-nistp256", b"nistp256", b"\4" + bytes(64)), "damaged"),
        (line("ecdsa-sha2-nistp384", b"nistp256", POINT), "damaged"),
        (f"ssh-rsa {BLOB}", "damaged"),
        (f"{ED25519[:-4]} work", "damaged"),
        (f"{ED25519}x", "damaged"),
        (f"{ED25519[:40]}!*{ED25519[40:]}", "damaged"),
        (ED25519 + " " * MAX_SIZE, "limit is 16 KB"),
    ],
    ids=lambda value: value[:24] if len(value) < 30 else "text",
)
def test_a_refusal_names_its_reason(text, reason):
    with pytest.raises(BadKey, match=reason):
        parse(text)


def private(form):
    return SECRET.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        private(serialization.PrivateFormat.OpenSSH),
        private(serialization.PrivateFormat.PKCS8) + "x" * MAX_SIZE,
        "\n".join(private(serialization.PrivateFormat.OpenSSH).splitlines()[1:-1]),
        f"{ED25519}\n{private(serialization.PrivateFormat.OpenSSH)}",
        f"PuTTY-User-Key-File-3: ssh-ed25519\nPublic-Lines: 1\n{BLOB}\nPrivate-Lines: 1\nAAAAIAABAgME",
    ],
    ids=["openssh", "oversized", "without-armour", "after-a-public-key", "putty"],
)
def test_a_private_key_is_refused_and_never_echoed(text, encoding):
    with pytest.raises(PrivateKey, match="replace it") as refusal:
        parse(text.encode(encoding))
    assert looks_private(text)
    assert not any(part in "".join(traceback.format_exception(refusal.value)) for part in text.splitlines())


def test_a_comment_that_mentions_a_private_key_is_no_private_key():
    assert not looks_private(f"{ED25519} my private key")


@seeded
@given(
    key=KEYS,
    width=st.integers(40, 500),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
)
def test_wrapping_and_encoding_change_nothing(key, width, newline, encoding):
    saved = newline.join([*textwrap.wrap(key, width, break_on_hyphens=False), "Zoë’s old laptop"])
    assert parse(saved.encode(encoding)) == parse(f"{key} Zoë’s old laptop")


@seeded
@given(key=KEYS, position=st.integers(0, 400), cut=st.integers(0, 400), noise=st.text(max_size=300) | st.binary())
def test_any_input_is_refused_or_gives_one_clean_line(key, position, cut, noise):
    source = key + " laptop" if isinstance(noise, str) else key.encode()
    try:
        result = parse(source[:position] + noise + source[position + cut :])
    except BadKey:
        return
    assert result.comment.isprintable()
    assert len(result.comment) <= 200
    assert parse(f"{result.type} {result.blob}").fingerprint == result.fingerprint
