"""A course on its own, without its members."""

import core  # noqa: F401 - it keeps the names of earlier releases importable
