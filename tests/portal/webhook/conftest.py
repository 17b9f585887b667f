import pytest

SECRET = "0123456789abcdef" * 2
SELECTOR = "crownlabs.polito.it/operator-selector"


@pytest.fixture
def crownlabs(db, settings):
    settings.PORTAL_CROWNLABS, settings.PORTAL_WEBHOOK_SECRET = True, SECRET
    settings.PORTAL_SELECTOR = f"{SELECTOR}=production"
