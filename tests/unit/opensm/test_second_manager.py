"""No OpenSM is started on a UFM host, or beside one that runs outside its unit."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import election, proof
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.restore import restore
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.ufm import GV_CFG, UFM_CONFIG
from tests.unit.opensm.manager_host import CONFIG, ManagerHost
from tests.unit.opensm.test_fleet import facts, judged, turns
from tests.unit.opensm.test_host import SITE, UPDN, apply, look, wrong

UFM_UNIT = "/etc/systemd/system/ufm-enterprise.service"
PID, LOGIN = 2**24, "user.slice/user-0.slice/session-1.scope"
NAMED = {"service": "opensmd"}


@pytest.fixture
def host(tmp_path):
    return ManagerHost(tmp_path, SITE)


def roll_back(host, **declared):
    return restore(host, parse_settings(declared), backup_ids=["one"], check_mode=False)


@pytest.mark.parametrize("declared", [{}, NAMED])
@pytest.mark.parametrize("sign", [UFM_UNIT, "/var/lib/ufm_ha/ha_state", GV_CFG, "ufm_ha_cluster", "its OpenSM"])
def test_no_opensm_is_started_on_a_ufm_host(host, sign, declared):
    host.stop()
    if sign == "ufm_ha_cluster":
        host.which = lambda program, *_: program
    elif sign == "its OpenSM":
        host.spawn(PID, ["/opt/ufm/opensm/sbin/opensm", "--config", UFM_CONFIG], "system.slice/docker-1.scope")
    else:
        host.write_text(sign, "[Unit]\n")
    result = apply(host, **declared)
    assert (result["changed"], result["facts"]["opensm"]["ufm"], host.starts) == (False, True, 1)


def test_a_plain_opensm_on_a_ufm_host_is_a_fault_and_is_not_restarted(host):
    host.write_text(UFM_UNIT, "[Unit]\n")
    assert ("opensm.ufm", "fault", "opensmd") in wrong(look(host, **NAMED).assessment)
    with pytest.raises(HostError, match="not UFM's runs on a UFM host"):
        apply(host, **NAMED, **UPDN)
    assert host.starts == 1


def test_a_rollback_starts_no_opensm_where_ufm_was_installed_since(host):
    apply(host, **UPDN)
    proof.accept(host)
    host.stop()
    host.write_text(UFM_UNIT, "[Unit]\n")
    roll_back(host, **NAMED)
    assert (host.read_text(CONFIG), host.starts) == (SITE, 2)


def test_files_left_over_from_ufm_stop_neither_a_change_nor_its_restore(host, monkeypatch):
    monkeypatch.setattr(election, "SPAWN_SECONDS", 0)
    host.write_text(GV_CFG, "")
    host.fatal_keys = {("use_ucast_cache", "TRUE")}
    with pytest.raises(HostError, match="old files were restored"):
        apply(host, options={"use_ucast_cache": True})
    assert (host.read_text(CONFIG), look(host).seen.state) == (SITE, "master")


def test_no_opensm_is_started_in_a_group_that_has_a_ufm_host():
    hosts = {"a": facts("master", "1", ufm=True, pending=False, load=None), "b": facts("stopped", "2", load="start")}
    (problem,) = turns(**hosts)[1]
    assert problem.startswith("b: Another subnet manager of the inventory is a UFM host")
    assert ("opensm.ufm", "fault", "b") in judged(["1"], **hosts)


@pytest.mark.parametrize("declared", [{}, UPDN])
def test_an_opensm_outside_the_named_unit_is_not_taken_for_stopped(host, declared):
    host.stop()
    host.spawn(PID, ["opensm"], LOGIN)
    found = look(host, **NAMED, **declared).assessment.facts["opensm"]
    assert (found["state"], found["load"]) == ("unknown", None)
    with pytest.raises(HostError, match="runs outside the unit opensmd"):
        apply(host, **NAMED, **declared)
    assert (host.read_text(CONFIG), host.starts) == (SITE, 1)


def test_a_rollback_starts_no_opensm_beside_one_from_a_login(host):
    apply(host, **UPDN)
    host.stop()
    host.spawn(PID, ["opensm"], LOGIN)
    with pytest.raises(HostError, match="runs outside the unit opensmd"):
        roll_back(host, **NAMED)
    assert host.starts == 2


def test_a_failed_change_is_restored_beside_the_opensm_of_another_fabric(host, monkeypatch):
    def stop_only_ours():
        ManagerHost.stop(host)
        host.spawn(PID, ["opensm"], "system.slice/opensm-storage.service")

    monkeypatch.setattr(election, "SPAWN_SECONDS", 0)
    host.stop, host.fatal_keys = stop_only_ours, {("use_ucast_cache", "TRUE")}
    host.start()
    with pytest.raises(HostError, match="old files were restored"):
        apply(host, **NAMED, options={"use_ucast_cache": True})
    assert look(host, **NAMED).seen.state == "master"
