"""The proxy's two questions."""

from django import forms

from addons.apps.gateway import addresses


def _matching(pattern: str) -> forms.RegexField:
    return forms.RegexField(rf"(?a)\A{pattern}\Z")


class RedeemForm(forms.Form):
    label = _matching(addresses.LABEL)
    code = _matching(addresses.SECRET)
    state = _matching(addresses.SECRET)


class AccessQuestionForm(forms.Form):
    label = _matching(addresses.LABEL)
    cookie = _matching(addresses.SECRET)
    locate = forms.BooleanField(required=False)
    idle_seconds = forms.IntegerField(required=False, min_value=0, max_value=10**8)
