"""Looks at a lab during and after a rollout, without Railwright's help."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

from tests.lab.harness import CHECKOUT, environment


def snapshot(lab, hosts):
    """Every file under /etc, every PCI register and the loaded modules, by host."""
    state = {}
    for host in hosts:
        configs = lab.path(host, "/sys/bus/pci/devices").glob("*/config")
        state[host] = {path: _content(path) for path in [*lab.path(host, "/etc").rglob("*"), *configs]}
        state[host]["modules"] = sorted(os.listdir(lab.path(host, "/sys/module")))
    return state


def _content(path):
    content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
    return content, path.lstat().st_mode, path.lstat().st_uid


def is_tuned(lab, host):
    return (
        lab.path(host, "/etc/nccl.conf").exists() and lab.run(host, "setpci -s 17:00.0 ECAP_ACS+6.w").stdout == "0000\n"
    )


def drained(lab):
    """Slurm's reason for each node that is out of service."""
    lines = lab.run("head01", "sinfo -h -N -t drain,down -o '%N %E'").stdout.splitlines()
    return dict(line.split(" ", 1) for line in lines)


def journal(lab):
    """The entries of the latest rollout."""
    paths = sorted(lab.directory.glob("state/rollouts/*/journal.json"))
    return json.loads(paths[-1].read_text())["entries"] if paths else []


def events(lab):
    return [(entry["stage"], entry["event"]) for entry in journal(lab)]


@contextmanager
def in_background(lab, *command):
    """A command on the lab, whose output is one stream. It is killed if the block leaves it running."""
    words = [*map(str, command), "-i", str(lab.inventory)]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, cwd=CHECKOUT, env=environment(), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, text):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if text in line:
            return "".join(lines)
    raise AssertionError(f"It ended without printing {text!r}:\n{''.join(lines)}")


def wait_until(condition, timeout=300, pause=0.1):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
