"""The guards and the endings that seeded sequences seldom or never reach."""

import json
import re

import pytest

from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.steps import table
from tests.simulator.cluster import Cluster
from tests.simulator.hosts import NCCL_CONF, REGISTER
from tests.simulator.managers import DISABLED, LOADED, SHARP_AM, SHARP_DISABLED
from tests.simulator.test_known_faults import APPLY, COLLNET, ROLLBACK, expect, files

LOCK = "/var/lib/railwright/rollout-lock.json"


@pytest.fixture
def cluster():
    with Cluster() as cluster:
        yield cluster


def journal(cluster):
    return json.loads(max(cluster.folder.glob("state/rollouts/*/journal.json")).read_text())["entries"]


def test_jobs_are_held_for_one_pass_over_the_nodes(cluster):
    expect(0, cluster.playbook())
    held = cluster.trace[cluster.trace.index("after journal: fleet-wide settings: draining") :]
    held = held[: held.index("after journal: fleet-wide settings: released")]
    assert sorted(
        line
        for line in held
        if line.endswith(tuple(cluster.nodes)) and line.split()[0] not in ("write", ">", "scheduler_nodes")
    ) == [f"nccl on {name}" for name in cluster.nodes]


def test_a_node_that_cannot_take_the_fleet_wide_files_stops_the_stage_before_any_job_is_held(cluster):
    cluster.at(
        "after journal: fleet-wide canary r1n1: canary passed",
        lambda: setattr(cluster.nodes["r2n1"], "read_only", True),
    )
    assert "r2n1: Cannot write" in expect(1, cluster.railwright(*APPLY))
    assert list(cluster.slurm.drained()) == ["r1n1"]


def test_a_fleet_wide_value_that_fails_on_its_canary_reaches_no_other_node(cluster):
    cluster.variables["rollout_gate_commands"] = ["site-check"]
    cluster.site_check = lambda host: int(COLLNET in host.settings())
    assert "fleet-wide canary r1n1 failed its gate" in expect(1, cluster.railwright(*APPLY))
    assert list(cluster.slurm.drained()) == ["r1n1"]
    assert not [entry for entry in journal(cluster) if entry["stage"] == "fleet-wide settings"]


def test_a_node_that_misses_the_switch_over_is_held_and_the_plan_says_so(cluster):
    cluster.nodes["r2n1"].link = "lost"
    assert "r2n1 will differ from the other nodes" in expect(0, cluster.railwright(*APPLY)).partition("[1/")[0]
    assert list(cluster.slurm.drained()) == ["r2n1"]


def test_the_switch_over_waits_while_most_nodes_are_lost(cluster):
    cluster.nodes["r1n2"].link = cluster.nodes["r2n1"].link = "lost"
    output = expect(0, cluster.railwright(*APPLY))
    assert "most cannot be read" in output
    assert "is complete" not in output
    assert cluster.slurm.drained() == {}


def test_a_node_under_repair_stays_drained_from_its_rack_stage_to_the_fleet_wide_one(cluster):
    expect(0, cluster.playbook())
    cluster.nodes["r2n1"].image()
    cluster.rules.disturbed(cluster.nodes["r2n1"])
    expect(0, cluster.playbook())
    assert [entry["stage"] for entry in journal(cluster) if entry["event"] == "released"] == ["fleet-wide settings"]


@pytest.mark.parametrize(
    ("host", "declared", "check"),
    [
        ("r2n1", {"nccl_env_host": {"NCCL_PROTO": "LL"}}, "nccl.agreement"),
        ("sm2", {"opensm_options": {"sweep_interval": 5}}, "opensm.alike"),
    ],
)
def test_a_plan_that_would_set_one_host_apart_is_refused(cluster, host, declared, check):
    cluster.host_variables[host] = declared
    assert f"add {check} to rollout_gate_ignore" in expect(3, cluster.railwright(*APPLY))


