import pytest

from portal.install import doctor, domains


@pytest.mark.parametrize(
    ("portal", "users", "shared"),
    [
        ("lab.example.org", "apps.example.org", "example.org"),
        ("lab.cs.example.ac.uk", "apps.example.ac.uk:8443", "example.ac.uk"),
        ("lab.example.org.", "example.org", "example.org"),
        ("lab.github.io", "github.io", "github.io"),
        ("lab.example.org", "example-apps.org", None),
        ("lab.example.ac.uk", "example-apps.ac.uk", None),
        ("lab.github.io", "apps.github.io", None),
        ("127.0.0.1:8000", "apps.localhost:20001", None),
    ],
)
@pytest.mark.parametrize("ours", ["PORTAL_URL", "PORTAL_KEYCLOAK_URL"])
@pytest.mark.parametrize("theirs", domains.USERS_DOMAINS)
def test_users_pages_must_be_on_another_site(settings, ours, theirs, portal, users, shared):
    setattr(settings, ours, f"https://{portal}")
    setattr(settings, theirs, users)
    assert list(domains.shared()) == ([f"{theirs} and {ours} are both under {shared}."] if shared else [])


def test_the_doctor_says_so_with_the_fix(db, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "_redis", lambda: "not asked")
    settings.PORTAL_KUBECONFIG, settings.LOCAL_STACK = str(tmp_path / "no-cluster"), False
    settings.PORTAL_URL = "https://lab.example.org"

    def result(domain):
        settings.PORTAL_APPS_DOMAIN = domain
        return next(result for result in doctor.examine() if result.name == "Domains")

    assert "Set PORTAL_APPS_DOMAIN" in result("").fix
    assert result("apps.example.org").verdict == "FAILED"
    assert result("example-apps.org").verdict == "ok"
