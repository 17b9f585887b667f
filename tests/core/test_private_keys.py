import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from core.errors import Refused
from core.private_keys import has_encoded_data
from core.text import clean_text
from teaching.rosters import files

RSA = rsa.generate_private_key(65537, 2048)
CURVES = [ec.derive_private_key(3**150, curve) for curve in (ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1())]
ED25519 = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
FILES = [
    key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()
    for key in (RSA, *CURVES, ED25519)
    for form in (PrivateFormat.OpenSSH, PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL)
    if (key, form) != (ED25519, PrivateFormat.TraditionalOpenSSL)
]


@pytest.mark.parametrize("file", FILES, ids=range(len(FILES)))
def test_a_private_key_is_no_text_and_no_roster_even_without_its_first_and_last_line(file):
    for text in (file, "\n".join(file.splitlines()[1:-1])):
        with pytest.raises(Refused, match="private key"):
            clean_text("reason", f"Here it is: {text}", limit=5000, lines=True)
        with pytest.raises(files.Unreadable, match="private key"):
            files.read(text.encode())


def test_a_text_may_speak_of_private_keys():
    text = "Never share the file that starts with BEGIN OPENSSH PRIVATE KEY."
    assert clean_text("description", text) == text


@pytest.mark.parametrize("comment", ["/Users/adalovelace/Documents/University/keys/lab", "0123456789abcdef" * 4])
def test_a_path_or_a_digest_is_not_taken_for_a_piece_of_a_key(comment):
    assert not has_encoded_data(comment)