def test_a_rack_that_was_rolled_back_alone_is_resumed_when_the_rest_follow(cluster):
    untuned = files(cluster)
    expect(0, cluster.playbook())
    output = expect(0, cluster.railwright(*ROLLBACK, "--rack", "r1"))
    assert "NCCL_COLLNET_ENABLE: 1 -> (none)" in output
    assert list(cluster.slurm.drained()) == ["r1n1", "r1n2"]
    expect(0, cluster.railwright(*ROLLBACK))
    assert (files(cluster), cluster.slurm.drained()) == (untuned, {})


def test_a_rack_and_then_the_whole_rollout_are_rolled_back(cluster):
    untuned = files(cluster)
    expect(0, cluster.playbook())
    passed = [entry["stage"] for entry in journal(cluster) if entry["event"] == "passed"]
    assert passed == ["fabric", "rack r1", "rack r2", "fleet-wide settings"]
    tuned = files(cluster)

    assert '"status": "done"' in expect(0, cluster.railwright(*ROLLBACK, "--rack", "r2", "--format", "json"))
    assert files(cluster) == tuned | {"r2n1": untuned["r2n1"]}
    assert "differ from other racks" in cluster.slurm.drained()["r2n1"]

    expect(0, cluster.playbook("rollback"))
    assert (files(cluster), journal(cluster)[-1]["event"]) == (untuned, "rolled back")


def test_a_fault_in_rack_2_restores_it_and_spares_rack_3():
    with Cluster((1, 2, 1), rollout_gate_commands=["site-check"]) as cluster:
        cluster.site_check = lambda host: int(host.name == "r2n2")
        before = files(cluster, "r2n1", "r2n2", "r3n1")
        expect(1, cluster.railwright(*APPLY))
        assert "gate failed" in expect(1, cluster.railwright("status"))
        assert (cluster.nodes["r1n1"].files[REGISTER], files(cluster, *before)) == ("0x00", before)
        assert list(cluster.slurm.drained()) == ["r2n2"]
        assert "rack r3" not in {entry["stage"] for entry in journal(cluster)}


def test_each_command_that_drift_offers_fixes_what_it_stands_under(cluster):
    expect(0, cluster.playbook())
    cluster.nodes["r1n2"].image()
    cluster.rules.disturbed(cluster.nodes["r1n2"])
    commands = re.findall(r"Fix: railwright (apply .*)", expect(3, cluster.railwright("drift")))
    assert commands == ["apply --limit r1n2 --tags acs", "apply --tags nccl"]
    for command in commands:
        expect(0, cluster.railwright(*command.split(), "--yes"))
    assert "All is well" in expect(0, cluster.railwright("drift"))
    assert cluster.slurm.drained() == {}


def test_an_edit_after_the_rollback_was_shown_is_not_overwritten(cluster):
    expect(0, cluster.playbook())
    cluster.at("after journal: rolling back", lambda: cluster.nodes["r1n1"].edit(NCCL_CONF, "NCCL_IB_HCA", "=mlx5_1"))
    assert "r1n1: nccl /etc/nccl.conf: NCCL_IB_HCA has been edited" in expect(2, cluster.railwright(*ROLLBACK))
    assert "NCCL_IB_HCA==mlx5_1" in cluster.nodes["r1n1"].files[NCCL_CONF]


def test_a_register_that_will_not_go_back_is_not_called_restored(cluster):
    expect(0, cluster.playbook())
    cluster.nodes["r2n1"].is_stuck = True
    assert "r2n1: Not everything could be restored" in expect(1, cluster.railwright(*ROLLBACK))
    assert (list(cluster.slurm.drained()), cluster.nodes["r1n1"].files[REGISTER]) == (["r2n1"], "0x1d")
    cluster.nodes["r2n1"].is_stuck = False
    expect(0, cluster.railwright(*ROLLBACK))
    assert cluster.slurm.drained() == {}


def test_a_setting_that_comes_back_after_its_restore_is_caught_by_the_read_back(cluster):
    def undo_the_restore():
        cluster.at("backups on r2n1", lambda: cluster.nodes["r2n1"].files.update({REGISTER: "0x00"}))

    expect(0, cluster.playbook())
    cluster.at("after journal: rack r2: restoring", undo_the_restore)
    assert "r2n1: acs ACS of 0000:17:01.0 is 0x00, and was 0x1d" in expect(1, cluster.railwright(*ROLLBACK))


