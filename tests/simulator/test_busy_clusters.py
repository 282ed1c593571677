"""Clusters that are never idle: nodes as they fall free, reservations, a drain for the fabric, and two schedulers."""

import json

import pytest

from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.steps import gathering
from tests.simulator import stories
from tests.simulator.cluster import DAY, HOUR, OPENS, Cluster
from tests.simulator.hosts import REGISTER
from tests.simulator.slurm import SlurmNode
from tests.simulator.test_known_faults import APPLY, ROLLBACK, expect
from tests.simulator.test_other_sites import COMMANDS

# Nothing changes in the fabric or for the whole fleet.
RACKS = ("--tags", "acs")


def changed(cluster):
    return [name for name, node in cluster.nodes.items() if node.files[REGISTER] == "0x00"]


def stages(output):
    return [line.partition("] ")[2].partition(":")[0] for line in output.splitlines() if "passed its gate" in line]


def watch(cluster, look):
    """Returns a list that gets what `look` sees at each tick."""
    seen, tick = [], cluster.tick
    cluster.tick = lambda what: (seen.append(look()), tick(what))
    return seen


def test_a_plan_names_the_jobs_in_the_way_and_what_draining_costs():
    with Cluster((2, 2), rollout_canary=False, rollout_stage_duration="15m") as cluster:
        cluster.slurm.start_job("r1n1", HOUR, limit=HOUR / 2)
        cluster.slurm.start_job("r2n2", HOUR)
        text = expect(0, cluster.railwright("plan"))
        plan = json.loads(expect(0, cluster.railwright("plan", "--format", "json", *RACKS)))
    assert "In the way of rack r1: 1 job (100) on r1n1; free by Mon 2027-03-01 02:31" in text
    assert "In the way of rack r2: 1 job (103) on r2n2; no time limit on 103" in text
    assert "2 jobs (100, 103) will run through the restart" in text
    # 16 GPUs for the stage's quarter of an hour, and 8 until the job's limit or rollout_drain_timeout.
    assert [stage["idle_gpu_hours"] for stage in plan["stages"]] == [pytest.approx(8, abs=0.1), 12]


@pytest.mark.parametrize("way", ["playbook", "railwright"])
def test_every_other_node_changes_at_once_and_the_busy_one_when_its_job_ends(way):
    with Cluster((3, 2), rollout_take="node") as cluster:
        cluster.slurm.start_job("r1n1", 1800)
        seen = watch(cluster, lambda: (cluster.slurm.is_busy("r1n1"), changed(cluster), list(cluster.slurm.drained())))
        output = expect(0, cluster.playbook() if way == "playbook" else cluster.railwright(*APPLY))
        assert [each for each in seen if each[0]][-1] == (True, ["r1n2", "r1n3", "r2n1", "r2n2"], ["r1n1"])
        assert stages(output)[1:4] == ["r1n2 of rack r1", "r2n[1-2],r1n3 of racks r1, r2", "r1n1 of rack r1"]
        assert (len(changed(cluster)), cluster.slurm.drained()) == (5, {})
        expect(0, cluster.railwright(*ROLLBACK, "--rack", "r1", "-e", "rollout_allow_disagreement=true"))
        assert changed(cluster) == ["r2n1", "r2n2"]


def test_a_job_that_outlasts_the_wait_leaves_only_its_node_and_that_in_service():
    with Cluster((2, 2), rollout_take="node") as cluster:
        cluster.slurm.start_job("r1n2", DAY)
        assert "No node has fallen free in 1h, so r1n2 are left" in expect(5, cluster.railwright(*APPLY))
        assert (changed(cluster), cluster.slurm.drained()) == (["r1n1", "r2n1", "r2n2"], {})
        expect(0, cluster.railwright(*APPLY, "--wait"))
        assert len(changed(cluster)) == 4


