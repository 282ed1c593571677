"""Rollouts beside nodes that check themselves, and the admission of a node that comes back from repair."""

import pytest

from tests.simulator import stories
from tests.simulator.cluster import Cluster
from tests.simulator.hosts import NCCL_CONF, REGISTER
from tests.simulator.test_known_faults import APPLY, ROLLBACK, expect

SELF_DRAINED = "railwright-node: gpudirect.pcie_link: A link's width."


def fights(cluster):
    """Nodes in service that their own check would drain."""
    serving = set(cluster.nodes) - set(cluster.slurm.drained())
    return {name: found for name in serving if (found := cluster.nodes[name].own_check())}


def test_no_node_in_service_fails_its_own_check_at_any_moment_of_a_rollout_or_a_rollback(monkeypatch):
    with Cluster(health_state="enabled") as cluster:
        seen, after_write = [], cluster.rules.after_write
        monkeypatch.setattr(
            cluster.rules, "after_write", lambda *each: (after_write(*each), seen.append(fights(cluster)))
        )
        expect(0, cluster.railwright(*APPLY))
        cluster.variables["nccl_env"] = {"NCCL_PROTO": "LL", "NCCL_IB_TIMEOUT": 18}
        expect(0, cluster.railwright(*APPLY))
        expect(0, cluster.railwright(*ROLLBACK))
        assert len(seen) > 100
        assert not any(seen)
        cluster.nodes["r1n1"].edit(NCCL_CONF, "NCCL_PROTO", "LL")
        assert list(fights(cluster)) == ["r1n1"]


@pytest.mark.slow
def test_a_rollback_after_a_kill_at_any_write_takes_the_saved_settings_too():
    for moment in list(stories.writes_of(False, health_state="enabled"))[::3]:
        stories.killed_at(moment, False, True, health_state="enabled")


@pytest.mark.parametrize("killed_at", [None, "after journal: rack r2: draining", "after journal: rack r2: passed"])
def test_a_node_that_drained_itself_is_changed_and_handed_back(killed_at):
    with Cluster(rollout_canary=False) as cluster:
        cluster.nodes["r2n1"].has_fault, cluster.slurm.nodes["r2n1"].reason = True, SELF_DRAINED
        reasons = set()
        for moment in range(0, 400, 5):
            cluster.at(moment, lambda: reasons.add(cluster.slurm.nodes["r2n1"].reason))
        if killed_at:
            cluster.at(killed_at, cluster.kill)
            assert cluster.railwright(*APPLY).code is None
        expect(0, cluster.railwright(*APPLY))
        assert cluster.nodes["r2n1"].files[REGISTER] == "0x00"
        assert cluster.slurm.drained()["r2n1"].startswith("railwright-node: ")
        assert None not in reasons


@pytest.fixture
def repaired():
    """A tuned cluster outside its window, with r1n2 drained and wiped."""
    with Cluster((3, 1)) as cluster:
        expect(0, cluster.playbook())
        cluster.close_window()
        cluster.slurm.nodes["r1n2"].reason = "RMA 7"
        cluster.nodes["r1n2"].image()
        cluster.rules.disturbed(cluster.nodes["r1n2"])
        yield cluster


def test_a_wiped_node_is_admitted_outside_the_window(repaired):
    assert "Admitted r1n2, without a benchmark." in expect(0, repaired.railwright("admit", "r1n2"))
    assert (repaired.pending_changes("r1n2"), repaired.slurm.drained()) == ([], {})
    repaired.next_window()
    assert "Rollout 00001" in expect(0, repaired.railwright(*ROLLBACK, "--rack", "r2"))


@pytest.mark.parametrize(
    ("trouble", "code", "reason"),
    [
        (lambda cluster: setattr(cluster.nodes["r1n2"], "has_fault", True), 3, "gpudirect.pcie_link"),
        (lambda cluster: setattr(cluster.nodes["r1n2"], "is_stuck", True), 3, "kept its bits"),
        (lambda cluster: setattr(cluster.nodes["r1n2"], "link", "lost"), 4, "Unreachable"),
        (lambda cluster: setattr(cluster.nodes["r1n2"], "link", "hung"), 4, "No answer"),
        (lambda cluster: cluster.variables.update(nccl_env={"NCCL_PROTO": "LL"}), 3, "nccl.agreement"),
        (lambda cluster: cluster.slow_nodes.add("r1n2"), 3, "It is slow"),
        (lambda cluster: [cluster.slurm.start_job(name, 9999) for name in cluster.nodes], 4, "No idle node"),
        (lambda cluster: setattr(cluster, "site_check", lambda host: 1), 3, "says no"),
    ],
)
def test_a_node_that_is_not_proved_stays_drained_with_the_reason(repaired, trouble, code, reason):
    repaired.variables.update(rollout_gate_benchmarks=True, rollout_gate_commands=["site-check"])
    trouble(repaired)
    said = expect(code, repaired.railwright("admit", "r1n2"))
    assert reason in said
    assert "Admitted" not in said
    assert reason in repaired.slurm.drained()["r1n2"] or reason == "says no"


