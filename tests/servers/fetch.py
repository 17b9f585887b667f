"""`python -m tests.servers.fetch` fills the cache of servers side by side, ahead of the tests that need them."""

import os
from concurrent.futures import ProcessPoolExecutor

from portal.local import tools
from portal.local.keycloak_build import Build
from portal.local.node import programs
from portal.local.postgres import fetch_postgres

HELM = tools.Tool("Helm", ("kubernetes-helm 4.*",))


def fetch_the_rest():
    for tool in (tools.KUBERNETES, tools.KUBECTL, tools.REDIS, HELM):
        tool.fetch()
    fetch_postgres()
    for tool in programs.TOOLS if os.geteuid() == 0 else ():  # only root can run a node
        tool.fetch()


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:  # not threads: fetching PostgreSQL changes the umask
        for job in [pool.submit(Build.fetch), pool.submit(fetch_the_rest)]:
            job.result()
