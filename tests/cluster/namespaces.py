"""Two network namespaces with one link between them. It takes root.

The broker listens on the near side's loopback. The far side has no loopback of its own and routes
that address over the link, so nothing here can reach, or be reached from, any other network.
"""

import contextlib
import ctypes
import os
import subprocess

CLONE_NEWNET = 0x40000000
OWN_NAMESPACE = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), "cannot change the network namespace; this takes root")


def _shell(script, **options):
    subprocess.run(["sh", "-ec", script], check=True, **options)


class Namespace:
    def __init__(self):
        with _returning():
            _check(_libc.unshare(CLONE_NEWNET))
            self.descriptor = os.open(OWN_NAMESPACE, os.O_RDONLY)

    @contextlib.contextmanager
    def entered(self):
        """The sockets and processes that this thread makes meanwhile belong to the namespace."""
        with _returning():
            _check(_libc.setns(self.descriptor, CLONE_NEWNET))
            yield


@contextlib.contextmanager
def _returning():
    previous = os.open(OWN_NAMESPACE, os.O_RDONLY)
    try:
        yield
    finally:
        _check(_libc.setns(previous, CLONE_NEWNET))
        os.close(previous)


class Link:
    def __init__(self):
        self.near, self.far = Namespace(), Namespace()
        far = f"/proc/{os.getpid()}/fd/{self.far.descriptor}"
        with self.near.entered():
            _shell(f"ip link set lo up; ip link add name wire type veth peer name wire netns {far}")
        for side, address in ((self.near, "192.0.2.1"), (self.far, "192.0.2.2")):
            with side.entered():
                _shell(f"ip address add {address}/30 dev wire; ip link set wire up")
                _shell("echo 1 >/proc/sys/net/ipv4/conf/wire/route_localnet")
        with self.far.entered():
            _shell("ip route add 127.0.0.1 via 192.0.2.1")

    def cut(self):
        """Packets vanish, and neither end of a connection is told."""
        with self.near.entered():
            _shell("ip link set wire down")

    def mend(self):
        with self.near.entered():
            _shell("ip link set wire up")

    def close(self):
        os.close(self.near.descriptor)
        os.close(self.far.descriptor)
