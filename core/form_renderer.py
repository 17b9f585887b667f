from typing import Any

from django.forms.renderers import DjangoTemplates
from django.forms.utils import ErrorList
from django.template import loader


class FormRenderer(DjangoTemplates):
    """Django's own, except that an error shows its `literal values` as code. The Django admin has no other hook."""

    def get_template(self, template_name: str) -> Any:
        if template_name in (ErrorList.template_name, ErrorList.template_name_ul):
            return loader.get_template("parts/errors.html")
        return super().get_template(template_name)
