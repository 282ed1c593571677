"""A stand-in for the command lines of MLNX-OS and NVOS. It knows only the commands that show versions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from railwright.lab.nvidia.state import State

PAGE_LINES = 3
NOISE = b"\x00\xff\xfe\x1b[2J<html>{{ 7*7 }} 3.9.0606 \x07\r\n"
MLNX_OS_VERSION = """\
Product name:      MLNX-OS
Product release:   3.12.2002
Build ID:          #1-stand-in
Build date:        2025-01-01 00:00:00
Target arch:       x86_64
Target hw:         x86_64
Built by:          railwright@lab
Version summary:   X86_64 3.12.2002 2025-01-01 00:00:00 x86_64

Product model:     x86onie
Host ID:           0002C9000000

Uptime:            1h 0m 0.000s
Number of CPUs:    4"""


class Terminal(Protocol):
    def recv(self, size: int, /) -> bytes: ...
    def sendall(self, data: bytes, /) -> None: ...


@dataclass
class Shell:
    """One login."""

    name: str
    system: str
    """mlnx-os or nvos."""
    state: Callable[[], State]
    terminal: Terminal
    paging: bool = True

    def interact(self) -> None:
        if self.system == "mlnx-os":
            self._send("\nNVIDIA Switch (stand-in)\n\n\x1b[?1h\x1b=")
        while True:
            self._send(f"\r{self.name} [standalone: master] > " if self.system == "mlnx-os" else "admin@nvos:~$ ")
            command = self._read_line()
            if command in (None, "exit"):
                return
            if command:
                self.answer(command)

    def answer(self, command: str) -> None:
        if self.state().conduct.get(self.name) == "garbage":
            self.terminal.sendall(NOISE)
        elif self.system == "nvos":
            self._send(self._nvos(command) + "\n")
        elif command == "no cli session paging enable" and self.name not in self.state().paging_forced:
            self.paging = False
        else:
            self._page(self._mlnx_os(command).split("\n"))

    def _mlnx_os(self, command: str) -> str:
        if command == "show version":
            return MLNX_OS_VERSION
        if command == "show asic-version":
            row, rule = "{:<19}{:<20}{}".format, "-" * 51
            firmware = self.state().firmware_of(self.name)
            return "\n".join([rule, row("Module", "Device", "Version"), rule, row("MGMT", "QTM2", firmware)])
        return f'% Unrecognized command "{command.split()[0]}".\nType "?" for help.'

    def _nvos(self, command: str) -> str:
        if command != "nv show platform firmware ASIC":
            return f"-bash: {command.split()[0]}: command not found"
        rows = [
            ("", "operational", "applied"),
            ("-" * 15, "-" * 25, "-" * 7),
            ("part-number", "stand-in", ""),
            ("actual-firmware", self.state().firmware_of(self.name), ""),
            ("auto-update", "enabled", "enabled"),
            ("fw-source", "default", "default"),
        ]
        return "\n".join(f"{name:<17}{now:<27}{applied}".rstrip() for name, now, applied in rows)

    def _page(self, lines: list[str]) -> None:
        """The real pager is less. Its pages are short here, so that a client which forgets paging hangs."""
        size = PAGE_LINES if self.paging else len(lines)
        for start in range(0, len(lines), size):
            self._send("\n".join(lines[start : start + size]) + "\n")
            if len(lines) > size:
                last = start + size >= len(lines)
                place = f"{start + 1}-{len(lines)}/{len(lines)} (END)" if last else f"{start + 1}-{start + size}"
                self._send(f"\x1b[7mlines {place} \x1b[27m\x1b[K")
                while (key := self.terminal.recv(1)) not in ((b"q", b"") if last else (b"q", b"", b" ")):
                    pass
                self._send("\r\x1b[K")
                if key != b" ":
                    return

    def _read_line(self) -> str | None:
        typed = b""
        while (key := self.terminal.recv(1)) not in (b"\r", b"\n"):
            if not key:
                return None
            typed += key
            self.terminal.sendall(key)
        self._send("\n")
        return typed.decode(errors="replace").strip()

    def _send(self, text: str) -> None:
        self.terminal.sendall(text.replace("\n", "\r\n").encode())
