import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Change
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.secrets import unified_diff
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.canaries import values_of
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.stages import (
    Circumstances,
    arrange,
    over_budget,
)
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.planning.text import plan_lines
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import HostPlan, Plan

ACS = Change("acs", "0000:17:01.0", "0x1d", "0x00", impact="jobs")
HCAS = Change("nccl", "NCCL_IB_HCA", None, "=mlx5_0")
COLLNET = Change("nccl", "NCCL_COLLNET_ENABLE", None, "1", fleet_wide=True)
ENGINE = Change("opensm", "routing_engine", "minhop", "ftree", impact="jobs")
REBOOT = Change("acs", "kernel command line", None, "pci=config_acs=...", impact="reboot")


def cluster(sizes, changes=(ACS,)):
    return {
        f"{rack}n{number}": HostPlan(rack, list(changes))
        for rack, size in sizes.items()
        for number in range(1, size + 1)
    }


def stages(hosts, now=None, **settings):
    circumstances = Circumstances(**{"gpu_nodes": len(hosts), **(now or {})})
    return arrange(hosts, parse_settings(settings), circumstances)


def names(*arguments, **settings):
    return [stage.name for stage in stages(*arguments, **settings)]


def test_the_fabric_goes_first_then_a_canary_its_rack_the_others_and_what_must_agree():
    hosts = cluster({"A-10": 3, "A-9": 2}, [ACS, COLLNET]) | {"sm1": HostPlan(None, [ENGINE]), "sm2": HostPlan()}
    arranged = stages(hosts, {"subnet_managers": ["sm1", "sm2"]})
    assert [(stage.name, len(stage.hosts)) for stage in arranged] == [
        ("fabric", 2),
        ("canary A-9n1", 1),
        ("rack A-9", 2),
        ("rack A-10", 3),
        ("fleet-wide canary A-9n1", 1),
        ("fleet-wide settings", 5),
    ]


def test_nodes_stop_asking_for_sharp_before_the_fabric_stops_offering_it():
    hosts = cluster({"a": 1}, [COLLNET]) | {"sm": HostPlan(None, [ENGINE])}
    assert names(hosts, {"subnet_managers": ["sm"], "fabric_last": True}) == ["fleet-wide settings", "fabric"]


def test_a_rack_with_nothing_to_change_has_no_stage_unless_an_earlier_run_left_it():
    hosts = cluster({"a": 1}) | cluster({"b": 2}, [])
    assert names(hosts) == ["rack a"]
    assert names(hosts, {"awaiting_gate": {"rack": {"bn1": set(), "bn2": set()}}}) == ["rack b", "rack a"]


def test_the_stated_order_comes_first_however_yaml_read_the_names():
    assert names(cluster({"01": 1, "02": 1, "03": 1}), rack_order=[3, "2"]) == ["rack 03", "rack 02", "rack 01"]


def test_a_rack_whose_window_is_open_goes_before_one_whose_window_is_not():
    opens = {"an1": 900.0, "bn1": 100.0}
    assert names(cluster({"a": 1, "b": 1}), {"opens": lambda hosts: opens[hosts[0]]}) == ["rack b", "rack a"]


def test_the_canary_is_idle_and_in_service_unless_it_is_named():
    hosts = cluster({"a": 3, "b": 2})
    assert names(hosts, {"down": {"an1"}, "busy": {"an2": 60}})[0] == "canary an3"
    assert names(hosts, canary="bn2")[:2] == ["canary bn2", "rack b"]
    assert names(hosts, canary="no")[0] == names(hosts, {"proven": values_of([ACS])})[0] == "rack a"


def test_a_value_that_only_a_later_rack_gets_has_a_canary_there():
    hosts = cluster({"a": 2}) | cluster({"b": 3}, [ACS, HCAS])
    assert [(stage.name, stage.hosts) for stage in stages(hosts)[2:]] == [
        ("canary bn1", ["bn1"]),
        ("rack b", ["bn2", "bn3"]),
    ]


def test_without_canaries_a_rack_with_a_new_value_still_goes_alone():
    hosts = cluster({"a": 1, "b": 1}) | cluster({"c": 1, "d": 1}, [ACS, HCAS])
    assert names(hosts, parallel_racks=3, canary=False) == ["rack a", "rack c", "racks b, d"]


