from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import quantity
from core.errors import Refused
from core.forms import quota_initial, typed_quota
from core.quota import GPU, Quota, clean_quota, extra_limits
from tests.factories import quota


def test_mixed_units_add_exactly():
    total = Quota.of(quota("500m", "1G")) + Quota.of(quota("1.5", "1Gi"))
    assert (total.cpu, total.memory) == (2, 2_073_741_824)


def test_percentages_hold_across_units():
    assert quantity.percent("12288Mi", "24Gi") == 50
    assert (quantity.percent("0", "0"), quantity.percent("1m", "0")) == (0, 100)


def test_the_servers_spelling_of_a_fraction_is_the_same_number():
    assert quantity.same("4.1Gi", "4402341478400m")
    assert not quantity.same("4.1Gi", "4.1G")


def test_each_part_is_capped_apart_and_zero_is_no_cap():
    capped = Quota.of(quota("30", "10G", 50)).capped(Quota.of(quota("25", "40G", 0)))
    assert capped.spec() == quota("25", "10G", 50)


@pytest.mark.parametrize(
    ("field", "value", "hint"),
    [
        ("memory", "20gi", "Did you mean `20Gi`"),
        ("memory", "8 GB", "Did you mean `8G`"),
        ("memory", "512m", "Did you mean `512Mi`"),
        ("memory", 4, "Did you mean `4Gi`"),
        ("cpu", "1,5", "Did you mean `1.5`"),
        ("cpu", "-5", "between 0 and"),
        ("cpu", "1e99", "between 0 and"),
        ("cpu", "1u", "smallest step"),
        *(("cpu", text, "not a quantity") for text in ("NaN", "1_000", "1e999999999", "٣", "9" * 5000, True, [1])),
        *(("instances", value, "whole number") for value in (0, 1.5, "2", True, 2**31)),
        ("cpu", None, "`cpu` is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_quota_names_its_field_and_the_fix(field, value, hint):
    with pytest.raises(Refused, match=hint) as caught:
        clean_quota(quota() | {field: value}, min_instances=1)
    assert caught.value.field == f"quota.{field}"


@settings(derandomize=True)
@given(
    st.integers(0, 10**9), st.sampled_from([1, 1000, 1024, 10**6, 2**20, 10**9, 2**30]), st.sampled_from([1, 10, 1000])
)
def test_spelling_loses_nothing(number, unit, divisor):
    value = Fraction(number * unit, divisor)
    assert quantity.parse(quantity.spell_memory(value)) == value
    assert quantity.parse(quantity.spell_cpu(value)) == value


def test_a_private_key_pasted_as_a_quantity_is_not_quoted_back():
    with pytest.raises(Refused, match=r"`\[a private key\]` is not a quantity"):
        clean_quota(quota(cpu="MC4CAQAwBQYDK2VwBCIEI" + "Ab" * 22), min_instances=1)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"gpu": 1}, 'GPUs go in `otherResources`, as in `{"nvidia.com/gpu": "1"}`'),
        ({"storage": "5Gi"}, "Storage is called `disk`"),
        ({"disk": "50"}, "Did you mean `50Gi`?"),
        ({"disk": "50 GB"}, "Did you mean `50G`?"),
        ({"disk": "-1Gi"}, "must be between 0"),
        ({"otherResources": [GPU]}, "resources with their amounts"),
        ({"otherResources": {"gpu": 1}}, "`gpu` is not a resource"),
        ({"otherResources": {"nvidia..com/gpu": 1}}, "is not a resource"),
        ({"otherResources": {1: 1}}, "is not a resource"),
        ({"otherResources": {GPU: "0.5"}}, "whole numbers"),
        ({"otherResources": {GPU: True}}, "is not a quantity"),
        ({"otherResources": {GPU: -1}}, "must be between 0"),
        ({"otherResources": {GPU: 1, f"requests.{GPU}": 1}}, "are the same resource"),
    ],
)
def test_a_bad_optional_part_is_refused_by_its_cause(given, words):
    with pytest.raises(Refused) as refusal:
        clean_quota(quota() | given, min_instances=1)
    assert words in refusal.value.message


def test_each_resource_gets_the_key_that_is_enforced():
    one = {"disk": "1Gi", "otherResources": {GPU: 1, "hugepages-2Mi": "4Mi", "count/jobs.batch": 3}}
    other = {"otherResources": {f"requests.{GPU}": "2", "requests.storage": "1Gi"}}
    assert extra_limits([one, None, other]) == {
        f"requests.{GPU}": "3",
        "requests.hugepages-2Mi": "4Mi",
        "count/jobs.batch": "3",
        "requests.storage": "2Gi",
    }


RESOURCES = st.dictionaries(st.sampled_from([GPU, "amd.com/gpu", "hugepages-2Mi", "pods"]), st.integers(0, 10**6))
SPECS = st.builds(
    lambda disk, other: quota() | {"disk": f"{disk}Mi", "otherResources": other}, st.integers(0, 10**6), RESOURCES
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SPECS, SPECS)
def test_the_optional_parts_survive_spelling_forms_caps_and_replacing(first, second):
    one, other = Quota.of(first), Quota.of(second)
    assert Quota.of(clean_quota((one + other).spec(), min_instances=1)) == other + one
    assert not one.capped(other).exceeds(one)
    assert one.replacing(other).other == {**other.other, **one.other}
    cleaned = clean_quota(first, min_instances=1)
    shown = {name: value for name, value in quota_initial(cleaned).items() if name != "other_resources"}
    assert clean_quota(typed_quota(shown, cleaned), min_instances=1) == cleaned
