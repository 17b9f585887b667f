import pytest

from addons.classifiers import versions
from core.errors import Refused


@pytest.mark.parametrize(
    ("cluster", "version", "holding"),
    [
        ("v1.32.0", "v1.32.0", "Equal GreaterThanOrEqualTo LessThanOrEqualTo"),
        ("v1.32.0", "v1.31.0", "NotEqual GreaterThan GreaterThanOrEqualTo"),
        ("v1.32.0", "1.32.1", "NotEqual LessThan LessThanOrEqualTo"),
        ("v1.32.0", "1.4.0", "NotEqual GreaterThan GreaterThanOrEqualTo"),
        ("v1.29.4-gke.1000", "1.29.4", "Equal GreaterThanOrEqualTo LessThanOrEqualTo"),
        ("v1.29.4+k3s1", "1.29.4+other", "Equal GreaterThanOrEqualTo LessThanOrEqualTo"),
        ("v1.29.4-gke.1000", "1.29.4-gke.1000", "NotEqual GreaterThan GreaterThanOrEqualTo"),
        ("v1.29.3", "1.29.4-rc.1", "NotEqual LessThan LessThanOrEqualTo"),
        ("v1.29.4", "1.29", "Equal GreaterThanOrEqualTo LessThanOrEqualTo"),
        ("v1.29.0", "v1.29.x", "Equal GreaterThanOrEqualTo LessThanOrEqualTo"),
        ("v1.30.0", "1.29.*", "NotEqual GreaterThan GreaterThanOrEqualTo"),
        ("v1.28.99", "1.29", "NotEqual LessThan LessThanOrEqualTo"),
        ("v1.29.4", "1.x", "Equal GreaterThanOrEqualTo LessThanOrEqualTo"),
    ],
)
def test_exactly_these_comparisons_hold(cluster, version, holding):
    release = versions.release_of(cluster)
    assert {one for one in versions.COMPARISONS if versions.satisfies(release, one, version)} == set(holding.split())


def test_junk_is_no_version():
    for junk in ("", "latest", "x", ">=1.30", "1.x.3", "1.30.x.x", "1.2.3.4", "1.30-gke", "1,30", "١.٣٠"):
        with pytest.raises(Refused, match="is not a version"):
            versions.parse("version", junk)
