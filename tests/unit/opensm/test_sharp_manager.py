"""sharp_am: how jobs reach it, its release, its start, and when it is left running."""

from pathlib import Path

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import change, hello
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.service import DOCUMENTED_CONFIG, UNPROVED
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.switches import judge_switches
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import sharp
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost
from tests.unit.node.machines import Machine, server
from tests.unit.opensm.manager_host import NVIDIA, ManagerHost
from tests.unit.opensm.test_host import SITE, look, wrong

QUANTUM3 = 0xD2F4
NO_MANAGER = (1, "ERROR No Aggregation Manager (sharp_am) detected in sharp_create_job.")
PASSED = (0, "tree_type:LLT\ntree_type:SAT\nTest Passed.")


class SharpHost(ManagerHost):
    def __init__(self, root, release="3.11.0", protocol=2):
        super().__init__(root, SITE + "sharp_enabled 2\n", NVIDIA)
        self.release, self.protocol = release, protocol
        self.units["sharp_am.service"] = "ActiveState=active\n"

    def which(self, program, *directories):
        return program if program in ("opensm", "sharp_am") else None

    def run(self, argv, timeout=30, env=None, check=False):
        if argv[:2] == ["sharp_am", "-c"]:
            Path(argv[2]).write_text(f"smx_protocol {self.protocol}\nsmx_sock_interface (null)\n")
        if argv[0] == "sharp_am":
            return Completed(0, f"sharp_am (sharp) {self.release}\n", "")
        assert argv[:2] not in (["systemctl", "restart"], ["systemctl", "stop"])
        return super().run(argv, timeout, env, check)

    def assessed(self, **declared):
        return assess(self, parse_settings({"state": "enabled", **declared}), look(self))


def on_node(assessment, ipoib_up=True, chip="connectx7"):
    node = SurveyedHost([], facts={"node": {"ipoib_up": ipoib_up, "rails": [{"chip": chip}]}})
    return [each.status for each in sharp.judge({"a": SurveyedHost([], facts=assessment.facts), "n": node})]


@pytest.mark.parametrize(
    ("default", "text", "options", "is_needed"),
    [
        (2, "", {}, True),
        (1, "", {}, False),
        (1, "smx_protocol 2\n", {}, True),
        (2, "", {"smx_protocol": 1}, False),
        (2, "smx_sock_interface eth0\n", {}, False),
        (2, "smx_sock_interface ib0\n", {}, True),
    ],
)
def test_ipoib_is_needed_at_both_ends_exactly_when_sharp_am_is_reached_over_it(
    tmp_path, default, text, options, is_needed
):
    host = SharpHost(tmp_path, protocol=default)
    host.write_text(DOCUMENTED_CONFIG, text)
    host.write_text("/sys/class/net/eth0/type", "1")
    host.write_text("/sys/class/net/ib0/operstate", "down")
    assessment = host.assessed(options=options)
    assert [each.subject for each in assessment.findings if each.blocks] == ["IPoIB"] * is_needed
    assert assessment.facts["sharp"]["serves"] is not is_needed
    assert on_node(assessment, ipoib_up=False) == ["fault" if is_needed else "ok"]


@pytest.mark.parametrize(
    ("release", "opensm", "status"),
    [
        ("3.12.0", "5.19.0.MLNX", "fault"),
        ("3.12.0", "5.20.0", None),
        ("3.9.0", "5.19.0", None),
        ("?", "5.19", "advice"),
    ],
)
def test_the_release_of_sharp_must_fit_opensm(tmp_path, release, opensm, status):
    host = SharpHost(tmp_path, release)
    host.version = opensm
    assert wrong(host.assessed()) == ({("sharp.prerequisite", status, "release")} if status else set())


@pytest.mark.parametrize(("release", "status"), [("3.9.0", "fault"), ("3.10.3", "ok"), ("3.11.0", "ok")])
def test_the_release_of_sharp_must_know_the_chips(tmp_path, release, status):
    assert [each.status for each in judge_switches([QUANTUM3], True, release)] == [status]
    assert on_node(SharpHost(tmp_path, release).assessed(), chip="connectx8") == [status]


@pytest.mark.parametrize(
    ("answers", "wait", "status", "runs"),
    [
        ([NO_MANAGER, NO_MANAGER, PASSED], True, "ok", 3),
        ([NO_MANAGER] * 10, True, "fault", 4),
        ([NO_MANAGER, PASSED], False, "fault", 1),
        ([(1, "ERROR something else"), PASSED], True, "fault", 1),
    ],
)
def test_a_sharp_am_that_has_just_started_is_given_time_to_register(tmp_path, monkeypatch, answers, wait, status, runs):
    slept, left = [], list(answers)
    monkeypatch.setattr(hello.time, "sleep", slept.append)
    monkeypatch.setattr(hello.time, "monotonic", lambda: sum(slept))
    machine = Machine(tmp_path, server())
    machine.programs["sharp_hello"] = lambda _: left.pop(0)
    finding = hello.run_hello(machine, parse_settings({"ready_timeout": "30s"}), {}, wait)
    assert (finding.status, len(answers) - len(left)) == (status, runs)


@pytest.mark.parametrize("is_proved", [True, False])
def test_a_running_sharp_am_is_enabled_and_disabled_again_without_a_restart(tmp_path, is_proved):
    host, settings = SharpHost(tmp_path), parse_settings({"state": "enabled"})
    host.run(["systemctl", "disable", "sharp_am.service"])
    if not is_proved:
        host.write_text(UNPROVED, "")
    planned = host.assessed()
    assert [(each.target, each.impact) for each in planned.changes] == [("sharp_am.service", "none")]
    assert planned.facts["sharp"]["needs_proof"] is not is_proved

    change.change(host, settings, host.assessed, backup_id="one", check_mode=False)
    assert wrong(host.assessed()) == (set() if is_proved else {("sharp.proof", "unknown", None)})

    assert not change.stop_for_restore(host, ["one"], check_mode=False)["changed"]
    change.restore(host, settings, look(host).seen, backup_ids=["one"], resume=True, check_mode=False)
    assert host.read_text("/units/sharp_am.service") == "disabled"