def test_many_new_nodes_do_not_outvote_those_in_service(repaired):
    repaired.slurm.nodes["r1n1"].reason = repaired.slurm.nodes["r1n3"].reason = "new"
    repaired.variables["nccl_env"] = {"NCCL_PROTO": "LL"}
    expect(3, repaired.railwright("admit", "r1n1", "r1n2", "r1n3"))
    assert list(repaired.slurm.drained()) == ["r1n1", "r1n2", "r1n3"]


@pytest.mark.parametrize(
    ("hosts", "code", "said"),
    [(["r1n1", "r1n2"], 2, "has r1n1 in service"), (["sm1"], 2, "Only GPU nodes"), (["r9n9"], 2, "matches no host")],
)
def test_other_hosts_are_refused_before_anything_changes(repaired, hosts, code, said):
    assert said in expect(code, repaired.railwright("admit", *hosts))
    assert (repaired.nodes["r1n2"].files[REGISTER], repaired.slurm.drained()) == ("0x1d", {"r1n2": "RMA 7"})


def test_a_node_that_still_runs_a_job_is_left_alone(repaired):
    repaired.slurm.nodes["r1n2"].job_ends = repaired.now + 9999
    assert "Jobs still run" in expect(5, repaired.railwright("admit", "r1n2"))
    assert repaired.slurm.drained() == {"r1n2": "RMA 7"}


def test_a_reason_that_someone_gives_meanwhile_is_kept(repaired):
    repaired.at("journal: admission: passed", lambda: setattr(repaired.slurm.nodes["r1n2"], "reason", "fan"))
    assert "another's reason: fan" in expect(4, repaired.railwright("admit", "r1n2"))
    assert repaired.slurm.drained() == {"r1n2": "fan"}


def test_after_a_kill_at_any_moment_the_node_is_drained_or_right_and_a_second_admission_ends_well(repaired):
    node, kills = repaired.nodes["r1n2"], 0
    for moment in range(1, 200):
        node.image()
        repaired.rules.disturbed(node)
        repaired.slurm.nodes["r1n2"].reason = "RMA 7"
        repaired.at(moment, repaired.kill)
        if repaired.railwright("admit", "r1n2").code is not None:
            break
        kills += 1
        if repaired.slurm.drained():
            expect(0, repaired.railwright("admit", "r1n2"))
        assert (repaired.pending_changes("r1n2"), repaired.slurm.drained()) == ([], {})
    assert 30 < kills < 199


def test_a_node_that_drained_itself_is_handed_back_after_a_hold_too():
    with Cluster((3, 1), rollout_canary=False) as cluster:
        expect(0, cluster.railwright(*APPLY))
        cluster.nodes["r2n1"].has_fault, cluster.slurm.nodes["r2n1"].reason = True, SELF_DRAINED
        cluster.variables["nccl_env"] = {"NCCL_PROTO": "LL"}
        cluster.nodes["r2n1"].link = "lost"
        cluster.railwright(*APPLY)
        assert "fleet-wide NCCL settings differ" in cluster.slurm.drained()["r2n1"]
        cluster.wake(cluster.nodes["r2n1"])
        expect(0, cluster.railwright(*ROLLBACK))
        assert cluster.slurm.drained().get("r2n1", "").startswith("railwright-node: ")


def test_a_node_that_someone_resumes_meanwhile_is_not_changed(repaired):
    repaired.at("backups on r1n2", lambda: setattr(repaired.slurm.nodes["r1n2"], "reason", None))
    assert "Someone has resumed r1n2" in expect(5, repaired.railwright("admit", "r1n2"))
    assert repaired.nodes["r1n2"].files[REGISTER] == "0x1d"
