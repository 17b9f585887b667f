import pytest
from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import UpdateError

from portal.signin.session_store import SessionStore

pytestmark = pytest.mark.django_db


def saved(store, seconds=60):
    session = store()
    session["who"] = "ada"
    session.set_expiry(seconds)
    session.save()
    return session


@pytest.mark.parametrize(("writer", "reader"), [(db.SessionStore, SessionStore), (SessionStore, db.SessionStore)])
def test_a_session_outlasts_an_upgrade_and_a_rollback(writer, reader):
    assert reader(saved(writer).session_key)["who"] == "ada"


def test_an_expired_session_is_empty_and_loses_its_key():
    session = SessionStore(saved(SessionStore, -1).session_key)
    assert (session.get("who"), session.session_key) == (None, None)


def test_a_new_key_keeps_the_data_and_ends_the_old_key():
    session = SessionStore(old := saved(SessionStore).session_key)
    session.cycle_key()
    assert SessionStore(session.session_key)["who"] == "ada" and not SessionStore().exists(old)


def test_a_session_that_has_ended_meanwhile_does_not_come_back():
    session = saved(SessionStore)
    SessionStore(session.session_key).flush()
    with pytest.raises(UpdateError):
        session.save()
