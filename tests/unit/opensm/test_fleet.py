"""The subnet managers together: their order in a change, and what only a comparison shows."""

import pytest

from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import opensm, sharp
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.opensm_turns import plan_turns
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost

NAMES = ["a", "b"]


def facts(state, guid, **others):
    return {
        "state": state,
        "priority": 10,
        "master_priority": 0,
        "ufm": False,
        "build": "nvidia",
        "port_guids": [guid],
        "managers": NAMES,
        "known_managers": [],
        "allow_missing_managers": False,
        "configured": {"lmc": "0"},
        "to_be_changed": [],
        "candidate": {"keys": {}},
        "pending": True,
        "load": "restart",
        "shared_secrets": False,
    } | others


def turns(managers=NAMES, undoing=False, **by_host):
    readings = {host: each if "state" not in each else {"facts": {"opensm": each}} for host, each in by_host.items()}
    plan = plan_turns(readings, managers, undoing)
    return ["".join(turn["hosts"]) for turn in plan["turns"]], plan["problems"]


def judged(answering=(), **by_host):
    hosts = {host: SurveyedHost([], facts={"opensm": each}) for host, each in by_host.items()}
    listed = [{"guid": guid, "lid": 1, "priority": 1, "state": "standby"} for guid in answering]
    hosts["a"].facts["opensm_fabric"] = {"managers": listed}
    return {(each.check, each.status, each.host) for each in opensm.judge(hosts) if each.status != "ok"}


def test_stopped_hosts_go_first_and_the_master_last():
    hosts = {"a": facts("master", "1"), "b": facts("standby", "2"), "c": facts("stopped", "3")}
    assert turns(**hosts) == (["c", "b", "a"], [])


def test_shared_secrets_change_together_first_and_are_undone_last():
    hosts = {"a": facts("master", "1", shared_secrets=True), "b": facts("standby", "2", shared_secrets=True)}
    assert turns(**hosts)[0] == ["ba", "b", "a"]
    assert turns(undoing=True, **hosts)[0] == ["b", "a", "ba"]


@pytest.mark.parametrize("other", [{}, {"b": {"unreachable": True}}])
@pytest.mark.parametrize("state", ["master", "unknown"])
def test_the_master_is_not_restarted_while_a_host_was_not_read(other, state):
    (problem,) = turns(a=facts(state, "1"), **other)[1]
    assert "b is unreachable or left out" in problem


@pytest.mark.parametrize(
    ("managers", "host"),
    [
        (["a"], facts("master", "1")),
        (NAMES, facts("master", "1", allow_missing_managers=True)),
        (NAMES, facts("master", "1", load="reload")),
        (NAMES, facts("standby", "1")),
    ],
)
def test_a_change_that_cannot_leave_the_fabric_without_a_master_is_allowed(managers, host):
    assert turns(managers, a=host) == (["a"], [])


def test_the_master_is_not_restarted_while_the_other_host_cannot_stand_by():
    (problem,) = turns(a=facts("master", "1"), b=facts("discovering", "2", pending=False, load=None))[1]
    assert "b is not a standby" in problem


def test_one_host_that_cannot_be_read_stops_all():
    assert turns(a=facts("standby", "1"), b={"failed": True, "msg": "No opensm."})[1] == ["b: No opensm."]


def test_a_guid_that_one_host_lists_reaches_the_others():
    def listing(state, roots):
        return facts(
            state, state, pending=False, derived=["root_guid_file"], candidate={"keys": {}, "root_guids": roots}
        )

    assert turns(a=listing("master", ["0x1", "0x2"]), b=listing("standby", ["0x1"]))[0] == ["b"]


@pytest.mark.parametrize(
    ("a", "b", "found"),
    [
        (facts("master", "1"), facts("standby", "2"), set()),
        (facts("master", "1"), facts("standby", "2", priority=14), {("opensm.master", "fault", "a")}),
        (
            facts("master", "1", master_priority=15),
            facts("standby", "2", priority=14),
            {("opensm.master", "advice", "a")},
        ),
        (facts("master", "1"), facts("stopped", "2"), {("opensm.standby", "drift", "a")}),
        (
            facts("master", "1"),
            facts("master", "2"),
            {("opensm.master", "fault", "b"), ("opensm.standby", "unknown", "a")},
        ),
        (facts("master", "1"), facts("standby", "2", configured={"lmc": "1"}), {("opensm.alike", "fault", "b")}),
    ],
)
def test_the_election_and_the_files_are_compared(a, b, found):
    assert judged(["1", "2"], a=a, b=b) == found


def test_an_unknown_manager_is_reported_but_a_host_outside_the_limit_is_not():
    master = facts("master", "1", load=None)
    assert judged(["1", "2"], a=master) == set()
    assert judged(["1", "2", "3"], a=master, b=facts("standby", "2")) == {("opensm.stranger", "fault", "a")}
    assert judged(["1", "2", "3"], a=master | {"known_managers": ["3"]}, b=facts("standby", "2")) == set()


@pytest.mark.parametrize(("is_on", "blocks"), [(False, ("sharp",)), (True, ())])
def test_an_unsuitable_node_blocks_only_turning_sharp_on(is_on, blocks):
    hosts = {
        "a": SurveyedHost([], facts={"sharp": {"enabled": True, "streaming": True, "in_opensm": is_on}}),
        "n": SurveyedHost([], facts={"node": {"ipoib_up": False, "rails": [{"chip": "connectx5"}]}}),
    }
    assert [(each.host, each.status, each.blocks) for each in sharp.judge(hosts)] == [("n", "fault", blocks)] * 2
