"""Finding a row, searching rows for a word, and going through thousands of them in little memory."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from core.errors import NotFound
from core.word_search import HoldsWord

CHUNK_SIZE = 250
T = TypeVar("T")
M = TypeVar("M", bound=Model)


def first_or_404(rows: QuerySet[M], message: str) -> M:
    if row := rows.first():
        return row
    raise NotFound(message)


def containing(word: str, columns: Iterable[str]) -> Q:
    """Any of the columns holds the word, whatever its case and accents."""
    return Q(HoldsWord(word, columns))


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """A few hundred at a time, freeing the earlier ones.

    A row and its prefetched relations refer to each other, so only the garbage collector can free them, and left to
    itself it lets 25 MB pile up for every thousand tenants.
    """
    rest = iter(items)
    while chunk := list(islice(rest, CHUNK_SIZE)):
        yield chunk
        if len(chunk) == CHUNK_SIZE:
            gc.collect()


@contextmanager
def frozen_heap() -> Iterator[None]:
    """Hide what exists by now from the garbage collector, or each of `chunks` would cost a walk through all of it."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def one_by_one(rows: QuerySet[M]) -> Iterator[M]:
    return chain.from_iterable(chunks(rows.iterator(CHUNK_SIZE)))
