"""What would keep an enabled service from doing its work at the next boot.

systemd judges the conditions. What else a site has added counts as harmless only once the unit has run with it.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Optional

from .findings import Check, Finding, Status
from .host import Host
from .services import CLOCK_SLACK, read_process, show
from .unit_files import FOLDERS, Setting, UnitFiles, read_unit_files

_HARMLESS = re.compile(
    r"Description|Documentation|Wants|OnFailure|StartLimit\w+|Timeout\w+|RemainAfterExit|Nice|OOMScoreAdjust|Syslog\w+"
    r"|Limit(MEMLOCK|NOFILE|CORE)|X-.*"
)
# systemd refuses a one-shot unit that always restarts, and drops a job from an order that makes a circle.
_HARMLESS_TO_A_DAEMON = re.compile(r"After|Before|Restart(Sec)?")
_EARLY = {f"{name}.target" for name in ("sysinit", "basic", "local-fs", "network", "network-online")}
_CONDITION = re.compile(r"(Condition|Assert)\w+")
# Today's answer says nothing of the next boot's: the path does not outlast a boot, or depends on the unit's name.
_TEMPORARY = re.compile(r"%|^[|!]*/(run|tmp|var/run|dev/shm)/")
_PACKAGED = ("/usr/lib/", "/lib/")
_LAST_RUN = "ExecMainStartTimestampMonotonic,ExecMainStatus,Result"


class Obstacle(NamedTuple):
    status: Status
    message: str
    fix: str

    def as_finding(self, check: Check, unit: str) -> Finding:
        return check(self.status, self.message, subject=f"{unit}.service", fix=self.fix)


def has_systemd(host: Host) -> bool:
    return host.path("/run/systemd/system").is_dir()


def find_obstacle(host: Host, unit: str) -> Optional[Obstacle]:
    """For a daemon or a unit of systemd's own. Any start that went well proves its files."""
    files = read_unit_files(host, unit)
    packaged = files.main if (files.main or "").startswith(_PACKAGED) else None
    return (
        _masked(unit, files)
        or _missing_program(host, unit, files)
        or _in_settings(host, unit, files, packaged, only_at_boot=False)
    )


def find_obstacle_to_command(host: Host, unit: str, path: str, command: str, uses: Sequence[str]) -> Optional[Obstacle]:
    """For Railwright's own unit in `path`. Only a run at boot proves it: a later one may have had nothing to do."""
    if not has_systemd(host):
        message = f"systemd is not running, so nothing shows that {unit}.service runs at boot."
        return Obstacle("unknown", message, "Boot the node with systemd.")
    files = read_unit_files(host, unit)
    if not files.is_masked and command not in [each.value.lstrip("-+") for each in files.listed("ExecStart")]:
        culprit = next((each.path for each in reversed(files.settings) if each.key == "ExecStart"), files.main)
        return Obstacle("fault", f"{culprit} replaces the command of {unit}.service.", _remove(culprit))
    return (
        _masked(unit, files)
        or _in_settings(host, unit, files, path, only_at_boot=True)
        or _failed_at_this_boot(host, unit, [*uses, *FOLDERS[:2], *files.folders, *files.paths])
    )


def _masked(unit: str, files: UnitFiles) -> Optional[Obstacle]:
    fix = f"Run on this host: sudo systemctl unmask {unit}.service"
    return Obstacle("fault", f"{unit}.service is masked, so no boot starts it.", fix) if files.is_masked else None


def _in_settings(
    host: Host, unit: str, files: UnitFiles, trusted: Optional[str], only_at_boot: bool
) -> Optional[Obstacle]:
    added = [each for each in files.settings if each.path != trusted]
    doubtful = [each for each in added if not _is_harmless(each, is_daemon=not only_at_boot)]
    conditions = [each for each in files.settings if _CONDITION.fullmatch(each.key) and "%" not in each.value]
    if culprits := [each.path for each in conditions if each in added or _is_newer_than_boot(host, [each.path])]:
        done = host.run(["systemd-analyze", "condition", *(f"{each.key}={each.value}" for each in conditions)])
        if done.returncode != 0 and (failed := re.findall(r"(?m): (\w+=.*) failed\.$", done.stderr)):
            message = f"systemd would skip {unit}.service at boot: {failed[-1]} fails."
            return Obstacle("fault", message, _remove(culprits[-1]))
        if done.returncode == 0:  # Before version 243, systemd-analyze cannot judge conditions.
            doubtful = [each for each in doubtful if each not in conditions or _TEMPORARY.search(each.value)]
    keys = {each.path: each.key for each in doubtful}
    variables = [each.value for each in files.listed("EnvironmentFile") if not re.search(r"[%*]", each.value)]
    for path in variables:
        if not path.startswith("-") and not host.path(path).exists():
            return Obstacle("fault", f"{unit}.service cannot start without {path}.", "Restore that file.")
    return _unproved(host, unit, files, keys, [path.lstrip("-") for path in variables], only_at_boot)


