"""Stories that once ended wrongly. The seven rules are watched throughout each."""

import json
import stat

import pytest

from tests.simulator.cluster import Cluster
from tests.simulator.hosts import NCCL_CONF, REGISTER, STATE
from tests.simulator.managers import LOADED, OPENSM_CONF, SHARP_AM

APPLY, ROLLBACK = ("apply", "--yes"), ("rollback", "--yes")
COLLNET = f"{NCCL_CONF}: NCCL_COLLNET_ENABLE"


def expect(code, ending):
    assert ending.code == code, ending.output
    return ending.output


def files(cluster, *names):
    hosts = [cluster.hosts[name] for name in names or cluster.hosts]
    return {host.name: {path: text for path, text in host.files.items() if STATE not in path} for host in hosts}


@pytest.fixture
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def plan(cluster):
    def make():
        expect(0, cluster.railwright("plan", "-o", cluster.folder / "plan.json"))
        return cluster.folder / "plan.json"

    return make


def test_a_kill_between_the_fleets_pass_and_its_release_can_still_be_undone(cluster, plan):
    before, file = files(cluster), plan()
    cluster.at("after journal: fleet-wide settings: passed", cluster.kill)
    expect(None, cluster.railwright("apply", file))
    expect(0, cluster.railwright("apply", file))
    assert "is undone." in expect(0, cluster.railwright(*ROLLBACK))
    assert (files(cluster), cluster.slurm.drained()) == (before, {})


@pytest.mark.parametrize(("stage", "victim"), [("fleet-wide settings", "r2n1"), ("rack r1", "r1n2")])
def test_a_node_that_freezes_in_a_change_alone_stays_drained_and_writes_nothing_late(cluster, stage, victim):
    node = cluster.nodes[victim]
    cluster.at(f"after journal: {stage}: changing", lambda: setattr(node, "link", "hung"))
    expect(5, cluster.railwright(*APPLY))
    assert list(cluster.slurm.drained()) == [victim]
    before = files(cluster)
    assert cluster.is_window_open
    cluster.wake(node)
    assert files(cluster) == before
    expect(0, cluster.railwright(*APPLY))
    assert cluster.slurm.drained() == {}


@pytest.mark.parametrize("trouble", ["fault", "drift"])
def test_what_goes_wrong_in_a_soak_stops_the_rollout_after_a_kill_too(cluster, trouble):
    def break_and_kill():
        node = cluster.nodes["r1n2"]
        node.files.update({REGISTER: "0x1d"}) if trouble == "drift" else setattr(node, "has_fault", True)
        cluster.kill()

    cluster.variables |= {"rollout_soak": "10m", "rollout_canary": False}
    cluster.at("sleep", break_and_kill)
    expect(None, cluster.railwright(*APPLY))
    assert "failed after its soak" in expect(1, cluster.railwright(*APPLY))
    assert list(cluster.slurm.drained()) == ["r1n2"]
    assert cluster.nodes["r2n1"].files[REGISTER] == "0x1d"


def test_a_soak_that_ended_unknown_stays_unknown(cluster):
    cluster.variables |= {"rollout_soak": "10m", "rollout_gate_commands": ["site-check"]}
    cluster.at("sleep", lambda: setattr(cluster.nodes["r1n1"], "is_unreadable", True))
    assert "could not be judged after its soak" in expect(5, cluster.railwright(*APPLY))
    assert "BLOCKED by r1n1: acs.effective" in expect(3, cluster.railwright(*APPLY))
    assert "could not be judged after its soak" in expect(5, cluster.railwright(*APPLY, "--tags", "nccl"))
    assert cluster.slurm.drained() == {}


def test_a_soak_resumes_as_a_soak_outside_the_window(cluster):
    cluster.variables |= {"rollout_soak": "10m", "rollout_canary": False}
    cluster.at("sleep", cluster.kill)
    expect(None, cluster.railwright(*APPLY))
    cluster.close_window()
    cluster.trace.clear()
    assert "passed after its soak" in expect(5, cluster.railwright(*APPLY))
    assert "write on Slurm" not in cluster.trace


