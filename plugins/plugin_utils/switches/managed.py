"""Asks a managed switch for its chip's firmware. Nothing is typed but `show` commands and a setting of the session."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...module_utils.core.assessment import Assessment
from ...module_utils.core.errors import HostError
from ...module_utils.firmware.settings import SwitchSettings
from ...module_utils.firmware.switches.readings import ChipFirmware, assess_readings
from ..plaintext import shortened, visible
from .access import SshAccess
from .cli_output import parse_transcript
from .ssh import Login, logged_in

if TYPE_CHECKING:
    from paramiko import Channel, SSHClient

MLNX_OS_COMMAND = "show asic-version"
NVOS_COMMAND = "nv show platform firmware ASIC"
OUTPUT_LIMIT = 2**20

_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|[=>]|\][^\x07\n]{0,256}\x07)|[\x07\x0f]")
_MLNX_OS_PROMPT = re.compile(r"[\w.-]+ (?:\[[^]]*\] )?[>#] ")
_SHELL_PROMPT = re.compile(r"\S+@\S+:\S*[$#] ")
_PAGER = re.compile(r"lines [0-9]+-[0-9]+\S* (?P<end>\(END\) )?")
# A new switch asks these at the first login. Only a person should answer.
_QUESTION = re.compile(r".*(?:wizard for initial configuration\?|[Pp]assword:) ?")


def assess(name: str, login: Login, access: SshAccess, settings: SwitchSettings) -> Assessment:
    try:
        with logged_in(login, access, settings.timeout) as client:
            command, answer = _ask(client, access.system)
    except HostError as error:
        readings = [ChipFirmware(name, "ssh", problem=str(error))]
    else:
        no_version = ChipFirmware(name, problem=_no_version(command, answer, login.password))
        readings = parse_transcript(answer, name).readings or [no_version]
    return assess_readings(settings.required, readings)


def _ask(client: SSHClient, system: str | None) -> tuple[str, list[str]]:
    """MLNX-OS runs no remote command, so the command is typed into an interactive shell."""
    if system != "nvos":
        with client.invoke_shell(width=200, height=999) as terminal:
            prompt = _read_to_prompt(terminal)[-1]
            if system == "mlnx-os" or not _SHELL_PROMPT.fullmatch(prompt):
                _type(terminal, "no cli session paging enable")
                return MLNX_OS_COMMAND, _type(terminal, MLNX_OS_COMMAND)
    channel = client.exec_command(NVOS_COMMAND)[1].channel
    channel.set_combine_stderr(True)
    received = b""
    while more := _receive(channel, received):
        received += more
    return NVOS_COMMAND, _screen(received)


def _type(terminal: Channel, command: str) -> list[str]:
    terminal.sendall(f"{command}\n".encode())
    return _read_to_prompt(terminal, after=command)[:-1]


def _read_to_prompt(terminal: Channel, after: str = "") -> list[str]:
    """The lines up to and including the next prompt. Answers the pager, which some accounts cannot turn off."""
    received, turned_at = b"", None
    while more := _receive(terminal, received):
        received += more
        last = _screen(received[-1024:])[-1]
        if pager := _PAGER.fullmatch(last):
            if turned_at != received.count(b"\n"):
                turned_at = received.count(b"\n")
                terminal.sendall(b"q" if pager["end"] else b" ")
        elif _QUESTION.fullmatch(last):
            raise HostError("The switch asks a question after login, as a new one does. Log in and answer it once.")
        elif _MLNX_OS_PROMPT.fullmatch(last) or _SHELL_PROMPT.fullmatch(last):
            lines = _screen(received)
            # Until the command has been echoed, a prompt is the old one being drawn again.
            echoes = [index for index, line in enumerate(lines[:-1]) if after in line]
            if echoes or not after:
                return lines[echoes[0] + 1 :] if after else lines
    raise HostError("The switch closed the session before showing a prompt.")


def _receive(channel: Channel, so_far: bytes) -> bytes:
    if len(so_far) > OUTPUT_LIMIT:
        raise HostError("The host sent over 1 MiB where a few lines were expected. Check that it is a switch.")
    return channel.recv(65536)


def _screen(received: bytes) -> list[str]:
    """The lines as a terminal would show them: a carriage return starts the line anew."""
    text = _ESCAPES.sub("", received.decode(errors="replace"))
    return [line.rpartition("\r")[2] for line in re.split(r"\r*\n", text)]


def _no_version(command: str, answer: list[str], password: str | None) -> str:
    first = next((line.strip() for line in answer if line.strip()), "nothing")
    first = first.replace(password, "********") if password else first
    return f"`{command}` gave no firmware version. It answered: {shortened(visible(first), 80)}"
