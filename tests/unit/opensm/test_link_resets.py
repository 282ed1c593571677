"""Keys whose change takes every link down."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import load, proof
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.restore import restore
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.opensm_turns import plan_turns
from tests.unit.opensm.manager_host import CONFIG, NVIDIA, UPSTREAM, ManagerHost
from tests.unit.opensm.test_fleet import facts, judged, turns
from tests.unit.opensm.test_host import SITE, UPDN, apply, look

VLS = {"options": {"max_op_vls": 2}}
WITH_ACTIONS = {**NVIDIA, "max_neighbor_mtu": "0", "port_speed_change_action": "no_reset"}


def verdicts(host, **declared):
    return [each.status for each in look(host, **declared).assessment.findings if each.check == "opensm.link_reset"]


@pytest.mark.parametrize("check_mode", [True, False])
def test_a_key_that_resets_links_is_refused_without_consent(tmp_path, check_mode):
    host = ManagerHost(tmp_path, SITE)
    with pytest.raises(HostError, match=r"max_op_vls, every link will bounce.*opensm_allow_link_reset"):
        apply(host, check_mode, **VLS)
    assert host.read_text(CONFIG) == SITE


def test_with_consent_the_change_and_its_restore_warn_and_go_ahead(tmp_path, monkeypatch):
    host = ManagerHost(tmp_path, SITE)
    monkeypatch.setattr(load.os, "kill", lambda *_: host.sweep())
    order = plan_turns({"a": apply(host, check_mode=True, allow_link_reset=True, **VLS)}, ["a"])
    assert order["problems"] == []
    assert "new max_op_vls, every link will bounce" in order["warnings"][0]

    apply(host, allow_link_reset=True, **VLS)
    proof.accept(host)
    assert verdicts(host, **VLS) == []

    preview = restore(host, parse_settings({}), backup_ids=["one"], check_mode=True)
    order = plan_turns({"a": preview}, ["a"], undoing=True)
    assert order["problems"] == []
    assert "old max_op_vls again, every link will bounce" in order["warnings"][0]
    restore(host, parse_settings({}), backup_ids=["one"], check_mode=False)
    assert host.read_text(CONFIG) == SITE


@pytest.mark.parametrize(
    ("defaults", "text", "options", "resets"),
    [
        (UPSTREAM, "", {"max_op_vls": 5}, False),
        (UPSTREAM, "max_op_vls 2\n", {"max_op_vls": None}, True),
        (UPSTREAM, "", {"sweep_interval": 5, "force_link_speed": 7}, False),
        (WITH_ACTIONS, "", {"max_neighbor_mtu": 4}, True),
        (WITH_ACTIONS, "", {"force_link_speed": 7}, False),
        (WITH_ACTIONS, "port_speed_change_action physical\n", {"force_link_speed": 7}, True),
    ],
)
def test_only_a_new_effective_value_of_such_a_key_counts(tmp_path, defaults, text, options, resets):
    assert verdicts(ManagerHost(tmp_path, SITE + text, defaults), options=options) == ["fault"] * resets


def test_a_restart_that_would_load_someone_elses_edit_needs_consent_too(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    apply(host, **UPDN)
    proof.accept(host)
    host.write_text(CONFIG, host.read_text(CONFIG) + "max_op_vls 1\n")
    assert (verdicts(host, **UPDN), verdicts(host, routing_algorithm="minhop")) == ([], ["fault"])


def test_so_does_a_failover_to_a_standby_with_another_value():
    def pair(load="restart", **consent):
        master = facts("master", "1", load=load, candidate={"keys": {"max_op_vls": "5"}})
        return {"a": master, "b": facts("standby", "2", load=None, candidate={"keys": {"max_op_vls": "2"}}, **consent)}

    assert "Its max_op_vls differs, so every link will bounce" in turns(**pair())[1][0]
    assert judged(["1", "2"], **pair()) == {("opensm.link_reset", "fault", "b")}
    assert turns(**pair(load="reload"))[1] == turns(**pair(allow_link_reset=True))[1] == []


@pytest.mark.parametrize(("line", "expected"), [("max_op_vls 2\n", ["fault"]), ("sweep_interval 5\n", [])])
def test_so_does_a_restart_when_nothing_shows_what_the_master_has_loaded(tmp_path, line, expected):
    host = ManagerHost(tmp_path, SITE)
    look(host)
    host.write_text(CONFIG, SITE + line)
    assert verdicts(host) == []
    assert verdicts(host, **UPDN) == expected
    assert "fault" not in verdicts(host, allow_link_reset=True, **UPDN)
