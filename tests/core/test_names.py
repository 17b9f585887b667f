import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import names
from core.errors import Refused

LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


@settings(derandomize=True)
@given(st.text(min_size=1, max_size=300) | st.from_regex(r"[a-z][a-z.-]{0,260}[a-z]", fullmatch=True))
def test_any_username_gives_valid_names(username):
    for name in itertools.islice(names.object_names(username), 3):
        assert names.is_object_name(name)
        assert len(names.fit(name)) <= 63
        assert names.is_object_name(names.fit(name))
        assert all(map(LABEL.fullmatch, itertools.islice(names.namespace_names("workspace", name), 3)))


def test_long_names_that_differ_only_at_the_end_stay_distinct():
    one, other = "a" * 63 + "1", "a" * 63 + "2"
    assert names.fit(one) != names.fit(other)
    assert next(names.namespace_names("tenant", one)) != next(names.namespace_names("tenant", other))


def test_a_bad_name_is_refused_with_a_suggestion():
    with pytest.raises(Refused, match="Did you mean `cloud-101`"):
        names.clean_name("name", "Cloud 101")