def test_a_cluster_whose_nodes_have_all_lost_their_backups_is_not_idled(cluster):
    expect(0, cluster.playbook())
    for node in cluster.nodes.values():
        node.forget()
    assert "too many to take out of service" in expect(1, cluster.railwright(*ROLLBACK))
    assert cluster.slurm.drained() == {}


def test_nodes_that_no_rollback_can_finish_with_do_not_forbid_a_rollout():
    with Cluster((3, 1)) as cluster:
        expect(0, cluster.playbook())
        cluster.at("after journal: rack r2: restoring", cluster.kill)
        cluster.playbook("rollback")
        for node in cluster.nodes.values():
            node.forget()
        expect(1, cluster.railwright(*ROLLBACK))
        expect(0, cluster.railwright(*APPLY))


def test_a_rollout_is_undone_only_after_the_later_one_and_only_whole_roles(cluster):
    expect(0, cluster.playbook())
    assert "Use --tags acs,nccl" in expect(2, cluster.railwright(*ROLLBACK, "--tags", "acs"))
    cluster.variables["nccl_env"] = {"NCCL_IB_TIMEOUT": 19}
    expect(0, cluster.playbook())
    assert "Undo that one first with `railwright rollback 00002-" in expect(2, cluster.railwright(*ROLLBACK, "1"))


def test_a_value_declared_during_a_soak_is_no_failure_of_it(cluster):
    cluster.variables["rollout_soak"] = "10m"
    cluster.at("sleep", cluster.kill)
    cluster.playbook()
    cluster.variables["nccl_env"] = {"NCCL_IB_TIMEOUT": 19}
    expect(0, cluster.railwright(*APPLY))


def test_a_node_that_can_no_longer_be_read_pauses_its_stage_and_is_no_stale_plan(cluster):
    cluster.at("after journal: rack r1: released", lambda: setattr(cluster.nodes["r2n1"], "is_unreadable", True))
    assert "r2n1: acs.effective: A bridge's ACS bits are not known" in expect(5, cluster.railwright(*APPLY))


def test_a_gate_that_fails_after_the_window_restores_in_the_next(cluster):
    def fault_and_close():
        cluster.nodes["r1n1"].has_fault = True
        cluster.close_window()

    cluster.at("after journal: canary r1n1: changing", lambda: cluster.at("node_info on r1n1", fault_and_close))
    assert "nothing is restored yet" in expect(5, cluster.railwright(*APPLY))
    cluster.next_window()
    assert "It is restored as it was" in expect(1, cluster.railwright(*APPLY))
    assert cluster.nodes["r1n1"].files[REGISTER] == "0x1d"


def test_a_reboot_is_awaited_and_a_rollback_holds_the_node_for_another():
    with Cluster((1,), needs_reboot=True) as cluster:
        assert "Reboot pending on r1n1" in expect(5, cluster.railwright(*APPLY))
        cluster.variables["rollout_allow_reboot"] = True
        expect(0, cluster.railwright(*APPLY))
        cluster.variables["acs_policy"] = "audit"
        assert "until a reboot" in expect(0, cluster.railwright(*ROLLBACK))


def test_a_saved_plan_does_not_go_on_after_a_failover(cluster):
    expect(0, cluster.railwright("plan", "-o", file := cluster.folder / "plan.json", "--limit", "gpu_nodes"))
    cluster.at("after journal: rack r1: changing", lambda: cluster.managers["sm1"].files.pop(LOADED))
    for _ in range(2):
        assert "sm1 was the master" in expect(5, cluster.railwright("apply", file, "--limit", "gpu_nodes"))


def test_a_drain_that_a_hung_host_gets_too_late_is_not_made(cluster):
    cluster.at("after journal: canary r1n1: draining", lambda: setattr(cluster.nodes["r1n2"], "link", "hung"))
    expect(5, cluster.railwright(*APPLY))
    cluster.wake(cluster.nodes["r1n2"])
    assert cluster.slurm.drained() == {}


