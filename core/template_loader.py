"""Django's cached loader, with short cuts for the two commonest steps of drawing a page. The HTML is the same."""

from html import escape
from typing import Any

from django.template import Context, Template
from django.template.base import Node, VariableNode, render_value_in_context
from django.template.loaders import cached
from django.templatetags.i18n import TranslateNode
from django.utils.safestring import SafeString
from django.utils.translation import get_language


class TextVariableNode(VariableNode):
    """Text needs no time zone and no number format, and Django takes longer to find that out than to escape it."""

    def render(self, context: Context) -> str:
        value = self.filter_expression.resolve(context)
        if type(value) is str and context.autoescape:
            return escape(value)
        return value if type(value) is SafeString else render_value_in_context(value, context)


class LiteralTranslateNode(TranslateNode):
    """`{% translate "…" %}` with nothing else in it is the same each time, for one language."""

    def render(self, context: Context) -> str:
        known, key = vars(self).setdefault("known", {}), (get_language(), context.autoescape)
        if key not in known:
            known[key] = super().render(context)
        return known[key]


def _tune(node: Any) -> None:
    if type(node) is VariableNode:
        node.__class__ = TextVariableNode
    elif type(node) is TranslateNode and not (node.asvar or node.message_context):
        expression: Any = node.filter_expression
        if expression.var.literal is not None and not expression.filters:
            node.__class__ = LiteralTranslateNode


class Loader(cached.Loader):
    def get_template(self, template_name: str, skip: Any = None) -> Template:
        template = super().get_template(template_name, skip)
        if not hasattr(template, "tuned"):
            for node in template.nodelist.get_nodes_by_type(Node):
                _tune(node)
            template.tuned = True  # type: ignore[attr-defined]
        return template
