import gc
import weakref

import pytest

from core.querysets import CHUNK_SIZE, chunks, frozen_heap


class Row:
    def __init__(self):
        self.relation = [self]


@pytest.mark.parametrize("count", [0, 1, CHUNK_SIZE, CHUNK_SIZE + 1, 3 * CHUNK_SIZE - 1])
def test_every_item_comes_once_and_in_order(count):
    found = list(chunks(range(count)))
    assert [item for chunk in found for item in chunk] == list(range(count))
    assert all(0 < len(chunk) <= CHUNK_SIZE for chunk in found)


def test_rows_that_refer_to_themselves_do_not_pile_up():
    alive, counts = weakref.WeakSet(), []
    gc.disable()
    try:
        for chunk in chunks(Row() for _ in range(4 * CHUNK_SIZE)):
            alive.update(chunk)
            counts.append(len(alive))
    finally:
        gc.enable()
    assert max(counts) == 2 * CHUNK_SIZE


def test_a_frozen_heap_is_not_walked_while_new_rows_are_still_freed():
    cached = Row()
    with frozen_heap():
        new = weakref.ref(Row())
        gc.collect()
        assert new() is None
        assert not any(one is cached for one in gc.get_objects())
    assert any(one is cached for one in gc.get_objects())
