"""The client's side of the supervisor's socket: one JSON request and one reply per connection."""

import json
import os
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from railwright.lab.errors import LabError

MAX_MESSAGE = 1 << 18


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A name for a socket that fits in 108 bytes, however deep the lab's folder is."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


class Control:
    def __init__(self, path: Path) -> None:
        self.path = path

    def request(
        self, action: str, *, descriptors: Sequence[int] = (), timeout: float = 120, **arguments: Any
    ) -> dict[str, Any]:
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
                with short_address(self.path) as address:
                    connection.connect(address)
                connection.settimeout(timeout)
                socket.send_fds(connection, [json.dumps({"action": action, **arguments}).encode()], descriptors)
                answer = connection.recv(MAX_MESSAGE)
        except TimeoutError:
            what = f"`{arguments['command']}` on {arguments['host']}" if action == "execute" else "The lab"
            raise LabError(f"{what} gave no result in {timeout:g} s.") from None
        except (FileNotFoundError, ConnectionError):
            answer = b""
        if not answer:
            raise LabError(f"The lab in {self.path.parent.parent} is not running.")
        reply: dict[str, Any] = json.loads(answer)
        if "error" in reply:
            raise LabError(reply["error"])
        return reply

    def execute(self, host: str, command: str, stdin: str, timeout: float) -> subprocess.CompletedProcess[str]:
        # Files rather than pipes: nothing fills up, and a daemon that keeps one open holds nobody up.
        with ExitStack() as stack:
            streams = [stack.enter_context(open(os.memfd_create("stream"), "w+b")) for _ in range(3)]
            streams[0].write(stdin.encode())
            streams[0].seek(0)
            descriptors = [stream.fileno() for stream in streams]
            reply = self.request("execute", descriptors=descriptors, timeout=timeout, host=host, command=command)
            stdout, stderr = (os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace") for fd in descriptors[1:])
        return subprocess.CompletedProcess(command, reply["status"], stdout, stderr)
