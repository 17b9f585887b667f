"""`THOROUGH=1 make test` adds what does not fit into CI's twenty minutes. Run it before a release."""

import os

THOROUGH = bool(os.environ.get("THOROUGH"))
