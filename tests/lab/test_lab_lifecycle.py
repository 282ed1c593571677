"""Starting and ending labs, in good order and otherwise."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from railwright.lab.api import Lab
from railwright.lab.layout import scratch_parent
from railwright.lab.locking import wait_until
from tests.lab.harness import run

SMALL = ("--racks", "1", "--flavour", "upstream", "--scheduler", "none")


def command(*arguments):
    return [sys.executable, "-m", "railwright.lab", *arguments]


@pytest.fixture
def lab():
    with tempfile.TemporaryDirectory(dir=scratch_parent()) as folder:
        lab = Lab(Path(folder) / "a lab, with: odd name")
        yield lab
        lab.down()


def processes_in(cgroup):
    return [int(pid) for listing in cgroup.rglob("cgroup.procs") for pid in listing.read_text().split()]


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def test_down_leaves_nothing_even_after_the_lab_was_killed(lab):
    run(*command("up", "--dir", lab.directory, *SMALL), expect=0)
    assert run(*command("ssh", "--dir", lab.directory, "sm01", "sminfo", "-D", "0")).stdout.endswith("MASTER\n")
    assert "already running" in run(*command("up", "--dir", lab.directory), expect=2).stderr
    assert "odd" not in Path("/proc/self/mounts").read_text()
    cgroup = Path(lab.layout.cgroup_record.read_text())
    processes = processes_in(cgroup)
    assert len(processes) > 5
    supervisor = int(lab.layout.supervisor_pid.read_text())
    launcher = parent_of(supervisor)
    if Path(f"/proc/{launcher}").stat().st_uid == os.getuid():  # After sudo it is root's.
        os.kill(launcher, signal.SIGKILL)
    os.kill(supervisor, signal.SIGKILL)

    run(*command("down", "--dir", lab.directory), expect=0)
    assert not lab.directory.exists()
    assert not cgroup.exists()
    assert [pid for pid in processes if os.path.exists(f"/proc/{pid}/exe")] == []


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_start_clears_up(lab, interrupt):
    def with_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test run in the background starts with it ignored.

    with subprocess.Popen(command("up", "--dir", lab.directory, *SMALL), preexec_fn=with_ctrl_c) as starting:
        wait_until(lab.layout.supervisor_pid.exists, "the supervisor")
        cgroup = Path(lab.layout.cgroup_record.read_text())
        starting.send_signal(interrupt)
    assert starting.returncode != 0
    assert not lab.directory.exists()
    assert not cgroup.exists()


def test_a_tied_lab_ends_with_its_owner_and_its_folder_can_be_used_again(lab):
    script = (
        "import os, sys; from railwright.lab.api import Lab; from railwright.lab.options import LabOptions;"
        "Lab(sys.argv[1]).up(LabOptions(racks=(1,), light=True), tied=True); os.kill(os.getpid(), 9)"
    )
    run(sys.executable, "-c", script, lab.directory, expect=-signal.SIGKILL)
    wait_until(lambda: not lab.is_running, "the lab to end")
    run(*command("up", "--dir", lab.directory, "--light", "--racks", "2"), expect=0)
    assert "r01n02 | SUCCESS" in run("ansible", "-i", lab.inventory, "r01n02", "-m", "ping", expect=0).stdout


def test_two_labs_with_the_same_names_stay_apart(start_lab):
    labs = [start_lab(racks=(1,), light=True, platforms=(platform,)) for platform in ("h100", "gb300")]
    ask = ("r01n01", "-m", "raw", "-a", "cat /sys/class/dmi/id/product_name")
    answers = [run("ansible", "-i", lab.inventory, *ask, expect=0).stdout for lab in labs]
    assert ("DGXH100" in answers[0], "GB300" in answers[1]) == (True, True)

    address, port = labs[1].ssh_address("r01n01")
    astray = run("ssh", "-F", labs[0].ssh_config, "-p", port, address, "true", expect=255)
    assert "Host key verification failed" in astray.stderr