def test_a_plan_folds_racks_that_are_alike():
    hosts = cluster(dict.fromkeys("abc", 1)) | cluster({"d": 1}, [HCAS])
    text = "\n".join(plan_lines(Plan(hosts=hosts, stages=stages(hosts)).seal()))
    assert "1-3. racks a, b, c, one at a time: drained first, about 5m each\n   an1,bn1,cn1\n" in text
    assert "4. rack d: drained first" in text


def test_a_plan_shows_a_policy_file_as_a_diff():
    diff = unified_diff("Default=0x7fff: ALL;\n", "Default=0x7fff: ALL;\nred=0x10: 0x1;\n")
    policy = Change("opensm", "/etc/opensm/partitions.conf", "1 lines (83f5)", "2 lines (9c1e)", diff=diff)
    hosts = {"sm": HostPlan(None, [policy])}
    lines = plan_lines(Plan(hosts=hosts, stages=stages(hosts, {"subnet_managers": ["sm"]})).seal())
    assert [line.strip() for line in lines[-4:]] == [
        "opensm    /etc/opensm/partitions.conf:",
        "@@ -1 +1,2 @@",
        "Default=0x7fff: ALL;",
        "+red=0x10: 0x1;",
    ]


def test_racks_go_together_after_the_first_as_far_as_the_budget_allows():
    hosts = cluster(dict.fromkeys("abcd", 2))
    assert names(hosts, parallel_racks=3, canary=False) == ["rack a", "racks b, c, d"]
    assert names(hosts, {"down": {"x"}}, parallel_racks=3, canary=False, max_unavailable=6) == [
        "rack a",
        "racks b, c",
        "rack d",
    ]


def test_the_budget_counts_nodes_already_down_once():
    hosts, settings = cluster({"a": 2, "b": 2}), parse_settings({"max_unavailable": "75%"})
    plan = Plan(hosts=hosts, stages=stages(hosts, canary=False))
    assert over_budget(settings, plan, plan.stages[0], {"an1", "bn1"}, 4) is None
    assert "Already down: bn[1-2]" in over_budget(settings, plan, plan.stages[0], {"bn1", "bn2"}, 4)


def test_a_budget_smaller_than_a_rack_is_refused():
    with pytest.raises(InputError, match="allows 2 nodes, but one rack has 3"):
        stages(cluster({"a": 3}), max_unavailable=2)


def test_only_a_site_that_asks_for_it_changes_a_rack_undrained():
    assert stages(cluster({"a": 1}, [HCAS]))[0].drains
    assert not stages(cluster({"a": 1}, [HCAS]), drain="disruptive")[0].drains
    assert stages(cluster({"a": 1}, [HCAS, ACS]), drain="disruptive")[0].drains


def test_a_plan_folds_alike_hosts_and_marks_disruption_and_reboots():
    hosts = {f"r01n{number:02d}": HostPlan("r01", [ACS, REBOOT]) for number in range(1, 19)}
    text = "\n".join(plan_lines(Plan(hosts=hosts, stages=stages(hosts, allow_reboot=True)).seal()))
    assert "   r01n[01-18]\n     acs       0000:17:01.0: 0x1d -> 0x00  [disrupts jobs]\n" in text
    assert "[needs a reboot]" in text
    assert "18 hosts in 2 stages, about 50m" in text


def test_the_state_folder_may_be_in_a_home_that_exists(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert parse_settings({"state_dir": "~/state"}).state_dir == tmp_path / "state"
    with pytest.raises(InputError, match=r"rollout_state_dir: .* Give the full path"):
        parse_settings({"state_dir": "~no-such-user/state"})


def test_every_bad_setting_is_named_at_once_and_the_webhook_is_not_shown():
    with pytest.raises(InputError) as raised:
        parse_settings({"soak": 90, "take": "nodes", "webhook_url": "hooks/s3cret", "override_reason": True})
    assert [problem.partition(":")[0] for problem in raised.value.problems] == [
        "rollout_override_reason",
        "rollout_take",
        "rollout_soak",
        "rollout_webhook_url",
    ]
    assert "s3cret" not in str(raised.value)
