"""Lists: filters, search, ordering and pages.

A page starts after the last row of the one before, not at an offset, so a script that deletes as it goes skips nothing.
"""

from collections.abc import Callable, Mapping
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar

from django.core import signing
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers

from core import word_search
from core.api.fields import Choice, Shape, Text, Whole
from core.errors import Refused

DEFAULT_LIMIT, MAX_LIMIT = 100, 1000

# A lookup that gets the parameter's value, or a condition that a flag asks for or rules out, or a function.
Filter = str | Q | Callable[[Any], Q]


class ListQuery(Shape):
    """The parameters of a list. A subclass adds a field for each of its `filters`."""

    filters: ClassVar[Mapping[str, Filter]] = {}
    searched: ClassVar[tuple[str, ...]] = ()
    orderings: ClassVar[Mapping[str, str]] = {}  # the column for each name
    default_ordering: ClassVar[str] = "pk"  # a column, with `-` for descending

    limit = Whole(min_value=1, max_value=MAX_LIMIT, default=DEFAULT_LIMIT, help_text="Rows on a page.")
    cursor = Text(required=False, help_text="Where the page starts. Follow `next` and leave this alone.")

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        if self.searched:
            about = "Words that must all occur, in any order. Case and accents do not count."
            fields["search"] = Text(required=False, max_length=word_search.MAX_LENGTH, help_text=about)
        if self.orderings:
            choices = [sign + name for name in self.orderings for sign in ("", "-")]
            fields["ordering"] = Choice(choices, required=False, help_text="With `-` for descending.")
        return fields

    @classmethod
    def narrow(cls, rows: QuerySet[Any], query: Mapping[str, Any]) -> QuerySet[Any]:
        for name in cls.filters.keys() & query.keys():
            rule, value = cls.filters[name], query[name]
            if isinstance(rule, Q):
                matching = Q(pk__in=rows.model._default_manager.filter(rule).values("pk"))
                rows = rows.filter(matching if value else ~matching)
            else:
                rows = rows.filter(Q((rule, value)) if isinstance(rule, str) else rule(value))
        return word_search.matching(rows, query.get("search"), cls.searched)

    @classmethod
    def page(cls, rows: QuerySet[Any], query: Mapping[str, Any]) -> tuple[list[Any], str | None]:
        """The rows of one page, and the cursor of the next."""
        ordering = query.get("ordering", cls.default_ordering)
        descending, name = ordering.startswith("-"), ordering.removeprefix("-")
        column = cls.orderings.get(name, name)
        signer = signing.Signer(salt=f"{cls.__name__} {ordering}")
        if cursor := query.get("cursor"):
            try:
                rows = rows.filter(_after(column, descending, *signer.unsign_object(cursor)))
            except signing.BadSignature:
                raise Refused("cursor", _("This is no cursor of this list. Start again from its first page.")) from None
        order = (F(column).desc(nulls_last=True), "-pk") if descending else (F(column).asc(nulls_first=True), "pk")
        if column in (field.name for field in rows.model._meta.concrete_fields if not field.null):
            order = (F(column).desc(), "-pk") if descending else (F(column).asc(), "pk")  # so that an index can serve
        found = list(rows.order_by(*(order[1:] if column == "pk" else order))[: query["limit"] + 1])
        if len(found) <= query["limit"]:
            return found, None
        value = attrgetter(column.replace("__", "."))(found[-2])
        return found[:-1], signer.sign_object([None if value is None else str(value), found[-2].pk])


def _after(column: str, descending: bool, value: str | None, pk: int) -> Q:
    """An empty value counts as the lowest."""
    beyond, empty = "lt" if descending else "gt", Q((f"{column}__isnull", True))
    later = Q((f"pk__{beyond}", pk))
    if column == "pk":
        return later
    if value is None:
        return empty & later if descending else (empty & later) | ~empty
    rest = Q((f"{column}__{beyond}", value)) | (Q((column, value)) & later)
    return rest | empty if descending else rest


@cache
def page_of(item: type[serializers.Serializer]) -> type[serializers.Serializer]:
    """A list's answer, for the schema."""
    fields = {
        "results": item(many=True),
        "next": serializers.URLField(allow_null=True, help_text="The next page; null on the last."),
        "count": serializers.IntegerField(help_text="The rows on all pages."),
    }
    return type(f"{item.__name__.removesuffix('Serializer')}Page", (serializers.Serializer,), fields)
