"""Runs a peer in a network namespace that has only loopback.

Flink listens on every interface whatever it is told, and the others can report usage. In a
namespace, nothing reaches a peer, it reaches nothing, and its fixed ports are always free.
"""

import functools

from bench import install
from bench.measure import Command

_PREFIX = [
    *("unshare", "--map-root-user", "--net"),
    *("sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"),
]


def isolated(command: Command) -> Command:
    _check_namespaces()
    return Command([*_PREFIX, *command.arguments], command.environment)


@functools.cache
def _check_namespaces() -> None:
    install.require("unshare", "install util-linux")
    install.call(*_PREFIX, "true")
