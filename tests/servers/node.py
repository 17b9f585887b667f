from contextlib import contextmanager

from portal.local.node.server import LocalNode
from tests.servers.folders import skip_if_unavailable


@contextmanager
def running_node(cluster):
    node = LocalNode(cluster)
    try:
        with skip_if_unavailable():
            node.start()
        yield node
    finally:
        node.stop()
