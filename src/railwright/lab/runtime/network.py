"""The lab's own network namespace, and the loopback sockets through which the controller gets in."""

import errno
import fcntl
import os
import random
import socket
import struct
from collections.abc import Collection

from railwright.lab.hosts import Host
from railwright.lab.runtime import linux
from railwright.lab.runtime.processes import fork

_SET_FLAGS = 0x8914
_SET_ADDRESS = 0x8916
_UP = 0x1


def create_namespace() -> int:
    """A descriptor of a new network namespace that has nothing but loopback."""
    ours, theirs = socket.socketpair()

    def create() -> None:
        linux.unshare(linux.NEW_NET)
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
            # getaddrinfo() finds nothing, and Slurm fails, while 127.0.0.1 is the only address.
            alias = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
            fcntl.ioctl(handle, _SET_ADDRESS, alias)
        socket.send_fds(theirs, [b"."], [os.open("/proc/self/ns/net", os.O_RDONLY)])

    pid = fork(create)
    theirs.close()
    with ours:
        _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
    os.waitpid(pid, 0)
    if not descriptors:
        raise OSError("could not make a network namespace")
    os.set_inheritable(descriptors[0], False)
    return descriptors[0]


def listen_for_ssh(hosts: Collection[Host]) -> tuple[int, int, dict[str, socket.socket]]:
    """Give each host a loopback address, all with one port. Returns the network's number, the port and the sockets.

    Address and port together are this lab's alone, so SSH cannot take one lab's shared connection for another's.
    """
    for _ in range(20):
        network, port = random.randrange(64, 255), 0
        listeners: dict[str, socket.socket] = {}
        try:
            for host in hosts:
                listeners[host.name] = socket.create_server((host.address(network), port))
                port = listeners[host.name].getsockname()[1]
        except OSError as error:
            for listener in listeners.values():
                listener.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return network, port, listeners
    raise OSError("found no free loopback port for SSH")