def test_an_exception_in_a_step_still_resumes_nodes_writes_the_journal_and_frees_the_lock(cluster, monkeypatch):
    monkeypatch.setitem(table.OF_STATES, "approve", lambda rollout: 1 / 0)
    monkeypatch.setattr(cluster.rules, "after_command", lambda ending: None)
    assert "ZeroDivisionError" in expect(1, cluster.railwright(*APPLY, "--skip-tags", "opensm,sharp"))
    assert [entry["event"] for entry in journal(cluster)] == ["started", "draining", "released", "failed"]
    assert (cluster.slurm.drained(), LOCK in cluster.managers["sm1"].files) == ({}, False)


def test_a_plan_says_where_the_window_is_always(cluster):
    assert "`always`" not in expect(0, cluster.railwright("plan"))
    cluster.host_variables["r2n1"] = {"rollout_windows": "always"}
    assert (
        "The maintenance window is `always` for r2n1, so the work starts at once" in cluster.railwright("plan").output
    )
    cluster.variables["rollout_windows"] = "always"
    assert "is `always` for r1n[1-2],r2n1,sm[1-2]," in expect(0, cluster.playbook())
    assert "is `always` for r1n[1-2],r2n1,sm[1-2]," in expect(0, cluster.railwright(*ROLLBACK))


def test_check_mode_writes_nothing(cluster):
    before = {name: dict(host.files) for name, host in cluster.hosts.items()}
    assert "would change nccl on r1n[1-2],r2n1" in expect(0, cluster.playbook(check_mode=True))
    assert ({name: host.files for name, host in cluster.hosts.items()}, list(cluster.folder.glob("state"))) == (
        before,
        [],
    )
    expect(0, cluster.playbook())
    tuned = {name: dict(host.files) for name, host in cluster.hosts.items()}
    assert "would restore sm[1-2]" in expect(0, cluster.playbook("rollback", check_mode=True))
    assert {name: host.files for name, host in cluster.hosts.items()} == tuned


def test_waiting_sleeps_until_the_window_that_windows_names(cluster):
    cluster.close_window()
    assert "Tue 2027-03-02 02:00 UTC until" in expect(0, cluster.railwright("windows"))
    expect(5, cluster.railwright(*APPLY))
    expect(0, cluster.railwright(*APPLY, "--wait"))


def test_what_is_not_declared_or_misspelt_is_refused_at_once(cluster):
    cluster.variables |= {"rollout_windows": None, "rollout_scheduler": None}
    refusal = expect(2, cluster.railwright(*APPLY))
    assert "rollout_windows: always" in refusal
    assert "rollout_scheduler: slurm" in refusal
    cluster.variables |= {"rollout_rack_order": ["r22"], "rollout_canary": "r1n11"}
    assert expect(2, cluster.railwright(*APPLY)).count("Did you mean") == 2


def test_a_live_lock_pauses_another_run_until_it_is_released_by_name(cluster):
    cluster.managers["sm2"].files[LOCK] = json.dumps({"holder": {"id": "far", "who": "ops@elsewhere"}})
    assert "railwright unlock far" in expect(5, cluster.railwright(*APPLY))
    expect(0, cluster.railwright("unlock", "far"))
    cluster.at("after journal: rack r1: released", lambda: cluster.managers["sm1"].files.pop(LOCK))
    assert "lock was released by someone else" in expect(5, cluster.railwright(*APPLY))


def test_drift_cannot_pass_while_the_scheduler_is_down(cluster):
    expect(0, cluster.playbook())
    cluster.slurm.is_down = True
    assert "rollout.drained" in expect(4, cluster.railwright("drift"))


def test_a_node_that_is_resumed_with_an_old_fault_is_named(cluster):
    cluster.nodes["r1n2"].has_fault = True
    ending = expect(0, cluster.railwright(*APPLY)).partition("is complete.")[2]
    assert (
        ending.strip() == "r1n2: resumed with a fault that a rollout cannot fix. gpudirect.pcie_link: A link's width."
    )


def with_disabled_units(cluster):
    for manager in cluster.managers.values():
        manager.files[DISABLED] = ""
    return cluster


