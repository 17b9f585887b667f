"""Which language someone reads. Workers and commands have none: they write English, and so is all that is stored."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.utils import translation
from django.utils.translation.trans_real import parse_accept_lang_header

ENGLISH = "en"


def default() -> str:
    """For a reader of whom nothing is known."""
    return settings.LANGUAGES[0][0]


def offered(*wishes: str) -> str:
    """The first that this site has, so `de` for `de-CH` or `de_CH`. Empty if it has none of them."""
    for wish in filter(None, wishes):
        with suppress(LookupError):
            return translation.get_supported_language_variant(wish.lower().replace("_", "-"))
    return ""


def accepted(header: str) -> str:
    """`offered` for an Accept-Language header."""
    return offered(*(code for code, weight in parse_accept_lang_header(header) if weight))


@contextmanager
def english() -> Iterator[None]:
    """For text that is stored for other readers. `core.stored_texts` translates it when it is shown."""
    with translation.override(ENGLISH):
        yield
