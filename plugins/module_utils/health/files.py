"""The files that make up a node's own check, for the role and for an image."""

from __future__ import annotations

import json
from typing import NamedTuple

from .settings import HealthSettings

PROGRAM = "/usr/local/sbin/railwright-node"
FOLDER = "/usr/local/lib/railwright"
BOOT_HOOK = f"{FOLDER}/boot"
TIMER, BOOT_UNIT = "railwright-node.timer", "railwright-node-boot"
_UNITS = "/etc/systemd/system"
BOOT_UNIT_FILE = f"{_UNITS}/{BOOT_UNIT}.service"
# From each link to its target.
LINKS = {
    f"{_UNITS}/timers.target.wants/{TIMER}": f"{_UNITS}/{TIMER}",
    f"{_UNITS}/multi-user.target.wants/{BOOT_UNIT}.service": BOOT_UNIT_FILE,
}
_WRITTEN_BY = "# Written by Railwright's health role."
_CHECK = f"{PROGRAM} check --format line"
_HOOKS = {
    "boot": f"""\
# What it finds is for the check to act on. The boot goes on.
[ ! -e /etc/railwright/image.json ] || {PROGRAM} apply
{_CHECK} --await-rails
case $? in 0 | 3 | 4) exit 0 ;; *) exit 1 ;; esac""",
    "slurm": f"""\
# For HealthCheckProgram and Prolog. Slurm would drain a node whose Prolog fails, whatever health_drain_limit says.
{_CHECK}
exit 0""",
    "slurm-strict-prolog": f"""\
# Fails only on a node that has drained itself. Slurm then takes back the job that was starting.
case $({_CHECK}) in drained:*) exit 1 ;; esac""",
    "nhc": f"""\
# NHC drains the node itself. What is unknown is no failure.
{_CHECK} --no-drain
[ $? != 3 ]""",
    "node-problem-detector": f"""\
{_CHECK} --no-drain
case $? in 0) exit 0 ;; 3) exit 1 ;; *) exit 2 ;; esac""",
}


class File(NamedTuple):
    text: str
    mode: int = 0o644


def sources_path(version: str) -> str:
    return f"{FOLDER}/sources-{version}.json"


def program_text(loader: str, version: str, settings: HealthSettings) -> str:
    """`loader` is the text of direct.py."""
    return f"#!{settings.python} -IS\n{loader}\n\nrun_program({version!r}, {sources_path(version)!r})\n"


def hooks_and_units(settings: HealthSettings) -> dict[str, File]:
    hooks = {f"{FOLDER}/{name}": File(f"#!/bin/sh\n{_WRITTEN_BY}\n{text}\n", 0o755) for name, text in _HOOKS.items()}
    units = {f"{_UNITS}/{name}": File(f"{_WRITTEN_BY}\n{text}") for name, text in _units(settings).items()}
    return {**hooks, f"{FOLDER}/node-problem-detector.json": File(_monitor(settings)), **units}


def _units(settings: HealthSettings) -> dict[str, str]:
    output = f"--format prometheus --output {settings.textfile}" if settings.textfile else "--format line"
    return {
        f"{BOOT_UNIT}.service": f"""\
[Unit]
Description=Check this node's GPUDirect RDMA settings and rails before it takes jobs
After=railwright-acs.service openibd.service munge.service network-online.target remote-fs.target timers.target
Before=slurmd.service kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={BOOT_HOOK}
TimeoutStartSec={settings.boot_wait + settings.timeout + 300}

[Install]
WantedBy=multi-user.target
""",
        "railwright-node.service": f"""\
[Unit]
Description=Check this node's GPUDirect RDMA settings and rails
After={BOOT_UNIT}.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStart={PROGRAM} check {output}
SuccessExitStatus=3 4
""",
        TIMER: f"""\
[Unit]
Description=Check this node's GPUDirect RDMA settings and rails regularly

[Timer]
OnActiveSec={settings.interval}
OnUnitInactiveSec={settings.interval}
RandomizedDelaySec={settings.interval // 5}
AccuracySec=1s

[Install]
WantedBy=timers.target
""",
    }


def _monitor(settings: HealthSettings) -> str:
    """The configuration of node-problem-detector's custom plugin monitor."""
    limit, condition = f"{settings.timeout + 5}s", "GPUDirectProblem"
    rule = {"type": "permanent", "condition": condition, "reason": "RailwrightCheckFailed", "timeout": limit}
    monitor = {
        "plugin": "custom",
        "pluginConfig": {"invoke_interval": f"{settings.interval}s", "timeout": limit, "max_output_length": 200},
        "source": "railwright-node",
        "conditions": [{"type": condition, "reason": "RailwrightCheckPassed", "message": "The node's check passes."}],
        "rules": [{**rule, "path": f"{FOLDER}/node-problem-detector"}],
    }
    return json.dumps(monitor, indent=2) + "\n"