@pytest.mark.slow
def test_a_unit_that_a_rollout_enabled_is_disabled_by_its_rollback_wherever_it_was_killed():
    fabric = (*APPLY, "--tags", "opensm,sharp")
    with Cluster() as cluster:
        expect(0, with_disabled_units(cluster).railwright(*fabric))
    assert {manager.at_boot for manager in cluster.managers.values()} == {"enabled"}
    ticks = [line for line in cluster.trace if line[:2] not in ("$ ", "> ")]
    writes = [number for number, what in enumerate(ticks, 1) if what.startswith("write on sm")]
    assert len(writes) > 10
    for moment in writes:
        with Cluster() as other:
            with_disabled_units(other).at(moment, other.kill)
            assert other.railwright(*fabric).code is None
            ending = other.railwright(*ROLLBACK)
            assert ending.code == 0 or "No rollout is recorded" in ending.output
            assert {manager.at_boot for manager in other.managers.values()} == {"disabled"}


def test_a_link_reset_needs_consent_and_its_plan_and_rollback_say_so(cluster):
    cluster.variables["opensm_options"] = {"max_op_vls": 2}
    bounce, before = "max_op_vls, every link will bounce", files(cluster)
    for ending in (cluster.playbook(), cluster.railwright(*APPLY)):
        assert ending.code != 0
        assert bounce in " ".join(ending.output.split())
    assert files(cluster) == before
    cluster.variables["opensm_allow_link_reset"] = True
    assert bounce in " ".join(expect(0, cluster.railwright(*APPLY)).partition("[1/")[0].split())
    del cluster.variables["opensm_allow_link_reset"]
    shown = expect(0, cluster.railwright(*ROLLBACK)).partition("[1/")[0]
    assert "old max_op_vls again, every link will bounce" in " ".join(shown.split())


def test_enabling_a_running_sharp_am_is_planned_and_undone_without_a_restart(cluster):
    expect(0, cluster.playbook())
    master = cluster.master
    master.files[SHARP_DISABLED] = ""
    cluster.rules.disturbed(master)
    for command, is_disabled in ((APPLY, False), (ROLLBACK, True)):
        output = expect(0, cluster.railwright(*command))
        assert re.findall(r"(?m)^ +(?:sharp|opensm) +(\S+):", output) == ["sharp_am.service"]
        assert (SHARP_DISABLED in master.files, SHARP_AM in master.files) == (is_disabled, True)


def hold_the_lock(cluster):
    cluster.managers["sm2"].files[LOCK] = json.dumps({"holder": {"id": "far", "who": "ops@elsewhere"}})
    return lambda: cluster.managers["sm2"].files.pop(LOCK)


def use_up_the_budget(cluster):
    cluster.variables["rollout_max_unavailable"] = sum(name.startswith("r1") for name in cluster.nodes)
    cluster.slurm.nodes["r2n1"].reason = "bad DIMM"
    return lambda: setattr(cluster.slurm.nodes["r2n1"], "reason", None)


def power_up_a_node(cluster):
    cluster.slurm.start_job("r1n1", 3000)
    cluster.slurm.nodes["r1n1"].is_powering_up = True
    return lambda: setattr(cluster.slurm.nodes["r1n1"], "is_powering_up", False)


@pytest.mark.parametrize("obstruct", [hold_the_lock, use_up_the_budget, power_up_a_node])
@pytest.mark.parametrize(("minutes", "readings"), [(10, 1), (45, 2)])
def test_waiting_reads_the_cluster_again_only_when_the_cause_has_gone_or_after_half_an_hour(
    cluster, obstruct, minutes, readings
):
    clear, ends = obstruct(cluster), cluster.now + 60 * minutes

    def clear_when_due():
        if cluster.now < ends:
            cluster.at(1, clear_when_due)
        else:
            clear()
            cluster.trace.append("cleared")

    cluster.at(1, clear_when_due)
    expect(0, cluster.railwright(*APPLY, "--wait"))
    waiting = cluster.trace[cluster.trace.index("step begin", cluster.trace.index("step verdict")) :]
    assert waiting[: waiting.index("cleared")].count("step begin") == readings
    next_run = waiting[waiting.index("cleared") : waiting.index("step begin", waiting.index("cleared"))]
    assert next_run.count("sleep") <= 2
