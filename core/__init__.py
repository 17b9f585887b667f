"""Building blocks that know no tenant and no course."""

from core import compat

compat.install()
