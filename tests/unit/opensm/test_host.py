"""Judging, changing and restoring one subnet manager."""

import contextlib
import json
import time

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import changing
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, RailwrightError
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import conf, election, load, proof
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.assess import examine
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.change import change
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.restore import restore
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.readers import manager as manager_reader
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import assess as sharp
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.change import restore as restore_sharp
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.settings import parse_settings as sharp_settings
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.switches import judge_switches
from tests.unit.opensm.manager_host import CONFIG, LOG, NVIDIA, ManagerHost

SITE = "# ours\nforce_log_flush TRUE\n"
UPDN = {"routing_algorithm": "updn", "root_guids": [1, 2]}


def look(host, **declared):
    return examine(host, parse_settings(declared))


def wrong(assessment):
    return {(each.check, each.status, each.subject) for each in assessment.findings if each.status != "ok"}


def apply(host, check_mode=False, **declared):
    return change(host, parse_settings(declared), backup_id="one", check_mode=check_mode, elsewhere={})


def test_a_change_is_previewed_made_once_and_restored(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    preview = apply(host, check_mode=True, **UPDN)
    assert (host.read_text(CONFIG), preview["changed"]) == (SITE, True)
    assert preview["facts"]["opensm"]["candidate"]["root_guids"] == ["0x0000000000000001", "0x0000000000000002"]
    assert "routing" in preview["changes"][0]["enables"]

    assert apply(host, **UPDN)["diff"] == preview["diff"]
    proof.accept(host)
    assert (apply(host, **UPDN)["changed"], host.starts, wrong(look(host, **UPDN).assessment)) == (False, 2, set())

    restore(host, parse_settings({}), backup_ids=["one"], check_mode=False)
    assert (host.read_text(CONFIG), look(host).seen.run.engine) == (SITE, "minhop")
    assert host.list_directory("/etc/opensm") == ["opensm.conf"]


def test_a_master_that_falls_back_restores_itself(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    host.failing_engines = {"updn"}
    with pytest.raises(HostError, match=r"fell back from updn to minhop.*cannot build lid matrices.*old files"):
        apply(host, **UPDN)
    assert (host.read_text(CONFIG), wrong(look(host).assessment)) == (SITE, set())


def test_a_daemon_that_does_not_come_back_gets_its_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(election, "SPAWN_SECONDS", 0)
    host = ManagerHost(tmp_path, SITE)
    host.fatal_keys = {("use_ucast_cache", "TRUE")}
    with pytest.raises(HostError, match="did not start again"):
        apply(host, options={"use_ucast_cache": True})
    assert (host.read_text(CONFIG), look(host).seen.state) == (SITE, "master")


def test_a_master_that_stalls_is_restarted_again(tmp_path, monkeypatch):
    monkeypatch.setattr(election, "STALL_SECONDS", 0)
    host = ManagerHost(tmp_path, SITE)
    host.stalls = 1
    assert (apply(host, **UPDN)["facts"]["opensm"]["engine"], host.starts) == ("updn", 3)


def first_reading(host):
    unset = dict.fromkeys(("opensm", "secrets", "sharp", "deep", "with_managers"))
    return manager_reader.read(host, {**unset, "wait": True})


@pytest.mark.parametrize("read", [first_reading, lambda host: proof.prove(host, parse_settings({}))])
def test_a_restart_that_an_interrupted_run_left_going_is_awaited(tmp_path, monkeypatch, read):
    host = ManagerHost(tmp_path, SITE)
    with contextlib.ExitStack() as earlier_run:
        earlier_run.enter_context(changing(host))
        host.stop()
        earlier_run.callback(host.start)
        monkeypatch.setattr(time, "sleep", lambda _: earlier_run.close())
        assert read(host)["facts"]["opensm"]["state"] == "master"


def test_a_file_that_cannot_be_written_costs_no_restart(tmp_path):
    class FullDisk(ManagerHost):
        def write_text(self, path, text, mode=0o644):
            if "updn" in text and path == CONFIG:
                raise HostError("No space left on device.")
            super().write_text(path, text, mode)

    host = FullDisk(tmp_path, SITE)
    with pytest.raises(HostError, match="No space left"):
        apply(host, **UPDN)
    assert (host.read_text(CONFIG), host.starts, host.list_directory("/etc/opensm")) == (SITE, 1, ["opensm.conf"])


@pytest.mark.parametrize(
    ("declared", "needed"),
    [
        ({}, None),
        ({"routing_algorithm": "minhop"}, None),
        ({"qos": True}, "reload"),
        ({"partitions": [{"name": "a", "pkey": 1, "members": "ALL"}]}, "reload"),
        ({"options": {"sweep_interval": None}}, "restart"),
        ({"options": {"use_ucast_cache": True}}, "restart"),
    ],
)
def test_only_what_needs_a_restart_gets_one(tmp_path, declared, needed):
    assert look(ManagerHost(tmp_path, SITE + "sweep_interval 5\n"), **declared).plan.load == needed


def test_a_file_saved_after_the_start_is_not_taken_as_loaded(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    host.start(ago=600)
    host.write_text(CONFIG, SITE + "use_ucast_cache TRUE\n")
    assert wrong(look(host).assessment) == {("opensm.loaded", "unknown", None)}
    assert look(host, options={"use_ucast_cache": True}).plan.load == "restart"


def test_a_stopped_daemon_is_drift_and_is_started(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    host.stop()
    assert wrong(look(host).assessment) == {("opensm.running", "drift", "OpenSM")}
    assert apply(host)["facts"]["opensm"]["state"] == "master"


def test_a_key_that_left_the_inventory_is_reported_and_kept(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    apply(host, options={"use_ucast_cache": True})
    proof.accept(host)
    assert wrong(look(host).assessment) == {("opensm.leftover_key", "advice", "use_ucast_cache")}
    assert look(host).plan.is_empty


@pytest.mark.parametrize(
    ("declared", "argv", "reason", "blocks"),
    [
        ({"adaptive_routing": True}, (), "This OpenSM cannot do adaptive routing", "*"),
        ({"sharp_state": "enabled"}, (), "This OpenSM cannot do SHARP", "*"),
        ({"options": {"sweep_intervall": 5}}, (), "Did you mean sweep_interval", "opensm"),
        ({"options": {"sweep_interval": "x"}}, (), "Parsing error in field sweep_interval", "opensm"),
        ({"priority": 3}, ("--priority=9",), "command line sets sm_priority", "opensm"),
        ({"qos": False}, ("-Q",), "command line sets qos", "opensm"),
        ({"routing_algorithm": "ftree"}, (), "ibnetdiscover failed", "opensm"),
    ],
)
def test_what_cannot_work_blocks_and_changes_nothing(tmp_path, declared, argv, reason, blocks):
    host = ManagerHost(tmp_path, SITE, argv=argv)
    assert {each.blocks for each in look(host, **declared).assessment.findings} == {(), (blocks,)}
    with pytest.raises(HostError, match=reason):
        apply(host, **declared)
    assert (host.read_text(CONFIG), host.starts) == (SITE, 1)


@pytest.mark.parametrize(("key", "spelt"), [("rtr_aguid_enable", "12"), ("fdr10", "12"), ("virt_enabled", "21")])
def test_true_and_false_are_spelt_as_each_three_way_key_reads_them(tmp_path, key, spelt):
    host = ManagerHost(tmp_path, SITE, {**NVIDIA, key: "0"})
    assert [look(host, options={key: value}).plan.declared[key] for value in (True, False)] == list(spelt)


@pytest.mark.parametrize("key", ["port_recovery_policy_enabled", "newer_feature_enabled"])
def test_true_is_not_guessed_at_for_a_numeric_key_whose_values_are_not_known(tmp_path, key):
    host = ManagerHost(tmp_path, SITE, {**NVIDIA, key: "0"})
    with pytest.raises(RailwrightError, match=f"{key} takes a number"):
        apply(host, options={key: True})
    assert look(host, options={key: 2}).plan.declared[key] == "2"


def test_ufm_is_told_the_setting_and_never_edited(tmp_path):
    path = "/opt/ufm/files/conf/opensm/opensm.conf"
    host = ManagerHost(tmp_path, SITE, argv=("--config", path))
    host.write_text(path, "routing_engine updn\n")
    with pytest.raises(
        HostError, match=r"In /opt/ufm\S+ set `routing_engine ar_updn`.*under \[Sharp\], set `sharp_enabled = true`"
    ):
        apply(host, routing_algorithm=6, sharp_state="enabled")
    assert host.read_text(path) == "routing_engine updn\n"
    assert look(host, routing_algorithm=6).assessment.changes == []
    host.write_text(path, "routing_engine ar_updn\nrouting_algorithm 6\n")
    fixes = {each.check: each.fix for each in look(host, routing_algorithm=6).assessment.findings}
    assert "by hand" in fixes["opensm.imaginary_key"]


def test_red_hat_keeps_its_file_in_etc_rdma(tmp_path):
    host = ManagerHost(tmp_path, SITE)
    host.write_text("/usr/libexec/opensm-launch", "#!/bin/bash\n")
    assert look(host).seen.installation.config_file == "/etc/rdma/opensm.conf"


def test_secrets_reach_neither_the_result_nor_syslog(tmp_path):
    host = ManagerHost(tmp_path, SITE + "m_key 0x0123feed\nsa_key=0x0456feed\ncc_key,0x0abcfeed\n")
    results = [apply(host, secrets=["sm_key 0x0789feed"], **UPDN), describe(look(host).assessment)]
    assert conf.number(conf.parse(host.read_text(CONFIG))["sm_key"]) == 0x0789FEED
    assert "feed" not in json.dumps(results) + host.read_text("/syslog")


@pytest.mark.parametrize(
    ("text", "declared", "mode", "advised"),
    [
        ("sm_key 0x0789feed\n", {}, 0o644, True),
        ("", {"secrets": ["m_key 0x0789feed"]}, 0o644, True),
        ("sm_key 0x0789feed\n", {}, 0o640, False),
        ("sm_key 0x0000000000000001\nm_key 0x0\n", {}, 0o644, False),
    ],
)
def test_a_secret_in_a_file_that_every_user_can_read_is_advice(tmp_path, text, declared, mode, advised):
    host = ManagerHost(tmp_path, SITE + text)
    host.path(CONFIG).chmod(mode)
    assert (("opensm.secret_file", "advice", CONFIG) in wrong(look(host, **declared).assessment)) == advised


def test_a_secret_on_the_command_line_wins_over_the_file_and_is_not_shown(tmp_path):
    host = ManagerHost(tmp_path, SITE, argv=("--smkey", "123feed"))
    assessment = look(host, secrets=["sm_key 0x0789feed"]).assessment
    assert [(each.check, each.subject) for each in assessment.findings if each.blocks] == [("opensm.config", "sm_key")]
    assert "feed" not in json.dumps(describe(assessment))
    assert not any(each.blocks for each in look(host, secrets=["sm_key 0x0123feed"]).assessment.findings)


def test_the_turn_for_shared_secrets_leaves_the_engine_for_later(tmp_path, monkeypatch):
    host = ManagerHost(tmp_path, SITE)
    monkeypatch.setattr(load.os, "kill", lambda *_: host.sweep())
    settings = parse_settings({**UPDN, "secrets": ["sm_key 7"]})
    change(host, settings, backup_id="one", check_mode=False, only_shared_secrets=True, elsewhere={})
    assert (host.read_text(CONFIG), host.starts) == (SITE + "sm_key 0x0000000000000007\n", 1)

    restore(host, settings, backup_ids=["one"], check_mode=False, only_shared_secrets=True)
    assert (host.read_text(CONFIG), host.starts, wrong(look(host).assessment)) == (SITE, 1, set())


def test_silent_mistakes_in_the_site_file_are_findings(tmp_path):
    host = ManagerHost(tmp_path, SITE + "qos true\nrouting_algorithm 6\nnonsense 1\n")
    assert wrong(look(host).assessment) == {
        ("opensm.syntax", "fault", "qos"),
        ("opensm.syntax", "fault", None),
        ("opensm.imaginary_key", "fault", "routing_algorithm"),
    }


def test_one_declared_key_changes_one_line_of_the_real_nvidia_file(tmp_path, samples):
    text = (samples / "sm/opensm-nvidia-fasrc.conf").read_text()
    declared = {"routing_algorithm": 6, "sharp_state": "enabled", "adaptive_routing_service_levels": [1]}
    plan = look(ManagerHost(tmp_path, text, conf.parse(text)), **declared).plan
    changed = [new for old, new in zip(text.split("\n"), plan.text.split("\n"), strict=True) if old != new]
    assert (changed, plan.edited_files) == (["ar_sl_mask 0x0002"], [])


def test_sharp_edits_the_file_that_the_unit_really_reads(tmp_path):
    host = ManagerHost(tmp_path, SITE, NVIDIA)
    host.write_text("/etc/sysconfig/sharp_am", 'CONF="-/opt/hpcx/sharp/conf/sharp_am.cfg"\n')
    host.units["sharp_am.service"] = (
        "ExecStart={ path=/s/sharp_am ; argv[]=/s/sharp_am -O $CONF ; pid=0 }\n"
        "Environment=CONF=-/etc/sharp/sharp_am.cfg\nEnvironmentFiles=/etc/sysconfig/sharp_am (ignore_errors=yes)\n"
    )
    partitions = [{"name": "sharp", "pkey": 0x11, "members": "ALL"}]
    settings = sharp_settings({"state": "enabled", "pkey": "0x11"})

    write, start = sharp.assess(host, settings, look(host, partitions=partitions)).steps
    assert (write.path, write.text, start.run) == ("/opt/hpcx/sharp/conf/sharp_am.cfg", "ib_qpc_pkey 0x8011\n", True)
    assert ("sharp.prerequisite", "fault", "pkey") in wrong(sharp.assess(host, settings, look(host)))


def test_sharp_am_is_not_stopped_on_a_host_that_may_be_the_master(tmp_path):
    host = ManagerHost(tmp_path, SITE + "sharp_enabled 2\n", NVIDIA)
    host.units["sharp_am.service"] = "ActiveState=active\nUnitFileState=enabled\n"
    host.write_text(LOG, "")
    settings, opensm = sharp_settings({"state": "enabled"}), look(host)

    assessment = sharp.assess(host, settings, opensm)
    assert (assessment.steps, wrong(assessment)) == ([], {("sharp.manager", "unknown", "sharp_am")})
    assert not restore_sharp(host, settings, opensm.seen, backup_ids=["one"], resume=True, check_mode=False)["changed"]


def test_sharp_is_blocked_by_minhop_and_by_a_missing_program(tmp_path):
    host = ManagerHost(tmp_path, SITE + "routing_engine minhop\n", NVIDIA)
    findings = sharp.assess(host, sharp_settings({"state": "enabled"}), look(host)).findings
    assert [each.message for each in findings if each.blocks] == [
        "SHARP is not installed in /opt/mellanox/sharp.",
        "SHARP cannot run over minhop.",
    ]
    assert {each.fix for each in findings if each.status == "drift"} == {
        "Fix the sharp.prerequisite problem on this host first, then run: railwright apply --tags opensm,sharp"
    }


@pytest.mark.parametrize(
    ("device_id", "streaming", "status"),
    [(0xD2F2, True, "ok"), (0xCF08, True, "fault"), (0xCF08, False, "ok"), (0xCB20, False, "fault")],
)
def test_sharp_needs_switches_that_aggregate(device_id, streaming, status):
    assert [each.status for each in judge_switches([0xD2F0, device_id], streaming)] == [status]
