from collections.abc import Mapping
from typing import Any

from django import template

from core.quota import Quota
from tenants.templatetags.terms import quota_words
from tenants.views import usage_bars

register = template.Library()


@register.filter
def team_quota(spec: Mapping[str, Any]) -> str:
    """`quota_words`, without the instances that most teams have none of."""
    quota = Quota.of(spec)
    words = usage_bars.in_words(quota)
    return (
        quota_words(quota)
        if quota.instances
        else ", ".join([words["cpu"], words["memory"], *usage_bars.phrases(quota)])
    )
