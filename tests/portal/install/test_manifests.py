"""A namespace that has several uses gets what each of them needs."""

import json
from itertools import product

import pytest

from deploy.generate import key_of
from portal.install import manifests

PLACES = ["default", "one", "two"]
APART = {"PORTAL_NAMESPACE": "own", "PORTAL_TOKEN_NAMESPACE": "tokens", "PORTAL_DRIVE_NAMESPACE": "drives"}


def printed(settings, places):
    settings.PORTAL_DRIVE_CLASS = "nfs"
    for name, place in places.items():
        setattr(settings, name, place)
    return manifests.everything()


def granted(items):
    roles = (item for item in items if item["kind"] == "Role")
    return {(role["metadata"]["namespace"], json.dumps(rule)) for role in roles for rule in role["rules"]}


@pytest.mark.parametrize("places", list(product(PLACES, PLACES[:2], PLACES)))
def test_no_rule_or_label_is_lost_and_nothing_is_printed_twice(settings, places):
    chosen = dict(zip(APART, places, strict=True))
    moved = {APART[name]: place for name, place in chosen.items()}
    wanted = {(moved.get(place, place), rule) for place, rule in granted(printed(settings, APART))}

    items = printed(settings, chosen)
    by_key = {key_of(item): item for item in items}
    assert granted(items) == wanted and len(by_key) == len(items)
    labels = by_key[f"Namespace//{moved['tokens']}"]["metadata"]["labels"]
    assert labels == {"pod-security.kubernetes.io/enforce": "restricted"}
