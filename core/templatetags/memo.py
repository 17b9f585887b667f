"""`{% memoized a b.c %}…{% endmemoized %}` draws its content once for each set of values, in each process.

The content sees the named values and nothing else. So what is kept is never out of date, and never someone else's.
Name plain data, not rows, and use no tag inside that reads the database or the clock.
"""

import pickle
from types import SimpleNamespace
from typing import Any

from django import template
from django.core.signals import setting_changed
from django.template.base import NodeList, Parser, Token
from django.urls import get_script_prefix
from django.utils import timezone, translation

register = template.Library()

MAX_KEPT = 1000  # of a few kB each

_kept: dict[tuple[Any, ...], str] = {}
setting_changed.connect(lambda **_: _kept.clear(), weak=False)


class MemoizedNode(template.Node):
    def __init__(self, parser: Parser, names: list[str], nodelist: NodeList) -> None:
        self.paths = [name.split(".") for name in names]
        self.variables, self.nodelist = [parser.compile_filter(name) for name in names], nodelist

    def render(self, context: template.Context) -> str:
        values = [variable.resolve(context, ignore_failures=True) for variable in self.variables]
        surroundings = (translation.get_language(), timezone.get_current_timezone(), get_script_prefix())
        key = (self, context.autoescape, *surroundings, pickle.dumps(values))  # which tells safe text from equal text
        if (html := _kept.get(key)) is None:
            if len(_kept) >= MAX_KEPT:
                _kept.clear()
            inner = context.new(visible := self._nested(values))
            vars(inner)["request"] = SimpleNamespace(**visible.get("request", {}))  # where tags look for it
            html = _kept[key] = self.nodelist.render(inner)
        return html

    def _nested(self, values: list[Any]) -> dict[str, Any]:
        visible: dict[str, Any] = {}
        for (*parents, name), value in zip(self.paths, values, strict=True):
            level = visible
            for parent in parents:
                level = level.setdefault(parent, {})
            level[name] = value
        return visible


@register.tag
def memoized(parser: Parser, token: Token) -> MemoizedNode:
    nodelist = parser.parse(("endmemoized",))
    parser.delete_first_token()
    return MemoizedNode(parser, token.split_contents()[1:], nodelist)
