import pytest
from django import forms

from core.errors import Forbidden, Refused
from core.templatetags.ui import backticks
from core.views import refusals_on


class Course(forms.Form):
    pretty_name = forms.CharField(required=False)
    cpu = forms.CharField(required=False)


@pytest.mark.parametrize(
    ("refusal", "field"),
    [
        (Refused("prettyName", "No."), "pretty_name"),
        (Refused("quota.cpu", "No."), "cpu"),
        (Refused("other", "No."), "__all__"),
        (Forbidden("No."), "__all__"),
    ],
)
def test_a_refusal_lands_beside_the_field_it_names(refusal, field):
    form = Course({})
    with refusals_on(form):
        raise refusal
    assert form.errors == {field: ["No."]}


def test_backticks_become_code_and_all_else_stays_text():
    assert backticks("<b> `<i>` `") == "&lt;b&gt; <code>&lt;i&gt;</code> `"
