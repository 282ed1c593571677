"""Sites that the seeded sequences do not have: other schedulers, mixed GPU models, and nodes that come and go."""

import pytest

from tests.simulator.cluster import Cluster
from tests.simulator.hosts import BOOT_SCRIPT, NCCL_CONF, REGISTER, STATE
from tests.simulator.managers import LOADED
from tests.simulator.test_known_faults import APPLY, COLLNET, ROLLBACK, expect

COMMANDS = {
    "rollout_scheduler": "command",
    "rollout_scheduler_commands": {
        verb: f"site-scheduler {verb} {{node}}" for verb in ("drain", "resume", "wait", "available")
    },
}
PROTO = f"{NCCL_CONF}: NCCL_PROTO"


def having(cluster, setting):
    return [name for name, node in cluster.nodes.items() if setting in node.settings()]


@pytest.fixture
def mixed():
    """A tuned cluster whose small second rack has other GPUs, and is declared a fleet-wide value of its own."""
    with Cluster((6, 3)) as cluster:
        for name in ("r2n1", "r2n2", "r2n3"):
            cluster.nodes[name].model = "10de:31c2"
        expect(0, cluster.playbook())
        cluster.host_variables = {name: {"nccl_env_group": {"NCCL_PROTO": "LL"}} for name in ("r2n1", "r2n2", "r2n3")}
        yield cluster


def test_limit_cannot_split_the_nodes_of_a_rare_model_but_can_take_them_all(mixed):
    assert "is left for a run without --limit" in expect(0, mixed.railwright(*APPLY, "--limit", "r2n1"))
    expect(0, mixed.railwright(*APPLY, "--limit", "r2n1,r2n2,r2n3"))
    assert (having(mixed, PROTO), mixed.slurm.drained()) == (["r2n1", "r2n2", "r2n3"], {})
    mixed.host_variables = {}
    expect(0, mixed.railwright(*ROLLBACK, "--limit", "r2n1"))
    assert len(mixed.slurm.drained()) in (1, 2)


def test_a_lost_node_of_a_rare_model_is_held(mixed):
    mixed.nodes["r2n3"].link = "lost"
    expect(0, mixed.railwright(*APPLY))
    assert list(mixed.slurm.drained()) == ["r2n3"]


def test_a_node_that_slurm_has_marked_as_not_responding_is_held_before_it_can_return():
    with Cluster((2, 2)) as cluster:
        cluster.nodes["r2n2"].link, cluster.slurm.nodes["r2n2"].reason = "lost", "Not responding"
        expect(0, cluster.railwright(*APPLY))
        assert "differ from other racks" in cluster.slurm.drained()["r2n2"]


@pytest.mark.parametrize(
    ("racks", "key", "value"), [((2, 2), "NCCL_PROTO", "LL"), ((1, 1, 1), "NCCL_IB_TIMEOUT", "19")]
)
def test_a_node_whose_site_checks_do_not_count_proves_nothing(racks, key, value):
    with Cluster(racks, rollout_gate_commands=["site-check"], rollout_parallel_racks=2) as cluster:
        expect(0, cluster.playbook())
        cluster.variables["nccl_env"] = {key: value}
        cluster.site_check = lambda host: int(f"{key}={value}" in host.files[NCCL_CONF])
        expect(0, cluster.railwright("plan", "-o", file := cluster.folder / "plan.json"))
        for _ in range(2):
            assert "passed its gate" not in expect(1, cluster.railwright("apply", file))


