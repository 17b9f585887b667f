import pytest

from core import quantity
from tenants.views.usage_bars import amount


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("cpu", "1", "1 core"),
        ("limits.cpu", "100", "100 cores"),
        ("cpu", "1m", "0.001 cores"),
        ("memory", "0", "0 GB"),
        ("memory", "25G", "25 GB"),
        ("memory", "1536Mi", "1.5 GiB"),
        ("memory", "250M", "250 MB"),
        ("requests.storage", "2Ti", "2 TiB"),
        ("pods", "50", "50"),
    ],
)
def test_an_amount_keeps_the_kind_of_unit_it_was_written_in(key, value, words):
    assert amount(key, quantity.parse(value)) == words
