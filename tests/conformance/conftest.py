"""These compare us with the makers' own CRDs, which we do not ship. They run when REFERENCE_CRDS names their folder."""

import os

collect_ignore_glob = [] if os.environ.get("REFERENCE_CRDS") else ["test_*.py"]
