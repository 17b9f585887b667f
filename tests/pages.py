"""Reading a page that Django's test client fetched."""

import html
import re

from django.utils.html import strip_tags


def text_of(response):
    """What a reader sees, on one line."""
    markup = re.sub(r"</(td|th|dt|dd|li|p|div|h\d|strong)>", " ", response.content.decode())
    return " ".join(html.unescape(strip_tags(markup)).split())
