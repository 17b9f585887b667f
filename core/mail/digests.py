"""One mail to a person about many things.

A periodic task lists all that is true now. An item that is new waits a while for company; then its reader gets one
mail with all their items. So the task may run any number of times, and what is settled in time is never mailed.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from core.mail import outbox
from core.mail.models import Notice, hashed
from core.transactions import writing


@dataclass(frozen=True)
class DigestItem:
    to: str
    key: str  # under a new key, the same thing is news again
    context: Mapping[str, Any]
    urgent: bool = False  # it cannot wait for company


def gathering_time() -> timedelta:
    return timedelta(seconds=settings.PORTAL_DIGEST_SECONDS)


def post(template: str, items: Iterable[DigestItem]) -> int:
    """Queue the digests that are ripe, and say how many. The template gets `items`, the contexts in the given order."""
    by_key = {_key(template, item): item for item in items if item.to}
    known = _notices(by_key)
    if len(known) == len(by_key) and not any(_is_ripe(known[key], item) for key, item in by_key.items()):
        return 0  # the usual case, which so takes no write lock
    with writing():
        Notice.objects.bulk_create([Notice(key=key) for key in by_key.keys() - known.keys()], ignore_conflicts=True)
        known = _notices(by_key)
        by_reader = defaultdict(list)
        for key, item in by_key.items():
            by_reader[item.to.lower()].append(key)
        letters, told = [], []
        for reader, keys in by_reader.items():
            if any(_is_ripe(known[key], by_key[key]) for key in keys):
                news = sorted(key for key in keys if not known[key].told)
                context = {"items": [by_key[key].context for key in keys]}
                occasion = " ".join(f"{key} {known[key].pk}" for key in news)  # a retracted item keeps its key
                letters.append(outbox.Letter(occasion, reader, template, context))
                told += [Notice(key=key, told=True) for key in news]
        Notice.objects.bulk_create(told, update_conflicts=True, unique_fields=["key"], update_fields=["told"])
        return outbox.post_many(letters)


def retract(template: str, items: Iterable[DigestItem]) -> list[DigestItem]:
    """Forget items that are no longer true, so that they are news if they come back. Returns those that went out."""
    by_key = {_key(template, item): item for item in items}
    notices = _notices(by_key)
    Notice.objects.filter(pk__in=[notice.pk for notice in notices.values()]).delete()
    return [by_key[key] for key, notice in notices.items() if notice.told]


def _key(template: str, item: DigestItem) -> str:
    return hashed(f"{template} {item.to.lower()} {item.key}")


def _notices(keys: Iterable[str]) -> dict[str, Notice]:
    return Notice.objects.in_bulk(list(keys), field_name="key")


def _is_ripe(notice: Notice, item: DigestItem) -> bool:
    return not notice.told and (item.urgent or notice.created_at <= timezone.now() - gathering_time())