@pytest.mark.parametrize(("key", "old", "new"), [("UCX_TLS", "tcp", "rc"), ("HF_TOKEN", "hf_old", "hf_new")])
def test_an_edit_of_a_hidden_value_is_seen(key, old, new):
    with Cluster(nccl_env={key: new}) as cluster:
        node, file = cluster.nodes["r1n1"], cluster.folder / "plan.json"
        node.edit(NCCL_CONF, key, "first")
        expect(0, cluster.railwright("plan", "-o", file))
        node.edit(NCCL_CONF, key, old)
        assert f"{key} has been edited" in expect(2, cluster.railwright("apply", file))
        expect(0, cluster.playbook())
        node.edit(NCCL_CONF, key, "by hand")
        assert f"Conflict on r1n1: {NCCL_CONF}: {key}" in expect(0, cluster.railwright(*ROLLBACK))
        assert f"{key}={old}\n" in node.files[NCCL_CONF]


def test_a_second_line_for_the_rollouts_own_key_is_a_conflict():
    with Cluster() as cluster:
        expect(0, cluster.playbook())
        cluster.nodes["r1n1"].files[NCCL_CONF] += "NCCL_IB_HCA==mlx5_1\n"
        assert f"Conflict on r1n1: {NCCL_CONF}: NCCL_IB_HCA" in expect(0, cluster.railwright(*ROLLBACK))


def test_a_backup_that_is_deleted_after_half_a_restore_is_lost():
    with Cluster() as cluster:
        expect(0, cluster.playbook())
        node = cluster.nodes["r2n1"]
        node.is_stuck = True
        expect(1, cluster.railwright(*ROLLBACK))
        node.is_stuck = False
        node.files = {path: text for path, text in node.files.items() if STATE not in path or ".undone" in path}
        assert "r2n1: its backup" in expect(1, cluster.railwright(*ROLLBACK))


def test_a_rack_is_drained_for_what_its_gate_may_have_to_undo():
    with Cluster(rollout_drain="disruptive", rollout_gate_commands=["site-check"]) as cluster:
        expect(0, cluster.playbook())
        for node in cluster.nodes.values():
            del node.files[BOOT_SCRIPT]
        cluster.nodes["r1n1"].files[REGISTER] = "0x1d"
        cluster.at("after journal: canary r1n1: released", cluster.kill)
        cluster.playbook()
        cluster.slurm.start_job("r1n1", 600)
        cluster.site_check = lambda host: int(host.name == "r1n2")
        assert "waiting up to 1h for jobs on r1n1" in expect(1, cluster.railwright(*APPLY))


def test_a_node_that_leaves_the_inventory_blocks_nothing():
    with Cluster((2, 2)) as cluster:
        expect(0, cluster.playbook())
        cluster.at("after journal: rack r2: restoring", cluster.kill)
        cluster.playbook("rollback")
        del cluster.nodes["r2n2"], cluster.hosts["r2n2"], cluster.slurm.nodes["r2n2"]
        cluster.rules.ledgers.clear()
        assert "r2n2" in expect(0, cluster.railwright(*ROLLBACK)).rpartition("confirmed")[2]
        expect(0, cluster.railwright(*APPLY))


def test_a_rollout_goes_on_after_another_of_its_racks_was_rolled_back():
    with Cluster((2, 2)) as cluster:
        cluster.at("after journal: rack r2: changing", cluster.kill)
        cluster.playbook()
        assert "resume them: railwright apply" in expect(5, cluster.railwright(*ROLLBACK, "--rack", "r1"))
        expect(0, cluster.railwright(*APPLY))


def test_a_node_that_someone_resumes_during_the_wait_for_jobs_is_not_changed():
    with Cluster(rollout_canary=False) as cluster:
        cluster.slurm.start_job("r1n2", 600)
        cluster.at("sleep", lambda: setattr(cluster.slurm.nodes["r1n1"], "reason", None))
        assert "Someone has resumed r1n1" in expect(5, cluster.railwright(*APPLY))


@pytest.mark.parametrize(("job", "event"), [("site", "changing"), ("rollback", "restoring")])
def test_a_switch_over_that_misses_its_window_leaves_no_unchanged_node_drained(job, event):
    with Cluster((3, 3)) as cluster:
        if job == "rollback":
            expect(0, cluster.playbook())
        cluster.at(f"after journal: fleet-wide settings: {event}", cluster.close_window)
        expect(2, cluster.playbook(job))
        assert list(cluster.slurm.drained()) == ["r1n1"] * (job == "site")
        cluster.next_window()
        expect(0, cluster.playbook(job))
        assert cluster.slurm.drained() == {}


