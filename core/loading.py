from collections.abc import Collection
from typing import Any, Self

from django.db.models.base import ModelState


class QuickLoading:
    """For a model that is read by the hundred: a row is restored as `pickle` does it, in a fifth of the time.

    So `__init__` does not run, and neither `pre_init` nor `post_init` is sent for a row that comes from the database.
    """

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any], **_: Any) -> Self:
        row, state = object.__new__(cls), ModelState()
        state.adding, state.db = False, db
        row.__dict__.update(zip(field_names, values, strict=True), _state=state)
        return row