def test_a_value_declared_during_a_pause_gets_a_canary(cluster):
    cluster.at("after journal: rack r1: released", cluster.close_window)
    expect(5, cluster.railwright(*APPLY))
    cluster.next_window()
    cluster.variables["nccl_env"] = {"NCCL_IB_TIMEOUT": 19}
    assert "canary r1n1: passed its gate" in expect(0, cluster.railwright(*APPLY))


def test_a_subnet_manager_without_its_backups_is_not_called_restored(cluster):
    expect(0, cluster.railwright(*APPLY))
    tuned = files(cluster, "sm1", "sm2")
    cluster.managers["sm2"].forget(f"{STATE}/backups")
    assert "sm2: its backup" in expect(1, cluster.railwright(*ROLLBACK))
    assert files(cluster, "sm1", "sm2") == tuned


def test_a_node_without_its_backups_is_held_and_the_rest_is_undone(cluster):
    before = files(cluster, "sm1", "sm2", "r1n1", "r2n1")
    expect(0, cluster.railwright(*APPLY))
    cluster.nodes["r1n2"].forget()
    assert "r1n2: its backup" in expect(1, cluster.railwright(*ROLLBACK))
    assert files(cluster, *before) == before
    assert list(cluster.slurm.drained()) == ["r1n2"]


@pytest.mark.parametrize("choice", [("--tags", "opensm,sharp"), ("--limit", "subnet_managers")])
def test_the_fabric_can_be_rolled_back_alone(cluster, choice):
    before = files(cluster, "sm1", "sm2")
    expect(0, cluster.railwright(*APPLY))
    tuned = files(cluster, *cluster.nodes)
    assert "is partly undone" in expect(0, cluster.railwright(*ROLLBACK, *choice))
    assert files(cluster) == before | tuned


def test_a_rollback_undoes_only_the_rollouts_own_keys_and_shows_a_conflict_first(cluster):
    expect(0, cluster.railwright(*APPLY))
    node, manager = cluster.nodes["r1n1"], cluster.managers["sm2"]
    node.edit(NCCL_CONF, "NCCL_DEBUG", "WARN")
    node.edit(NCCL_CONF, "NCCL_IB_HCA", "=mlx5_7")
    manager.edit(OPENSM_CONF, "sweep_interval", "30")
    shown = expect(0, cluster.railwright(*ROLLBACK)).partition("[1/")[0]
    assert "Conflict on r1n1: /etc/nccl.conf: NCCL_IB_HCA" in shown
    assert node.files[NCCL_CONF] == "# The site's own.\nNCCL_SOCKET_IFNAME=eth0\nNCCL_DEBUG=WARN\n"
    assert manager.files[OPENSM_CONF] == "sm_priority 10\nrouting_engine minhop\nsweep_interval 30\n"


def test_a_node_whose_repair_is_rolled_back_stays_drained(cluster):
    expect(0, cluster.railwright(*APPLY))
    cluster.nodes["r2n1"].image()
    cluster.rules.disturbed(cluster.nodes["r2n1"])
    expect(0, cluster.railwright(*APPLY, "--limit", "r2n1"))
    expect(0, cluster.railwright(*ROLLBACK))
    assert COLLNET not in cluster.nodes["r2n1"].settings()
    assert list(cluster.slurm.drained()) == ["r2n1"]


def test_nodes_left_drained_are_named_whichever_state_folder_is_used(cluster):
    cluster.at("after journal: fleet-wide settings: changing", cluster.kill)
    expect(None, cluster.railwright(*APPLY))
    cluster.state_folder = "another"
    for command, code in ((APPLY, 5), (("status",), 5), (("drift",), 3)):
        assert "r1n[1-2],r2n1" in expect(code, cluster.railwright(*command))