def test_a_plan_says_when_sharp_goes_off_under_nodes_that_still_ask_for_it():
    with Cluster() as cluster:
        expect(0, cluster.playbook())
        cluster.variables["sharp_state"] = "off"
        assert "still ask for SHARP" in expect(0, cluster.railwright("plan", "--limit", "subnet_managers,r1n1"))
        assert "still ask for SHARP" not in expect(0, cluster.railwright("plan"))


def test_a_sites_own_scheduler_has_its_held_node_named_after_later_rollouts():
    with Cluster((2, 2), **COMMANDS) as cluster:
        cluster.nodes["r2n2"].link = "lost"
        expect(0, cluster.railwright(*APPLY))
        cluster.wake(cluster.nodes["r2n2"])
        for command in (APPLY, ("status",), ("drift",)):
            assert "rollout_scheduler_commands, for r2n2" in expect(0, cluster.railwright(*command))
        cluster.slurm.nodes["r2n2"].reason = None
        assert "for r2n2" not in expect(0, cluster.railwright("drift"))


def test_an_administrators_cordon_outlasts_a_hold():
    with Cluster((2, 2), **COMMANDS) as cluster:
        expect(0, cluster.playbook())
        cluster.slurm.nodes["r2n2"].reason, cluster.nodes["r2n2"].is_stuck = "a bad GPU", True
        expect(1, cluster.railwright(*ROLLBACK))
        cluster.nodes["r2n2"].is_stuck = False
        expect(0, cluster.railwright(*ROLLBACK))
        assert list(cluster.slurm.drained()) == ["r2n2"]


def test_without_a_scheduler_no_node_gets_the_fleet_wide_settings_ahead_of_the_rest():
    with Cluster(rollout_scheduler="none") as cluster:
        assert "fleet-wide canary" not in expect(0, cluster.railwright("plan"))
        assert having(cluster, COLLNET) == []


def test_a_node_is_resumed_after_a_slow_reboot():
    with Cluster((2,), needs_reboot=True, rollout_allow_reboot=True) as cluster:
        expect(0, cluster.railwright(*APPLY))
        assert cluster.slurm.drained() == {}


def test_a_node_to_whose_reason_slurm_adds_a_trouble_stays_out_and_is_named():
    with Cluster((2,)) as cluster:
        expect(0, cluster.playbook())
        cluster.variables["nccl_env"] = {"NCCL_IB_TIMEOUT": "19"}
        node = cluster.slurm.nodes["r1n2"]
        cluster.at("after journal: rack r1: passed", lambda: setattr(node, "appended", " : Kill task failed"))
        assert "r1n2: held out of service" in expect(0, cluster.railwright(*APPLY))
        assert list(cluster.slurm.drained()) == ["r1n2"]


def test_a_node_that_is_powering_up_for_a_job_is_not_drained():
    with Cluster((1,)) as cluster:
        cluster.slurm.start_job("r1n1", 3000)
        cluster.slurm.nodes["r1n1"].is_powering_up = True
        assert "a drain would requeue" in expect(5, cluster.railwright(*APPLY))
        assert cluster.slurm.drained() == {}


def test_a_rollback_starts_no_opensm_once_ufm_runs_the_fabric():
    with Cluster() as cluster:
        expect(0, cluster.playbook())
        cluster.host_variables["sm1"] = {"has_ufm": True}
        del cluster.managers["sm2"].files[LOADED]
        assert "is a UFM host" in expect(3, cluster.railwright(*ROLLBACK))
        assert LOADED not in cluster.managers["sm2"].files
        expect(0, cluster.railwright(*ROLLBACK, "--skip-tags", "opensm,sharp"))
