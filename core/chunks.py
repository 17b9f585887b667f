"""Going through thousands of rows in little memory."""

import gc
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from django.db.models import Model, QuerySet

SIZE = 250
T = TypeVar("T")
M = TypeVar("M", bound=Model)


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """A few hundred at a time, freeing the earlier ones.

    A row and its prefetched relations refer to each other, so only the garbage collector can free them, and left to
    itself it lets 25 MB pile up for every thousand tenants.
    """
    rest = iter(items)
    while chunk := list(islice(rest, SIZE)):
        yield chunk
        if len(chunk) == SIZE:
            gc.collect()


def one_by_one(rows: QuerySet[M]) -> Iterator[M]:
    return chain.from_iterable(chunks(rows.iterator(SIZE)))
