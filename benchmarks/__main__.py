import argparse
import os
import sys
from importlib import import_module

PARTS = ("provisioning", "keycloak", "directory", "imports", "pages", "sign_ins", "claims")


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description="Measure the portal against its targets.")
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is taken from")
    parser.add_argument("--large", type=int, default=4000, help="the size of the large import; 0 leaves it out")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    if sys.platform != "linux":
        parser.error("processor time and memory are read from /proc, so this needs Linux")

    for name in [name for name in os.environ if name.startswith("PORTAL_")]:
        del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings.local"
    os.environ["PORTAL_LOG_LEVEL"] = "WARNING"
    import django

    django.setup()
    from benchmarks.report import Report

    report = Report(options.runs, options.large)
    try:
        for part in options.parts or PARTS:
            import_module(f"benchmarks.{part}").measure(report)
    finally:
        print(report)


main()