def test_the_budget_holds_and_goes_to_the_nodes_that_are_sure_to_fall_free():
    with Cluster((4, 2), rollout_take="node", rollout_max_unavailable=3) as cluster:
        cluster.slurm.nodes["r2n2"].reason = "bad fan"
        for name, seconds in {"r1n1": DAY, "r1n2": DAY, "r1n3": 600, "r1n4": 900}.items():
            cluster.slurm.start_job(name, seconds, limit=seconds)
        seen = watch(cluster, lambda: len(cluster.slurm.drained()))
        expect(5, cluster.railwright(*APPLY, *RACKS))
        assert (max(seen), changed(cluster)) == (3, ["r1n3", "r1n4", "r2n1", "r2n2"])
        assert cluster.slurm.drained() == {"r2n2": "bad fan"}


def test_a_named_canary_goes_first_even_if_it_is_busy():
    with Cluster((2, 2), rollout_take="node", rollout_canary="r2n2") as cluster:
        cluster.slurm.start_job("r2n2", 600)
        assert stages(expect(0, cluster.railwright(*APPLY, *RACKS)))[0] == "r2n2 of rack r2"


def test_a_canary_that_fails_stops_everything_and_the_nodes_that_waited_are_resumed():
    with Cluster((2, 2), rollout_take="node", rollout_gate_commands=["site-check"]) as cluster:
        cluster.slurm.start_job("r2n1", 600)
        cluster.site_check = lambda host: 1
        expect(1, cluster.railwright(*APPLY, *RACKS))
        assert (changed(cluster), list(cluster.slurm.drained())) == ([], ["r1n1"])


def test_a_rack_whose_window_is_closed_is_passed_over_and_never_drained():
    later = {"r1": [{"cron": "0 4 * * *", "duration": "1h", "timezone": "UTC"}]}
    with Cluster((2, 2), rollout_take="node", rollout_rack_windows=later) as cluster:
        seen = watch(cluster, lambda: set(cluster.slurm.drained()))
        assert "The next opens Mon 2027-03-01 04:00" in expect(5, cluster.railwright(*APPLY, *RACKS))
        assert (changed(cluster), set().union(*seen)) == (["r2n1", "r2n2"], {"r2n1", "r2n2"})


def test_a_node_that_someone_resumes_while_it_is_awaited_pauses_the_rollout():
    with Cluster((2, 1), rollout_take="node") as cluster:
        cluster.slurm.start_job("r1n1", 600)
        cluster.at("sleep", lambda: setattr(cluster.slurm.nodes["r1n1"], "reason", None))
        assert "Someone has resumed r1n1" in expect(5, cluster.railwright(*APPLY, *RACKS))


def test_a_run_that_has_had_its_share_of_stages_is_followed_by_another(monkeypatch):
    monkeypatch.setattr(gathering, "MOST_WAVES", 1)
    with Cluster((2, 2), rollout_take="node") as cluster:
        expect(5, cluster.railwright(*APPLY, *RACKS))
        expect(0, cluster.railwright(*APPLY, *RACKS, "--wait"))
        assert len(changed(cluster)) == 4


@pytest.mark.parametrize("take", ["rack", "node"])
def test_reservations_let_a_short_job_start_and_last_until_their_nodes_have_passed(take):
    with Cluster((2, 2), rollout_reserve=True, rollout_take=take) as cluster:
        cluster.close_window()
        opens = cluster.now - cluster.now % DAY + DAY + OPENS
        expect(0, cluster.railwright("plan"))
        assert not cluster.slurm.reservations
        assert "r[1-2]n[1-2]: reserved by rollout" in expect(5, cluster.railwright(*APPLY, *RACKS))
        assert cluster.slurm.reserved() == dict.fromkeys(cluster.nodes, opens)
        assert "reserved by rollout" in expect(5, cluster.railwright("status"))
        assert cluster.slurm.start_job("r1n1", HOUR, limit=HOUR)
        assert not cluster.slurm.start_job("r2n1", HOUR, limit=DAY)
        seen = watch(cluster, lambda: set(cluster.nodes) - {*cluster.slurm.reserved(), *changed(cluster)})
        expect(0, cluster.railwright(*APPLY, *RACKS, "--wait"))
        assert (any(seen), cluster.slurm.reservations, len(changed(cluster))) == (False, {}, 4)


