"""The small, repeatable writes that changes are made of. Each knows the step that undoes it."""

from __future__ import annotations

import contextlib
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Optional

from .errors import HostError
from .files import digest
from .host import Host
from .keyed import Syntax
from .secrets import redacted

COMMAND_TIMEOUT = 120


class Effect(NamedTuple):
    """One setting as the host has it, and as a step would leave it."""

    target: str
    now: Optional[str]
    after: Optional[str]


class Step(ABC):
    """A dataclass of JSON values. `kind` and the field names are stored in backups, so they never change."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Step]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        Step.kinds[cls.kind] = cls

    @abstractmethod
    def apply(self, host: Host) -> None:
        """Make the change and confirm it, or raise HostError. Doing it twice is harmless."""

    @abstractmethod
    def inverse(self, host: Host) -> Step:
        """The step that brings back what the host has now."""

    @abstractmethod
    def diff(self, host: Host) -> dict[str, str]:
        """The change in the shape that Ansible's --diff shows."""

    def effect(self, host: Host) -> Optional[Effect]:
        """None for a file, whose steps are read together, and for a command whose work cannot be read back."""
        return None


def text_diff(title: str, before: Optional[str], after: Optional[str]) -> dict[str, str]:
    return {"before_header": title, "after_header": title, "before": before or "", "after": after or ""}


@dataclass(frozen=True)
class WriteFile(Step):
    """Give a file this text, or with None remove it; then run the commands that make programs read it."""

    kind = "file"
    path: str
    text: Optional[str]
    mode: int = 0o644
    then: Sequence[Sequence[str]] = ()
    # On removal: the folders that were made for this file, deepest first.
    folders: Sequence[str] = ()
    # The name of its Syntax, for a file in which the site keeps keys too.
    syntax: Optional[str] = None

    def text_over(self, now: Optional[str]) -> Optional[str]:
        """What the step leaves of a file that has this text."""
        return self.text

    def prepare(self, host: Host) -> None:
        """Write the text beside the file, so that `apply` is only a rename, which no full disk can stop."""
        if self.text is not None:
            host.write_text(self._draft(host), self.text, 0o600)

    def is_prepared(self, host: Host) -> bool:
        return self.text is None or host.read_text(self._draft(host)) == self.text

    def apply(self, host: Host) -> None:
        now, draft = host.read_text(self.path), self._draft(host)
        text = self.text_over(now)
        if text is not None and text != now and host.read_text(draft) == text:
            host.move(draft, self.path, self.mode)
        elif text is not None and text != now:
            host.write_text(self.path, text, self.mode)
        _remove(host, draft, ())
        if text is None:
            _remove(host, self.path, self.folders)
        if host.read_text(self.path) != text:
            raise HostError(f"{self.path} changed right after it was written. Find what else writes to it.")
        _run_all(host, self.then)

    def inverse(self, host: Host) -> Step:
        old = host.read_text(self.path)
        new = self.text_over(old)
        keys = Syntax.known[self.syntax].edited_keys(old, new) if self.syntax else {}
        revert = RevertFile(self.path, old, self.mode, self.then, (), self.syntax, digest(new) or "", keys)
        if old is not None:
            return replace(revert, mode=host.path(self.path).stat().st_mode & 0o7777)
        # Writing through a dangling symlink makes its target, and that is what has to go again.
        made = host.resolved(self.path)
        return replace(revert, path=made, folders=_missing_folders(host, made))

    def diff(self, host: Host) -> dict[str, str]:
        old = host.read_text(self.path)
        return text_diff(self.path, redacted(old or ""), redacted(self.text_over(old) or "", old or ""))

    def _draft(self, host: Host) -> str:
        folder, name = posixpath.split(host.resolved(self.path))
        return posixpath.join(folder, f".{name}.railwright-next")


@dataclass(frozen=True)
class RevertFile(WriteFile):
    """Undo a WriteFile. In a file of keys that has been edited since, only the keys that it wrote are undone."""

    kind = "file_revert"
    # The digest of what it wrote: empty if it removed the file, and None where that is not known.
    written: Optional[str] = None
    # The keys that it wrote, with the values that it gave them.
    keys: Mapping[str, Optional[str]] = field(default_factory=dict)

    def text_over(self, now: Optional[str]) -> Optional[str]:
        if not self.syntax or now is None or digest(now) == self.written:
            return self.text
        return Syntax.known[self.syntax].reverted(now, self.text, self.keys)


@dataclass(frozen=True)
class Symlink(Step):
    """Point a link at `target`, or with None remove it."""

    kind = "symlink"
    path: str
    target: Optional[str]
    then: Sequence[Sequence[str]] = ()
    folders: Sequence[str] = ()

    def apply(self, host: Host) -> None:
        if self._current(host) != self.target:
            _remove(host, self.path, self.folders)
            if self.target is not None:
                try:
                    host.path(self.path).parent.mkdir(parents=True, exist_ok=True)
                    host.path(self.path).symlink_to(self.target)
                except OSError as error:
                    raise HostError(f"Cannot link {self.path}: {error.strerror}.") from error
        _run_all(host, self.then)

    def inverse(self, host: Host) -> Step:
        return Symlink(self.path, self._current(host), self.then, _missing_folders(host, self.path))

    def diff(self, host: Host) -> dict[str, str]:
        before, after = (target and f"link to {target}\n" for target in (self._current(host), self.target))
        return text_diff(self.path, before, after)

    def effect(self, host: Host) -> Optional[Effect]:
        return Effect(self.path, self._current(host), self.target)

    def _current(self, host: Host) -> Optional[str]:
        link = host.path(self.path)
        if link.is_symlink():
            return os.readlink(link)
        if link.exists():
            raise HostError(f"{self.path} should be a symlink but is not. Move it aside and run again.")
        return None


@dataclass(frozen=True)
class RunCommand(Step):
    """Run a command. `undo` is its opposite, and is empty where there is nothing to undo."""

    kind = "command"
    argv: Sequence[str]
    undo: Sequence[str] = ()

    def apply(self, host: Host) -> None:
        _run_all(host, [self.argv] if self.argv else [])

    def inverse(self, host: Host) -> Step:
        return RunCommand(self.undo, self.argv)

    def diff(self, host: Host) -> dict[str, str]:
        return {"prepared": f"run: {' '.join(self.argv)}\n" if self.argv else ""}

    def effect(self, host: Host) -> Optional[Effect]:
        if list(self.argv[:1]) != ["modprobe"]:
            return None
        module, states = self.argv[-1], ("not loaded", "loaded")
        return Effect(module, states[host.path(f"/sys/module/{module}").exists()], states["-r" not in self.argv])


def _run_all(host: Host, commands: Sequence[Sequence[str]]) -> None:
    for argv in commands:
        host.run(argv, timeout=COMMAND_TIMEOUT, check=True)


def _missing_folders(host: Host, path: str) -> list[str]:
    missing = []
    while not host.path(path := posixpath.dirname(path)).exists():
        missing.append(path)
    return missing


def _remove(host: Host, path: str, folders: Sequence[str]) -> None:
    # On a read-only filesystem, unlink fails even for a file that does not exist.
    if os.path.lexists(host.path(path)):
        host.remove(path)
    for folder in folders:
        with contextlib.suppress(OSError):  # Someone else has put a file there since.
            host.path(folder).rmdir()
