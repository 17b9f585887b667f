"""`make dump`: writes this version's database, with demo data in every table, for later versions to migrate."""

import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django
from django.core.management import call_command

from portal import __version__
from portal.local.control_plane import ControlPlane
from portal.local.state import StackFolder
from tests.upgrades.database import DUMPS, Database

HEADING = f"""\
-- Demo data of tenant-portal {__version__}, written by `make dump`. Every person, course and secret in it is invented.
"""


def main():
    with ExitStack() as stack:
        state = StackFolder(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        database, cluster = Database(state), ControlPlane(state)
        stack.callback(database.stop)
        stack.callback(cluster.stop)
        for name in [name for name in os.environ if name.startswith("PORTAL_")]:
            del os.environ[name]
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "portal.settings.local",
            "PORTAL_DATABASE_URL": database.url,
            "PORTAL_KUBECONFIG": str(cluster.portal_kubeconfig),
        }
        django.setup()
        from portal.install import manifests
        from tests.upgrades import demo_rows

        database.process.start()
        call_command("migrate", verbosity=0)
        cluster.start(manifests.everything())
        demo_rows.fill()
        if empty := sorted(table for table, rows in database.rows().items() if not rows):
            sys.exit(f"These tables are empty: {', '.join(empty)}. Fill them in tests/upgrades/demo_rows.py.")
        file = DUMPS / f"{__version__}.sql"
        file.write_text(HEADING + database.dump(), encoding="utf-8")
        print(f"Wrote {file}")


if __name__ == "__main__":
    main()
