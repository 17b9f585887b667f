import argparse
import math
import os
import subprocess
import sys
from importlib import import_module

PARTS = (
    "provisioning",
    "crs",
    "keycloak",
    "directory",
    "imports",
    "pages",
    "sign_ins",
    "claims",
    "assignments",
    "lms",
    "usage",
)
MODULES = {"usage": "usage_reports"}  # where that is not the part's name
ON_REQUEST = ("scale", "gateway", "apps", "streams")


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description="Measure the portal against its targets.")
    parser.add_argument(
        "parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)} (the default), or {', '.join(ON_REQUEST)}"
    )
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is taken from")
    parser.add_argument("--class-size", type=int, default=400, help="the size of the class that is imported")
    parser.add_argument("--large", type=int, default=4000, help="the size of the large import; 0 leaves it out")
    parser.add_argument("--crs", type=int, default=300, help="how many Tenant CRs the part `crs` posts at once")
    parser.add_argument("--teams", type=int, default=300, help="how many students the part `assignments` has")
    parser.add_argument("--crownlabs", action="store_true", help="run the part `crs` with PORTAL_CROWNLABS")
    parser.add_argument("--sign-ins", type=int, default=400, help="how many students the part `sign_ins` has")
    parser.add_argument("--against", default="ba03e97", help="the git revision beside `pages` and `sign_ins`")
    parser.add_argument("--tenants", type=int, default=20_000, help="how many tenants the part `scale` makes")
    parser.add_argument("--minutes", type=float, default=math.inf, help="after so many, `scale` starts no more slices")
    parser.add_argument("--self-access", action="store_true", help="run the part `scale` with PORTAL_SELF_ACCESS")
    options = parser.parse_args()
    if options.tenants < 1 or not options.minutes > 0:
        parser.error("--tenants and --minutes must be above 0")
    if options.sign_ins < 1:
        parser.error("--sign-ins must be at least 1")
    if {"pages", "sign_ins"} & {*(options.parts or PARTS)}:
        known = ["git", "rev-parse", "--quiet", "--verify", "--end-of-options", f"{options.against}^{{commit}}"]
        if subprocess.run(known, capture_output=True).returncode:
            parser.error(f"git knows no revision {options.against} here; fetch it, or name another with --against")
    if options.teams < 1:
        parser.error("--teams must be at least 1")
    if options.crs < 1:
        parser.error("--crs must be at least 1")
    if options.crownlabs and options.parts != ["crs"]:
        parser.error("--crownlabs goes with the part `crs` alone")
    if not 1 <= options.class_size <= 1000:
        parser.error("--class-size must be from 1 to 1000")
    if unknown := set(options.parts) - {*PARTS, *ON_REQUEST}:
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    if sys.platform != "linux":
        parser.error("processor time and memory are read from /proc, so this needs Linux")

    for name in [name for name in os.environ if name.startswith("PORTAL_")]:
        del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings.local"
    os.environ["PORTAL_LOG_LEVEL"] = "WARNING"
    os.environ["PORTAL_CROWNLABS"] = str(options.crownlabs)
    import django

    django.setup()
    from benchmarks.report import Report

    report = Report(
        options.runs,
        options.large,
        crs=options.crs,
        teams=options.teams,
        sign_ins=options.sign_ins,
        against=options.against,
        class_size=options.class_size,
    )
    report.tenants, report.minutes, report.self_access = options.tenants, options.minutes, options.self_access
    try:
        for part in options.parts or PARTS:
            import_module(f"benchmarks.{MODULES.get(part, part)}").measure(report)
    finally:
        print(report)


main()
