"""The parts of a list in the Django admin that Django makes at needless cost."""

from typing import Any

from django import forms
from django.contrib.admin.helpers import ActionForm
from django.contrib.admin.views.main import ChangeList
from django.forms.utils import flatatt
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


class CountedOnce(ChangeList):
    """Shows the full count, for an admin that has switched it off, and asks for it only if the list is narrowed."""

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        whole = self.queryset.query.where == self.root_queryset.query.where
        self.full_result_count = self.result_count if whole else self.root_queryset.count()
        self.show_full_result_count, self.show_admin_actions = True, bool(self.full_result_count)


class ActionSelect(forms.Select):
    """Django renders two templates for each option. No action is ever chosen beforehand."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = format_html_join("", '<option value="{}">{}</option>', self.choices)
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(attrs or {}), options)


class PlainActionForm(ActionForm):
    action = forms.ChoiceField(label=ActionForm.base_fields["action"].label, widget=ActionSelect)
