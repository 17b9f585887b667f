from hypothesis import given, settings
from hypothesis import strategies as st

from core.sync.merge import divide, merge, same

specs = st.fixed_dictionaries(
    {
        "name": st.sampled_from("abc"),
        "keys": st.lists(st.sampled_from("klmn"), unique=True),
        "roles": st.dictionaries(st.sampled_from("vwx"), st.sampled_from(["user", "manager"])),
    }
)


def test_changes_to_different_things_both_survive():
    base = {"keys": ["old", "kept"], "roles": {"a": "user"}, "quota": {"cpu": "1", "memory": "1Gi"}}
    ours = {"keys": ["kept", "mine"], "roles": {"a": "user", "b": "user"}, "quota": {"cpu": "2", "memory": "1Gi"}}
    theirs = {"keys": ["old", "kept", "theirs"], "roles": {}, "quota": {"cpu": "1", "memory": "2Gi"}}
    merged = {"keys": ["kept", "mine", "theirs"], "roles": {"b": "user"}, "quota": {"cpu": "2", "memory": "2Gi"}}
    assert merge(base, ours, theirs) == (merged, [])


def test_the_cluster_wins_a_conflict_and_it_is_named():
    assert merge({"roles": {"a": "user"}}, {"roles": {"a": "manager"}}, {"roles": {}}) == ({"roles": {}}, ["roles.a"])


@settings(derandomize=True)
@given(specs, specs, specs)
def test_merging_is_stable_and_never_revives_a_removed_key(base, ours, theirs):
    merged, _ = merge(base, ours, theirs)
    assert merge(theirs, merged, theirs) == (merged, [])
    assert all(same(merge(base, base, theirs)[0][field], theirs[field]) for field in base)
    removed = set(base["keys"]) - (set(ours["keys"]) & set(theirs["keys"]))
    assert set(merged["keys"]) == {*ours["keys"], *theirs["keys"]} - removed


def test_a_file_can_own_single_entries():
    ours = {"name": "a", "keys": ["k"], "roles": {"v": "user", "w": "user"}}
    theirs = {"name": "b", "keys": [], "roles": {"v": "manager", "x": "user"}}
    divided = divide(ours, theirs, {"name", "roles.v"}.__contains__, ["roles"])
    assert divided == {"name": "b", "keys": ["k"], "roles": {"v": "manager", "w": "user"}}
