"""What OpenSM's log proves about its latest run."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Optional

MASTER, STANDBY = "master", "standby"
MOST_REASONS = 5

_STARTED = re.compile(r"(?:^|-> |\]: )OpenSM ([0-9]+\.[0-9][\w.-]*)\s*$")
_STATE = re.compile(r"Entering (MASTER|STANDBY|DISCOVERING|NOT.?ACTIVE) state")
_ENGINE = re.compile(r"(?<!\S)([\w-]{1,40}) tables configured on all switches")
_UNKNOWN_ENGINE = re.compile(r"(?:cannot find or|Failed to) setup routing engine '(?!no_fallback')")
_REASON = re.compile(
    r"ERR A[AB][0-9A-F]{2}|cannot build (?:lid matrices|fwd tables)|disabling UPDN"
    r"|is not fat-tree|not supported by fat-tree|alling back to default"
)
_BAD_FILE = re.compile(r"PARSE ERROR|Error in QoS Policy File|ERR AC0[34]|ERR AA02")
_PASSED_OVER = re.compile(r"([\w-]{1,40}): cannot build (?:lid|fwd)|setup routing engine '([^']{1,40})'")
_NO_ENGINE = "No routing engine able"
_PREFIX = re.compile(r"^.{0,120}?0x[0-9a-fA-F]{2} -> ")


@dataclass
class Run:
    """The log from OpenSM's last start on."""

    # None when the start itself is not in the log.
    version: Optional[str] = None
    # master, standby, discovering or inactive.
    state: Optional[str] = None
    # The line in which it entered that state is in the log, and no sweep has ended since.
    announced: bool = False
    # The engine that last filled the switches' tables. A standby has none.
    engine: Optional[str] = None
    # Whether a sweep has succeeded since, with none failing after it.
    subnet_up: bool = False
    sweep_failed: bool = False
    # Every engine failed, as happens under no_fallback.
    unrouted: bool = False
    exited: bool = False
    # OpenSM's own messages about the engines that it skipped before `engine`.
    reasons: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    # What the latest sweep said about partition, QoS and GUID files that it could not use.
    file_errors: list[str] = field(default_factory=list)

    @property
    def reason(self) -> str:
        return "; ".join(self.reasons)


def parse_log(lines: Iterable[str]) -> Run:
    reader = _Reader()
    for line in lines:
        reader.read(line[:1000])
    return reader.run


def is_start(line: str) -> bool:
    return "OpenSM " in line and _STARTED.search(line[:1000]) is not None


def message(line: str) -> str:
    """A log line without its time, thread and level."""
    return _PREFIX.sub("", line).strip()[:300]


class _Reader:
    def __init__(self) -> None:
        self.run = Run()
        # Unknown engines are named once, at the start; every other reason is repeated with each routing.
        self._unknown_engines: list[str] = []
        self._since_routing: list[str] = []
        self._since_sweep: list[str] = []

    def read(self, line: str) -> None:
        run = self.run
        if "OpenSM " in line and (match := _STARTED.search(line)):
            self.run = Run(version=match[1])
            self._unknown_engines, self._since_routing, self._since_sweep = [], [], []
        elif "Entering " in line and (match := _STATE.search(line)):
            self._enter("inactive" if match[1].startswith("NOT") else match[1].lower())
        elif "tables configured" in line and (match := _ENGINE.search(line)):
            self._routed(match[1])
        elif _NO_ENGINE in line:
            self._routed(None)
            run.reasons.append(message(line))
        elif "SUBNET UP" in line:
            run.state, run.subnet_up, run.sweep_failed = MASTER, True, False
            run.announced = False
            run.file_errors, self._since_sweep = self._since_sweep, []
        elif "Errors during initialization" in line:
            run.subnet_up, run.sweep_failed = False, True
        elif "Exiting SM" in line:
            run.exited = True
        elif _may_complain(line):
            self._read_complaint(line)

    def _read_complaint(self, line: str) -> None:
        if _UNKNOWN_ENGINE.search(line):
            _note(self._unknown_engines, line)
        if _REASON.search(line):
            _note(self._since_routing, line)
        if _BAD_FILE.search(line):
            _note(self._since_sweep, line)
            _note(self.run.file_errors, line)

    def _enter(self, state: str) -> None:
        if state != self.run.state:
            self.run = Run(version=self.run.version, state=state, announced=True)

    def _routed(self, engine: Optional[str]) -> None:
        run = self.run
        run.state, run.engine, run.unrouted, run.subnet_up = MASTER, engine, engine is None, False
        run.reasons, self._since_routing = self._unknown_engines + self._since_routing, []
        named = (_PASSED_OVER.search(reason) for reason in run.reasons)
        run.passed_over = list(dict.fromkeys(match[1] or match[2] for match in named if match))


def _may_complain(line: str) -> bool:
    """Every match of the three patterns has one of these. They are much quicker to look for."""
    return (
        "ERR" in line
        or "routing engine" in line
        or "cannot build" in line
        or "UPDN" in line
        or "fat-tree" in line
        or "back to default" in line
        or "QoS Policy" in line
    )


def _note(reasons: list[str], line: str) -> None:
    """The first few give the cause, and the last says which engine gave up."""
    if message(line) not in reasons:
        reasons[MOST_REASONS - 1 :] = [message(line)]
