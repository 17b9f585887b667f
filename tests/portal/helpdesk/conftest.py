import pytest

from tenants.accounts.sign_in import account_for
from tests.factories import identity, make_person, make_workspace
from tests.tenants.workloads.people import signed_in


@pytest.fixture
def sam(db):
    """Holds the support role, and has no tenant."""
    return account_for(identity("sam", is_support=True))


@pytest.fixture
def desk(sam):
    return signed_in(sam)


@pytest.fixture
def ada(db):
    make_workspace("physics", "")
    return make_person("ada", {"physics": "user"}, first_name="Ada", last_name="Müller")