def test_reservations_that_have_begun_never_hold_more_than_the_budget():
    with Cluster((2, 2, 2), rollout_reserve=True, rollout_max_unavailable=2) as cluster:
        cluster.close_window()
        expect(5, cluster.railwright(*APPLY, *RACKS))
        starts = cluster.slurm.reserved()
        assert [starts[name] % DAY - OPENS for name in ("r1n1", "r2n1", "r3n1")] == [0, 600, 900]


def test_a_rack_is_reserved_for_the_first_window_after_its_jobs_and_none_after_an_endless_one():
    with Cluster((1, 1, 1), rollout_reserve=True) as cluster:
        cluster.close_window()
        cluster.slurm.start_job("r1n1", DAY + HOUR, limit=DAY + HOUR)
        cluster.slurm.start_job("r2n1", HOUR)
        expect(5, cluster.railwright(*APPLY, *RACKS))
        opens = cluster.now - cluster.now % DAY + 2 * DAY + OPENS
        assert cluster.slurm.reserved() == {"r1n1": opens, "r2n1": opens}


@pytest.mark.parametrize("ending", ["rolled back", "failed", "unset", "unknown"])
def test_a_rollout_that_is_given_up_leaves_no_reservation_on_a_node_that_it_has_not_changed(ending):
    with Cluster((2, 2), rollout_reserve=True, rollout_gate_commands=["site-check"]) as cluster:
        cluster.close_window()
        expect(5, cluster.railwright(*APPLY, *RACKS))
        if ending == "rolled back":
            expect(0, cluster.railwright(*ROLLBACK))
        elif ending == "unset":
            cluster.variables["rollout_reserve"] = False
            expect(5, cluster.railwright(*APPLY, *RACKS))
        else:
            cluster.next_window()
            cluster.site_check = lambda host: 1 if ending == "failed" else 4
            expect(1 if ending == "failed" else 5, cluster.railwright(*APPLY, *RACKS))
        assert list(cluster.slurm.reserved()) == changed(cluster) == ["r1n1"] * (ending == "unknown")


def test_the_fabric_waits_for_an_idle_cluster_and_gives_it_back():
    with Cluster((2, 2), rollout_fabric_drain=True) as cluster:
        cluster.slurm.nodes["r1n2"].reason = "bad fan"
        cluster.slurm.start_job("r2n2", 2 * HOUR)
        output = expect(5, cluster.railwright(*APPLY))
        assert "the GPU nodes drained first" in output
        assert "Jobs still run on r2n2 after 1h, so fabric is unchanged" in output
        assert cluster.slurm.drained() == {"r1n2": "bad fan"}
        expect(0, cluster.railwright(*APPLY, "--limit", "subnet_managers", "--wait"))
        assert cluster.slurm.drained() == {"r1n2": "bad fan"}
        assert not any(manager.assess().changes for manager in cluster.managers.values())


@pytest.mark.parametrize("take", ["rack", "node"])
def test_each_group_is_drained_by_its_own_scheduler(take):
    with Cluster((2, 2), rollout_take=take, rollout_parallel_racks=2) as cluster:
        cluster.host_variables = dict.fromkeys(("r2n1", "r2n2"), COMMANDS)
        cluster.slurm.start_job("r2n1", 600)
        seen = watch(cluster, lambda: {(name[:2], why.split()[0]) for name, why in cluster.slurm.drained().items()})
        expect(0, cluster.railwright(*APPLY))
        assert set().union(*seen) == {("r1", "railwright"), ("r2", "cordoned")}
        assert (len(changed(cluster)), cluster.slurm.drained()) == (4, {})


def test_two_schedulers_on_two_hosts_are_refused():
    with Cluster((2, 2)) as cluster:
        cluster.host_variables = {name: {**COMMANDS, "rollout_scheduler_host": "sm2"} for name in ("r2n1", "r2n2")}
        assert "would be asked on two hosts" in expect(2, cluster.railwright(*APPLY))


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 5)) for seed in range(1, 61)])
def test_a_seeded_sequence_holds_the_seven_rules(seed):
    assert stories.sequence(seed, busy=True)["clear"]


