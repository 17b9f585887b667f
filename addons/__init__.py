"""Optional apps. Each is installed only where PORTAL_ADDONS names it, and meets the rest through `addons.hooks`."""

import core  # noqa: F401 - it keeps the names of earlier releases importable
