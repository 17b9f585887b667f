"""What `tenant-portal doctor` checks of each platform."""

from collections.abc import Iterator

from addons.lms import launches
from addons.lms.client import SILENCE_SECONDS, PlatformFault
from addons.lms.listing import MEMBERS_SCOPE, PlatformReader
from addons.lms.models import Platform
from addons.lms.services import registration


def examine() -> Iterator[tuple[str, str, str, str]]:
    for platform in Platform.objects.all():
        name, fix = f"Platform {platform.name}", "Check its key set's address, and PORTAL_LMS_CA_FILE."
        try:
            launches.fetch_keys(platform)
            fix = (
                "Check its client ID and its token address. In the platform, the tool must be active, have Names and "
                f"Role Provisioning, and take its keys from {registration.tool_urls()['jwks']}."
            )
            with PlatformReader(platform, SILENCE_SECONDS) as reader:
                reader.token(MEMBERS_SCOPE)
        except PlatformFault as fault:
            yield (
                (name, "warning", str(fault), "Run this again.")
                if fault.retry_after
                else (name, "FAILED", str(fault), fix)
            )
        else:
            yield name, "ok", "publishes its keys, and gives the portal a token", ""
        failing = platform.links.exclude(error="").filter(workspace__deleted_at=None, workspace__archived_at=None)
        if link := failing.select_related("workspace").first():
            problem = f"The last sync failed for {failing.count()} of its courses. {link.workspace.name}: {link.error}"
            yield name, "warning", problem, "See each workspace's tab Learning platform."