@pytest.mark.slow
def test_a_kill_at_every_write_to_the_scheduler_and_the_journal():
    variables = {"rollout_take": "node", "rollout_reserve": True, "rollout_fabric_drain": True}
    moments = [
        number
        for number, what in stories.writes_of(False, **variables).items()
        if what.startswith(("after", "write on Slurm"))
    ]
    assert len(moments) > 40
    for moment in moments:
        stories.killed_at(moment, False, moment % 2, **variables)


RESETS_LINKS = {"rollout_fabric_drain": True, "opensm_options": {"max_op_vls": 2}}


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_drain_that_leaves_nodes_out_is_no_consent_to_reset_links(is_saved):
    with Cluster((2, 2), **RESETS_LINKS) as cluster:
        saved = cluster.folder / "plan.json"
        assert "waits until no GPU node runs a job" in expect(0, cluster.railwright("plan", "--output", saved))
        cluster.host_variables = {name: {"rollout_scheduler": "none"} for name in ("r2n1", "r2n2")}
        cluster.slurm.start_job("r2n1", DAY)
        ending = cluster.railwright(*APPLY, *[saved] * is_saved)
        assert "max_op_vls" not in cluster.master.settings()
        assert "opensm_allow_link_reset" in expect(3, ending)


def test_a_gpu_node_that_the_inventory_lacks_forbids_a_reset_of_the_links():
    with Cluster((2, 2), **RESETS_LINKS) as cluster:
        cluster.slurm.nodes["r9n1"] = SlurmNode()
        assert "The GPU nodes r9n1 are not in the inventory" in expect(3, cluster.railwright(*APPLY))


@pytest.mark.parametrize("job", [0, DAY])
def test_a_drain_for_the_fabric_gives_back_the_switched_nodes_outside_the_limit(job):
    with Cluster((3, 3)) as cluster:
        expect(0, cluster.railwright(*APPLY))
        cluster.variables.update(sharp_state="disabled", nccl_sharp_plugin=False, rollout_fabric_drain=True)
        cluster.at("after journal: fleet-wide settings: released", lambda: cluster.slurm.start_job("r2n2", 2 * HOUR))
        assert "so fabric is unchanged" in expect(5, cluster.railwright(*APPLY))
        cluster.next_window()
        cluster.slurm.start_job("r2n2", job)
        ending = cluster.railwright(*APPLY, "--limit", "subnet_managers")
        assert cluster.slurm.drained() == {}
        expect(5 if job else 0, ending)


def test_a_drain_for_the_fabric_hands_back_a_self_drained_node_outside_the_limit():
    with Cluster((2, 2), rollout_fabric_drain=True) as cluster:
        cluster.slurm.nodes["r1n2"].reason = "railwright-node: a rail is down"
        expect(0, cluster.railwright(*APPLY, "--limit", "subnet_managers"))
        assert {name: why.split()[0] for name, why in cluster.slurm.drained().items()} == {"r1n2": "railwright-node:"}


def test_nodes_that_are_down_leave_less_of_the_budget_to_reservations():
    with Cluster((2, 2, 1), rollout_reserve=True, rollout_max_unavailable=4) as cluster:
        cluster.slurm.nodes["r3n1"].reason = "bad fan"
        cluster.close_window()
        expect(5, cluster.railwright(*APPLY, *RACKS, "--limit", "r1n1,r1n2,r2n1,r2n2"))
        assert [name for name, start in cluster.slurm.reserved().items() if start % DAY == OPENS] == ["r1n1", "r1n2"]


def test_two_groups_that_ask_the_same_slurm_keep_their_reservations():
    with Cluster((2, 2), rollout_reserve=True, rollout_scheduler_host="sm1", rollout_fabric_drain=True) as cluster:
        cluster.host_variables = {name: {"rollout_scheduler_env": {"PATH": "/opt/bin"}} for name in ("r2n1", "r2n2")}
        cluster.close_window()
        expect(5, cluster.railwright(*APPLY))
        assert set(cluster.slurm.reserved()) == set(cluster.nodes)
        expect(0, cluster.railwright(*APPLY, "--wait"))
        assert cluster.slurm.reservations == {}
        expect(0, cluster.railwright("drift"))
