"""Taking over CrownLabs' Keycloak users."""

from django.core.management import call_command

from tenants.models import Tenant
from tests.factories import unique
from tests.takeover.layout import Site
from workspaces.manifests import WORKSPACE


def test_users_and_roles_are_adopted_as_they_are(db, cluster, settings, realm, capsys):
    site, course = Site(cluster, settings), unique("course")
    site.cluster.post(WORKSPACE.path(), site.workspace_file(course))
    ada, tom = (site.old_tenant(unique(name), {course: "user"}, served=False) for name in ("ada.rossi", "tom"))
    name, client = f"workspace-{course}:user", realm.cluster_client_id
    realm.admin.create_client_role(client, {"name": name})
    user, role = realm.create_user(ada), realm.admin.get_client_role(client, name)
    realm.admin.assign_client_role(user.sub, client, [role])
    account = realm.admin.get_user(user.sub)

    call_command("plan")
    printed = capsys.readouterr().out
    assert f"bind the account {ada}" in printed and f"create the account {tom}" in printed
    assert realm.admin.get_user_id(tom) is None

    site.converge()
    adopted = Tenant.objects.get(name=ada)
    assert (adopted.sub, adopted.origin, adopted.password_link_due) == (user.sub, "found", None)
    assert (realm.admin.get_user(user.sub), realm.roles_of(user.sub)) == (account, {name})
    assert realm.admin.get_client_role(client, name)["id"] == role["id"]
    assert site.still_held() == set()
