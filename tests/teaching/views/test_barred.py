"""Nobody is offered a way in that would refuse them."""

import pytest

from core.actor import SHELL
from teaching.services import join_links
from tenants.enrolment.models import Block
from tenants.models import Tenant
from tests.factories import make_person, make_workspace
from tests.pages import text_of


@pytest.mark.parametrize("mode", ["immediate", "withApproval"])
@pytest.mark.parametrize("reason", ["A manager removed you", "set your workspaces in a file"])
def test_someone_who_cannot_join_gets_the_reason_and_no_button(db, client, mode, reason):
    physics, ada = make_workspace("physics", mode), make_person("ada")
    client.force_login(ada)
    paths = ["/workspaces/", "/workspaces/physics/", join_links.issue(actor=SHELL, workspace=physics).url]

    def offers():
        pages = [client.get(path).text for path in paths]
        return ["/physics/join/" in page or ">Join</button>" in page for page in pages]

    assert offers() == [True] * 3
    if "manager" in reason:
        Block.objects.create(workspace=physics, tenant=ada.tenant)
    else:
        Tenant.objects.update(gitops=["workspaces"])
    assert offers() == [False] * 3
    assert all(reason in text_of(client.get(path)) for path in paths)
