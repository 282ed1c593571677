"""The steps that only the health role takes."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.errors import HostError
from ..core.host import Host
from ..core.steps import COMMAND_TIMEOUT, Effect, Step, WriteFile

_STATES = ("stopped", "started")


@dataclass(frozen=True)
class WriteProgram(WriteFile):
    """A file that is too long for a diff."""

    kind = "program"

    def diff(self, host: Host) -> dict[str, str]:
        return {"prepared": f"{self.path}: {'remove' if self.text is None else 'install'}\n"}


@dataclass(frozen=True)
class StartTimer(Step):
    kind = "timer_started"
    name: str
    started: bool

    def apply(self, host: Host) -> None:
        if is_active(host, self.name) != self.started:
            host.run(["systemctl", "start" if self.started else "stop", self.name], COMMAND_TIMEOUT, check=True)
        if is_active(host, self.name) != self.started:
            raise HostError(f"{self.name} is not {_STATES[self.started]}. See why: systemctl status {self.name}")

    def inverse(self, host: Host) -> Step:
        return StartTimer(self.name, is_active(host, self.name))

    def diff(self, host: Host) -> dict[str, str]:
        return {"prepared": f"{self.name}: {_STATES[self.started]}\n"}

    def effect(self, host: Host) -> Effect:
        return Effect(self.name, _STATES[is_active(host, self.name)], _STATES[self.started])


def is_active(host: Host, unit: str) -> bool:
    return host.run(["systemctl", "is-active", "--quiet", unit]).returncode == 0