def _is_harmless(setting: Setting, is_daemon: bool) -> bool:
    if _HARMLESS.fullmatch(setting.key) or (is_daemon and _HARMLESS_TO_A_DAEMON.fullmatch(setting.key)):
        return True
    return setting.key == "After" and _EARLY.issuperset(setting.value.split())


def _missing_program(host: Host, unit: str, files: UnitFiles) -> Optional[Obstacle]:
    for program in (each.value.split()[0].lstrip("@:+!") for each in files.listed("ExecStart")):
        if re.fullmatch(r"/[^%$\\]*", program) and not os.access(host.path(program), os.X_OK):
            return Obstacle(
                "fault", f"{unit}.service runs {program}, which is missing or not executable.", "Reinstall it."
            )
    return None


def _is_newer_than_boot(host: Host, paths: Iterable[str]) -> bool:
    init = read_process(host, 1)
    return init is None or _changed_since(host, paths, init.started)


def _unproved(
    host: Host, unit: str, files: UnitFiles, keys: dict[str, str], variables: list[str], only_at_boot: bool
) -> Optional[Obstacle]:
    if not (keys or variables):
        return None
    shown = dict(show(host, unit, f"{_LAST_RUN},FragmentPath,DropInPaths,NeedDaemonReload"))
    ran = _ran_well(shown)
    if only_at_boot and any(0 < int(end) < ran for _, end in show(host, None, "FinishTimestampMonotonic")):
        ran = 0
    started = time.time() - time.monotonic() + ran / 1e6 if ran else 0
    loaded = {host.resolved(path) for path in f"{shown.get('FragmentPath', '')} {shown.get('DropInPaths', '')}".split()}
    # A reload that no newer file explains is for one that was edited before the start, and so has never been loaded.
    is_stale = shown.get("NeedDaemonReload") == "yes" and not _changed_since(host, files.paths, started)
    for path in (*keys, *variables):
        is_loaded = path in variables or (host.resolved(path) in loaded and not is_stale)
        if not is_loaded or _changed_since(host, [path], started):
            what = f"sets {keys[path]} for {unit}.service" if path in keys else f"has changed for {unit}.service"
            proof = "drain and reboot the node" if only_at_boot else "reload systemd, and restart the unit in a window"
            message = f"{path} {what}, which has not run with it yet. It may keep the unit from working at boot."
            return Obstacle("unknown", message, f"Undo that change. Or, to prove it harmless, {proof}.")
    return None


def _failed_at_this_boot(host: Host, unit: str, paths: Iterable[str]) -> Optional[Obstacle]:
    """With nothing changed since, the next boot goes the same way."""
    if _is_newer_than_boot(host, paths):
        return None
    shown = dict(show(host, unit, f"{_LAST_RUN},Job"))
    if _ran_well(shown) or shown.get("Job"):
        return None
    message = f"{unit}.service failed or did not run at this boot, and nothing has changed since."
    return Obstacle("fault", message, f"See why on this host: systemctl status {unit}.service")


def _ran_well(shown: dict[str, str]) -> int:
    """When it last started, in microseconds since the boot. 0 if it never did, or failed."""
    is_well = (shown.get("Result"), shown.get("ExecMainStatus")) == ("success", "0")
    return int(shown.get("ExecMainStartTimestampMonotonic") or 0) if is_well else 0


def _changed_since(host: Host, paths: Iterable[str], moment: float) -> bool:
    """A link counts by itself, and by what it points to."""
    files = [host.path(path) for path in paths]
    stats = [
        *(file.lstat() for file in files if os.path.lexists(file)),
        *(file.stat() for file in files if file.exists()),
    ]
    return any(each.st_ctime > moment + CLOCK_SLACK for each in stats)


def _remove(path: Optional[str]) -> str:
    return f"Correct or remove {path}, then run on this host: sudo systemctl daemon-reload"
