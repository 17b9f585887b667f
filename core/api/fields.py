"""Serializer parts that check the shape of input and never guess. What a value may be is for the services to say."""

import copy
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Model
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.fields import SkipField

from core import quota
from core.errors import Refused
from core.text import clean_choice, clean_time, hint_at, printable, timestamp

TEXTUAL = "textual"  # in a serializer's context: the input is a query or a form, where every value is text


class Shape(serializers.Serializer):
    """Ignores read-only fields, so that what was read can be sent back, and refuses unknown ones by name."""

    sometimes: tuple[str, ...] = ()  # fields that an answer may lack

    @cached_property
    def _readable_fields(self) -> list[serializers.Field]:
        """Once for a list, where the framework would sift the fields for each row."""
        return [field for field in self.fields.values() if not field.write_only]

    def get_fields(self) -> dict[str, serializers.Field]:
        """The framework builds each field anew from its arguments. One that holds no other can just be copied."""
        return {
            name: copy.copy(field) if type(field) in _SIMPLE else copy.deepcopy(field)
            for name, field in self._declared_fields.items()
        }

    @cached_property
    def _readers(self) -> list[tuple[str, serializers.Field, str | None, type | None, Callable[[Any], Any]]]:
        """Each field with its name, the attribute if it simply reads one, and a type that it leaves as it is."""
        readers: list[Any] = []
        for field in self._readable_fields:
            simple = type(field).get_attribute is serializers.Field.get_attribute and len(field.source_attrs) == 1
            source = field.source_attrs[0] if simple else None
            readers.append((str(field.field_name), field, source, _SIMPLE.get(type(field)), field.to_representation))
        return readers

    def to_representation(self, instance: Any) -> Any:
        """The framework's answer. Its own way to a value is taken only where the row does not simply hold that."""
        held: dict[Any, Any] = (
            instance if type(instance) is dict else vars(instance) if isinstance(instance, Model) else {}
        )
        shown = {}
        for name, field, source, unchanged, represent in self._readers:
            if source not in held or callable(value := held[source]):
                try:
                    value = field.get_attribute(instance)
                except SkipField:
                    continue
            shown[name] = value if value is None or type(value) is unchanged else represent(value)
        return shown

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise ValidationError({"non_field_errors": [_("This must be a JSON object.")]})
        if unknown := [name for name in data if name not in self.fields]:
            raise ValidationError({printable(name, 60): [self._unknown(name[:60])] for name in unknown[:20]})
        return super().to_internal_value(data)

    def _unknown(self, name: str) -> str:
        known = [name for name, field in self.fields.items() if not field.read_only]
        problem = _("There is no such parameter.") if self.context.get(TEXTUAL) else _("There is no such field.")
        return f"{problem} {hint_at(name, known)}"


class Text(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_blank": True, "trim_whitespace": False, **options})

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise ValidationError(_("This must be text."))
        return data


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if self.context.get(TEXTUAL):
            data = {"true": True, "1": True, "false": False, "0": False}.get(str(data).lower())
        if not isinstance(data, bool):
            raise ValidationError(_("This must be true or false."))
        return data


class Whole(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if not self.context.get(TEXTUAL) and type(data) not in (int, float):
            raise ValidationError(_("This must be a whole number."))
        return super().to_internal_value(data)


class Choice(serializers.ChoiceField):
    def __init__(self, choices: Iterable[str], **options: Any) -> None:
        super().__init__(list(choices), **options)

    def to_internal_value(self, data: Any) -> str:
        try:
            return clean_choice("", data, list(self.choices))
        except Refused as refusal:
            raise ValidationError(refusal.message) from None


class Time(serializers.DateTimeField):
    """In UTC and to the second, as Kubernetes writes it."""

    def to_internal_value(self, value: Any) -> Any:
        try:
            return clean_time("", value if value and isinstance(value, str) else "?")
        except Refused as refusal:
            raise ValidationError(refusal.message) from None

    def to_representation(self, value: datetime) -> Any:
        return timestamp(value)


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "number"}]})
class Quantity(serializers.Field):
    def to_internal_value(self, data: Any) -> str:
        if type(data) not in (str, int, float):
            raise ValidationError(_("This must be a quantity, such as `2`, `500m` or `4Gi`."))
        return str(int(data) if isinstance(data, float) and data.is_integer() else data)

    def to_representation(self, value: str | int) -> str | int:
        return value


_SIMPLE: dict[type, type | None] = {Text: str, Flag: bool, Whole: int, Quantity: str, Time: None}


class QuotaSerializer(Shape):
    sometimes = quota.OPTIONAL_PARTS

    cpu = Quantity(help_text="Cores, such as `2` or `500m`.")
    memory = Quantity(help_text="Such as `4Gi`.")
    instances = Whole(min_value=0)
    disk = Quantity(required=False, allow_null=True, help_text="Storage, such as `50Gi`. Null removes it.")
    otherResources = serializers.DictField(
        child=Quantity(allow_null=True),
        required=False,
        allow_null=True,
        help_text='Such as `{"nvidia.com/gpu": "1"}`. It is replaced whole, so `{}` removes them all.',
    )

    def to_representation(self, instance: Any) -> Any:
        return {part: value for part, value in super().to_representation(instance).items() if value is not None}

    def _unknown(self, name: str) -> str:
        hint = quota.hint_at_part(name)
        return _("There is no such field.") + f" {hint}" if hint else super()._unknown(name)
