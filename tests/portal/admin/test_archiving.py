from teaching.terms import services as term
from tests.factories import actor_of, make_person, make_workspace


def test_archiving_locks_a_workspace_that_its_manager_archived(admin_site):
    physics = make_workspace("physics")
    term.archive(actor=actor_of(make_person("tom", {"physics": "manager"})), workspace=physics)
    assert "Its managers can no longer restore it." in admin_site.preview("archive", physics).text
    admin_site.do("archive", physics)
    assert physics.archived_by_admin