def test_a_plan_whose_result_would_be_a_fault_is_refused_unless_that_check_is_ignored(cluster):
    before = files(cluster)
    cluster.variables["nccl_env"] = {"NCCL_IB_DISABLE": 1}
    assert "NCCL_IB_DISABLE turns InfiniBand off" in expect(3, cluster.railwright(*APPLY))
    assert files(cluster) == before
    cluster.variables["rollout_gate_ignore"] = ["nccl.value"]
    expect(0, cluster.railwright(*APPLY))


@pytest.mark.parametrize("limit", [(), ("--limit", "r1n1")])
def test_a_machine_must_be_who_the_inventory_says(cluster, limit):
    before = files(cluster)
    cluster.addresses["r1n1"] = "r2n1"
    cluster.slurm.start_job("r2n1", 600)
    output = expect(2, cluster.railwright(*APPLY, *limit))
    assert "r1n1" in output
    assert "ansible_host" in output
    assert files(cluster) == before


@pytest.mark.parametrize("stage", ["rack r1", "fleet-wide settings"])
def test_the_masters_death_pauses_the_rollout(cluster, stage):
    cluster.at(f"after journal: {stage}: changing", lambda: cluster.managers["sm1"].files.pop(LOADED))
    assert "sm1 was the master subnet manager" in expect(5, cluster.railwright(*APPLY))
    assert (cluster.nodes["r2n1"].files[REGISTER] == "0x1d") == (stage == "rack r1")


def test_a_plan_shows_a_failback_and_its_rollback_stops_no_opensm(cluster, plan):
    del cluster.managers["sm1"].files[LOADED]
    file = plan()
    changes = {name: host["changes"] for name, host in json.loads(file.read_text())["hosts"].items()}
    moves = {(name, each["target"], each["after"]) for name in cluster.managers for each in changes[name]}
    assert moves >= {("sm1", "subnet manager's role", "master"), ("sm1", "sharp_am", "running")}
    assert ("sm2", "sharp_am", "running") not in moves
    expect(0, cluster.railwright("apply", file))
    assert SHARP_AM in cluster.managers["sm1"].files
    assert "OpenSM: running -> stopped" not in expect(0, cluster.railwright(*ROLLBACK))


@pytest.mark.parametrize("word", ["disabled", "off", "no", 0, False])
def test_nodes_stop_asking_for_sharp_first_however_off_is_spelt(cluster, word):
    expect(0, cluster.railwright(*APPLY))
    cluster.variables["sharp_state"] = word
    output = expect(0, cluster.railwright(*APPLY))
    assert output.index("fleet-wide settings: passed") < output.index("fabric: changing")


def test_a_token_is_hidden_and_a_changed_one_makes_the_plan_stale(cluster, plan):
    cluster.variables["nccl_env"] = {"HF_TOKEN": "hf_first"}
    file = plan()
    assert "hf_first" not in "\n".join(cluster.said) + file.read_text()
    cluster.variables["nccl_env"] = {"HF_TOKEN": "hf_second"}
    refusal = expect(2, cluster.railwright("apply", file))
    assert "HF_TOKEN" in refusal
    output = expect(0, cluster.railwright(*APPLY))
    stored = [path.read_text() for path in cluster.folder.rglob("*.json") if path.stat().st_mode & stat.S_IROTH]
    assert not [text for text in (refusal, output, *stored) if "hf_first" in text or "hf_second" in text]
    assert "HF_TOKEN=hf_second\n" in cluster.nodes["r2n1"].files[NCCL_CONF]


def test_a_state_folder_that_fills_is_a_failure_and_no_refusal(cluster):
    cluster.at("after journal: rack r1: changing", lambda: setattr(cluster, "is_state_full", True))
    assert "No space left on device" in expect(1, cluster.railwright(*APPLY))
    cluster.is_state_full = False
    expect(0, cluster.railwright(*APPLY))
