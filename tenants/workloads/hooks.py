"""Where the apps above this one add to My workloads, from their `AppConfig.ready`."""

from collections.abc import Callable

# Takes a namespace, a Service and a TCP port. Gives the address of its "Open" button, or "" for none.
port_links: list[Callable[[str, str, int], str]] = []
