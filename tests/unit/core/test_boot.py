"""Whether a unit would do its work at the next boot. The lab's sabotage tests try the same against a real systemd."""

import time

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core import boot
from ansible_collections.railwright.fabric.plugins.module_utils.core.services import (
    FROZEN,
    STOPPED,
    is_enabled,
    read_process,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.unit_files import read_unit_files
from tests.unit.node.machines import Machine

UNIT, PACKAGED = "/etc/systemd/system/a-b.service", "/usr/lib/systemd/system/a-b.service"
DROP_IN = f"{UNIT}.d/site.conf"


@pytest.fixture
def host(tmp_path):
    host = Machine(tmp_path, [])
    host.put(UNIT, "[Unit]\nBefore=slurmd.service\n[Service]\nExecStart=/bin/work\n")
    host.put("/bin/work", "")
    host.path("/bin/work").chmod(0o755)
    host.shown = {}

    def systemctl(arguments):
        wanted = arguments[1].partition("=")[2].split(",")
        return 0, "".join(f"{name}={value}\n" for name, value in host.shown.items() if name in wanted)

    host.programs |= {"systemctl": systemctl, "systemd-analyze": lambda arguments: (0, "")}
    return host


def has_run(host, after_boot=False, **more):
    now = int(time.monotonic() * 1e6)
    host.shown = {
        "ExecMainStartTimestampMonotonic": now,
        "FinishTimestampMonotonic": now + (-1 if after_boot else 1),
        "Result": "success",
        "ExecMainStatus": 0,
        "FragmentPath": UNIT,
        "DropInPaths": DROP_IN,
        **more,
    }


def status(host):
    obstacle = boot.find_obstacle_to_command(host, "a-b", UNIT, "/bin/work", [])
    return obstacle and obstacle.status


def test_drop_ins_are_ordered_by_name_and_hidden_by_folder(host):
    host.put(f"{PACKAGED}.d/1.conf", "[Service]\nA=hidden\n")
    host.put(f"{UNIT}.d/1.conf", "[Service]\nA=one \\\n# a comment\n  more\n[Install]\nA=no\n")
    host.put("/usr/lib/systemd/system/service.d/0.conf", "[Service]\nA=all\n")
    host.put("/etc/systemd/system/a-.service.d/2.conf", "[Service]\nA = prefix\n")
    host.put(f"{UNIT}.d/3.conf.off", "[Service]\nA=\n")
    assert [each.value.split() for each in read_unit_files(host, "a-b").listed("A")] == [
        ["all"],
        ["one", "more"],
        ["prefix"],
    ]


def test_what_a_site_adds_is_unknown_until_a_boot_has_run_it(host):
    host.put(DROP_IN, "[Service]\nExecStartPre=/bin/true\nEnvironment=TOKEN=hunter2\n")
    assert status(host) == "unknown"
    assert "hunter2" not in str(boot.find_obstacle(host, "a-b"))
    has_run(host, after_boot=True)
    assert (status(host), boot.find_obstacle(host, "a-b")) == ("unknown", None)
    for doubt in ({"Result": "exit-code"}, {"NeedDaemonReload": "yes"}, {"DropInPaths": ""}):
        has_run(host, **doubt)
        assert status(host) == "unknown"
    has_run(host)
    assert status(host) is None


def test_a_systemd_that_cannot_judge_conditions_gives_no_pass(host):
    host.put(DROP_IN, "[Unit]\nConditionPathExists=/etc\n")
    assert status(host) is None
    host.programs["systemd-analyze"] = lambda arguments: (1, "", "Unknown operation condition.\n")
    assert status(host) == "unknown"
    host.programs["systemd-analyze"] = lambda arguments: (1, "", "test.service: ConditionPathExists=/etc failed.\n")
    assert status(host) == "fault"


def test_an_order_that_makes_a_circle_is_not_harmless(host):
    host.put(DROP_IN, "[Unit]\nAfter=network.target\n")
    assert status(host) is None
    for line in ("After=network.target slurmd.service", "Before=sysinit.target", "[Service]\nRestart=always"):
        host.put(DROP_IN, f"[Unit]\n{line}\n")
        assert status(host) == "unknown"


def test_a_packaged_unit_needs_its_program_and_its_conditions(host):
    host.path(UNIT).unlink()
    host.put(PACKAGED, "[Unit]\nConditionPathExists=/x\n[Service]\nExecStart=/bin/work -d\n")
    assert boot.find_obstacle(host, "a-b") is None
    host.programs["systemd-analyze"] = lambda arguments: (1, "", "test.service: ConditionPathExists=/x failed.\n")
    assert "would skip" in boot.find_obstacle(host, "a-b").message
    host.path("/bin/work").chmod(0o644)
    assert "not executable" in boot.find_obstacle(host, "a-b").message


def test_a_unit_that_failed_at_this_boot_will_fail_at_the_next(host):
    host.put("/proc/1/stat", f"1 (systemd) S 0 {'0 ' * 17}0 0\n")
    host.put("/proc/uptime", "0")
    has_run(host, Result="exit-code", ExecMainStatus=1)
    assert status(host) == "fault"
    host.shown["Job"] = 7
    assert status(host) is None
    del host.shown["Job"]
    host.put("/proc/uptime", "100")  # The unit's file is now newer than the boot.
    assert status(host) is None


def test_without_systemd_nothing_is_known(host):
    host.path("/run/systemd/system").rmdir()
    assert status(host) == "unknown"


@pytest.mark.parametrize(
    ("answer", "wanted_by", "expected"),
    [
        ("enabled", "", True),
        ("enabled-runtime", "x", False),
        ("generated", "multi-user.target", True),
        ("static", "", False),
    ],
)
def test_enabled_means_that_a_boot_starts_it(host, answer, wanted_by, expected):
    host.programs["systemctl"] = lambda words: (0, answer if words[0] == "is-enabled" else f"WantedBy={wanted_by}\n")
    assert is_enabled(host, "a-b") is expected


@pytest.mark.parametrize(("state", "frozen", "halted"), [("S", 0, None), ("T", 0, STOPPED), ("S", 1, FROZEN)])
def test_a_process_that_gets_no_time_is_halted(host, state, frozen, halted):
    host.put("/proc/9/stat", f"9 (a) {state} 1 {'0 ' * 17}0 0\n")
    host.put("/proc/9/cgroup", "0::/system.slice/a.service\n")
    host.put("/sys/fs/cgroup/system.slice/a.service/cgroup.events", f"populated 1\nfrozen {frozen}\n")
    assert read_process(host, 9).halted == halted
