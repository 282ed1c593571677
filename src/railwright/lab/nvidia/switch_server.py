"""A stand-in for a managed switch's SSH server. It can also hang, refuse the login and answer garbage."""

import contextlib
import queue
import socket
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import paramiko
from paramiko.common import AUTH_FAILED, AUTH_SUCCESSFUL, OPEN_SUCCEEDED
from paramiko.server import InteractiveQuery

from railwright.lab.nvidia.credentials import USER, Credentials
from railwright.lab.nvidia.state import State, read_state
from railwright.lab.nvidia.switch_cli import Shell
from railwright.lab.parts import helper_socket

NO_REMOTE_COMMANDS = b"UNIX shell commands cannot be executed using this account.\r\n"


@dataclass(frozen=True)
class Switch:
    name: str
    system: str
    credentials: Credentials
    state: Callable[[], State]

    def serve(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):  # The listener was closed.
            while True:
                threading.Thread(target=self._serve_one, args=(listener.accept()[0],), daemon=True).start()

    def _serve_one(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError, EOFError, paramiko.SSHException), paramiko.Transport(connection) as transport:
            transport.add_server_key(paramiko.Ed25519Key(filename=str(self.credentials.host_key(self.name))))
            login = Login(self)
            transport.start_server(server=login)
            while transport.is_active():
                with contextlib.suppress(queue.Empty):
                    self._converse(*login.requests.get(timeout=0.5))

    def _converse(self, channel: paramiko.Channel, command: str | None) -> None:
        shell = Shell(self.name, self.system, self.state, channel)
        if self.state().conduct.get(self.name) == "hang":
            while channel.recv(1024):
                pass
        elif command is None:
            shell.interact()
        elif self.system == "nvos":
            shell.answer(command)
        else:
            channel.sendall(NO_REMOTE_COMMANDS)
        channel.send_exit_status(0)
        channel.shutdown_write()


class Login(paramiko.ServerInterface):
    """MLNX-OS asks for the password as a keyboard-interactive question, and NVOS takes it directly."""

    def __init__(self, switch: Switch) -> None:
        self.switch = switch
        self.user = ""
        self.requests: queue.Queue[tuple[paramiko.Channel, str | None]] = queue.Queue()

    def get_allowed_auths(self, username: str) -> str:
        return "publickey,keyboard-interactive" if self.switch.system == "mlnx-os" else "publickey,password"

    def check_auth_password(self, username: str, password: str) -> int:
        return self._verdict(username, self.switch.system == "nvos" and password == self.switch.credentials.password)

    def check_auth_interactive(self, username: str, submethods: str) -> InteractiveQuery:
        self.user = username
        return InteractiveQuery("", "", ("Password: ", False))

    def check_auth_interactive_response(self, responses: list[str]) -> int:
        return self._verdict(self.user, responses == [self.switch.credentials.password])

    def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
        known = self.switch.credentials.user_key.with_suffix(".pub").read_text().split()[1]
        return self._verdict(username, key.get_base64() == known)

    def _verdict(self, user: str, proved: bool) -> int:
        refusing = self.switch.state().conduct.get(self.switch.name) == "refuse"
        return AUTH_SUCCESSFUL if user == USER and proved and not refusing else AUTH_FAILED

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return OPEN_SUCCEEDED

    def check_channel_pty_request(self, *terminal: object, **named: object) -> bool:
        return True

    def check_channel_shell_request(self, channel: paramiko.Channel) -> bool:
        self.requests.put((channel, None))
        return True

    def check_channel_exec_request(self, channel: paramiko.Channel, command: bytes) -> bool:
        self.requests.put((channel, command.decode(errors="replace")))
        return True


if __name__ == "__main__":
    from railwright.lab.cluster import Cluster

    lab = Cluster(Path(sys.argv[1]))
    Switch(sys.argv[2], sys.argv[3], Credentials.of(lab), lambda: read_state(lab)).serve(helper_socket())
