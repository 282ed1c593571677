"""A subnet manager that is listed but silent, or a listing that failed."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed
from ansible_collections.railwright.fabric.plugins.module_utils.readers import manager as manager_reader
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import opensm
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.opensm_turns import plan_turns
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost
from tests.unit.opensm.manager_host import ManagerHost
from tests.unit.opensm.test_fleet import facts
from tests.unit.opensm.test_host import SITE, UPDN

OWN, SWITCH = 1, 7
SWITCH_GUID = f"0x{SWITCH:016x}"


class OnFabric(ManagerHost):
    """Each port's GUID is its LID."""

    master = None

    def __init__(self, root, listed=(OWN, SWITCH), answering=(OWN,), failing=()):
        super().__init__(root, SITE)
        self.listed, self.answering, self.failing = listed, answering, failing
        self.write_text("/sys/class/infiniband/a/ports/1/gids/0", "fe80:0000:0000:0000:0000:0000:0000:0001")

    def run(self, argv, timeout=30, env=None, check=False):
        if argv == ["sminfo"]:
            said = f"sminfo: sm lid {self.master} sm guid 0x{self.master}, activity count 9 priority 0 state 3 SMINFO"
            return Completed(0, said, "") if self.master else Completed(255, "", "sminfo: iberror: failed: query")
        if argv[0] == "sminfo" and int(argv[-1]) in self.answering:
            said = f"sminfo: sm lid {argv[-1]} sm guid 0x{argv[-1]}, activity count 9 priority 0 state 2 SMINFO_STANDBY"
            return Completed(0, said, "")
        if argv[0] != "saquery":
            return super().run(argv, timeout, env, check)
        if argv[1] in self.failing:
            return Completed(110, "", "Query SA failed: Connection timed out")
        ports = "".join(f"PortInfoRecord dump:\n\t\tEndPortLid..............{lid}\n" for lid in self.listed)
        answers = {
            "SMIR": f"SMInfoRecord dump:\n\t\tLID...................{OWN}\n",
            "-s": f"IsSM ports\n{ports}\nIsSMdisabled ports\n",
            "NR": f"NodeRecord dump:\n\t\tport_guid...............0x{argv[-1]:0>16}\n",
        }
        return Completed(0, answers[argv[1]], "")

    def reading(self, **declared):
        return manager_reader.read(self, {"opensm": {"managers": ["a"], **declared}, "with_managers": True})

    def problems(self, undoing=False, **declared):
        """What stops the bare role."""
        return plan_turns({"a": self.reading(**declared)}, ["a"], undoing)["problems"]

    def verdicts(self, **declared):
        """What drift and a plan get."""
        reading = self.reading(**declared)
        compared = map(vars, opensm.judge({"a": SurveyedHost([], facts=reading["facts"])}))
        ours = [each for each in (*reading["findings"], *compared) if each["check"] == "opensm.stranger"]
        return {(each["status"], bool(each.get("blocks"))) for each in ours}


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ({}, f"listed, but does not answer. (port {SWITCH_GUID}, LID 7)"),
        ({"answering": ()}, "listed, but does not answer"),
        ({"failing": ["NR"]}, "listed, but does not answer. (LID 7)"),
        ({"failing": ["-s"]}, "cannot be listed"),
        ({"failing": ["-s", "SMIR"]}, "cannot be listed"),
        ({"listed": range(1, 40), "answering": range(1, 33)}, "cannot be listed"),
    ],
)
def test_a_silent_manager_or_a_failed_listing_is_unknown_and_blocks_only_a_masters_restart(tmp_path, trouble, reason):
    host = OnFabric(tmp_path, **trouble)
    (problem,) = host.problems(**UPDN)
    assert reason in problem
    assert ("unknown", True) in host.verdicts(**UPDN)
    for declared in ({}, {"qos": True}, {**UPDN, "allow_silent_managers": True}):
        assert (host.verdicts(**declared), host.problems(**declared)) == ({("unknown", False)}, [])
    assert host.problems(undoing=True, **UPDN) == []


def test_silent_managers_are_known_by_their_guids_without_an_m_key(tmp_path):
    host, declared = OnFabric(tmp_path, answering=()), {**UPDN, "known_managers": [SWITCH_GUID]}
    assert (host.verdicts(**declared), host.problems(**declared)) == ({("ok", False)}, [])


def test_a_stopped_manager_is_started_on_a_fabric_without_a_master_but_not_beside_a_stranger(tmp_path):
    host = OnFabric(tmp_path, failing=["-s", "SMIR"])
    host.stop()
    assert host.problems() == []
    host.failing, host.answering = (), (OWN, SWITCH)
    assert "not in the inventory is standby" in host.problems()[0]


def beside(host, fabric):
    """What stops a run that has read only one of two subnet managers."""
    read = {"opensm": host, "opensm_fabric": {"listed": True, "managers": [], "silent": [], **fabric}}
    return plan_turns({"a": {"facts": read}}, ["a", "b"])["problems"]


OTHER = {"guid": "2", "lid": 2, "priority": 15, "state": "master"}


@pytest.mark.parametrize("fabric", [{"managers": [OTHER]}, {"silent": [OTHER]}, {"listed": False, "managers": [OTHER]}])
def test_no_opensm_is_started_under_a_master_that_was_not_read_and_may_be_ufm(fabric):
    (problem,) = beside(facts("stopped", "1", load="start"), fabric)
    assert "may be UFM" in problem
    assert beside(facts("stopped", "1", load="start", known_managers=["2"]), fabric) == []
    assert beside(facts("stopped", "1", load="start"), {"listed": False}) == []


def test_a_master_that_refuses_the_listing_is_still_found(tmp_path):
    host = OnFabric(tmp_path, failing=["-s", "SMIR"])
    host.stop()
    host.master = SWITCH
    assert "may be UFM" in host.problems()[0]


def test_a_stranger_is_not_taken_for_the_host_that_a_restart_may_do_without():
    fabric = {"managers": [{**OTHER, "state": "standby"}]}
    (problem,) = beside(facts("master", "1", allow_missing_managers=True), fabric)
    assert "opensm_known_managers" in problem
    assert beside(facts("master", "1", allow_missing_managers=True, known_managers=["2"]), fabric) == []
