"""Options for servers that share two cores with many others, and whose data is thrown away after the run.

A killed server still loses nothing: only a power cut would.
"""

ONE_THREAD = {"GOMAXPROCS": "1"}  # more of them spin while they wait for a core
RARE_COLLECTIONS = {"GOGC": "600", "GODEBUG": "madvdontneed=0"}

ENV = dict.fromkeys(("etcd", "apiserver", "controller-manager"), ONE_THREAD | RARE_COLLECTIONS)
FLAGS = {
    "etcd": ["--unsafe-no-fsync"],
    "apiserver": ["--enable-priority-and-fairness=false", "--feature-gates=APIResponseCompression=false"],
    "controller-manager": ["--feature-gates=WatchListClient=false"],  # this etcd refuses each such request
    "postgres": ["-c", "fsync=off", "-c", "full_page_writes=off"],
}


def thrifty(server):
    """Call before the server starts."""
    for name, process in server.processes.items():
        if name in ENV:
            process.env = {**process.env, **ENV[name]}
        process.command = [*process.command, *FLAGS.get(name, ())]
    return server
