"""Starts labs for tests, and runs Ansible and Railwright against them as a user would."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from railwright.lab.api import Lab
from railwright.lab.layout import scratch_parent
from railwright.lab.options import LabOptions

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(sys.executable).parent

Result = subprocess.CompletedProcess[str]


@contextmanager
def running_lab(**options: Any) -> Iterator[Lab]:
    """A lab with these `LabOptions`. It is removed afterwards, and stops even if pytest is killed."""
    with tempfile.TemporaryDirectory(prefix="railwright-", dir=scratch_parent()) as folder:
        lab = Lab(Path(folder) / "lab")
        try:
            lab.up(LabOptions(**options), tied=True)
            yield lab
        finally:
            lab.down()


def declare(lab: Lab, group: str = "all", **variables: Any) -> None:
    """Set inventory variables for a group, over the lab's own and those of earlier calls."""
    path = lab.inventory / "group_vars" / group / "test.yml"
    path.parent.mkdir(exist_ok=True)
    earlier = yaml.safe_load(path.read_text()) if path.exists() else {}
    path.write_text(yaml.safe_dump(earlier | variables))


def environment() -> dict[str, str]:
    return {**os.environ, "PATH": f"{PROGRAMS}:{os.environ['PATH']}", "NO_COLOR": "1"}


def run(*command: object, expect: int | None = None, timeout: float = 600) -> Result:
    """Run a program in the checkout. With `expect`, any other exit code fails the test and shows the output."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        cwd=CHECKOUT,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert expect in (None, result.returncode), (
        f"{' '.join(words)} exited {result.returncode}, not {expect}\n{result.stdout}\n{result.stderr}"
    )
    return result


def ansible_playbook(lab: Lab, *arguments: object, expect: int | None = None, timeout: float = 600) -> Result:
    """For example `ansible_playbook(lab, "site.yml", "--check", expect=0)`."""
    return run("ansible-playbook", "-i", lab.inventory, *arguments, expect=expect, timeout=timeout)


def railwright(lab: Lab, *arguments: object, expect: int | None = None, timeout: float = 600) -> Result:
    """For example `railwright(lab, "drift", "--deep", expect=3)`."""
    return run("railwright", *arguments, "-i", lab.inventory, expect=expect, timeout=timeout)


def oldest_python(lab: Lab) -> str:
    """Python 3.9 as the hosts see it. On a machine without one, their own Python by another name."""
    found = subprocess.run([CHECKOUT / "scripts/find-python", "3.9"], capture_output=True, text=True).stdout.strip()
    if not found or found.startswith("/usr/bin/"):
        return found or "/usr/bin/env python3"
    unused = shutil.ignore_patterns("test", "site-packages", "*.a", "*.opt-?.pyc")
    shutil.copytree(Path(found).parents[1], lab.shared / "python3.9", symlinks=True, ignore=unused)
    home = "/lab/shared/python3.9"
    (lab.shared / "python").write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={home}/lib exec {home}/bin/python3.9 "$@"\n')
    (lab.shared / "python").chmod(0o755)
    return "/lab/shared/python"
