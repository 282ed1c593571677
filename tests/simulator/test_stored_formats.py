"""Plans, journals, backups and locks that the first release wrote, in tests/fixtures/format-1/simulator."""

import contextlib
import json
import shutil
import stat

import pytest

from tests.simulator.cluster import Cluster
from tests.simulator.hosts import NCCL_CONF, STATE
from tests.simulator.interpreter import ROOT
from tests.simulator.managers import OPENSM_CONF
from tests.simulator.test_known_faults import APPLY, ROLLBACK, expect, files

FIXTURES = ROOT / "tests/fixtures/format-1/simulator"


@contextlib.contextmanager
def as_left(name, **variables):
    """Gives the cluster, and its files from before that release touched it."""
    with Cluster(**variables) as cluster:
        untuned, left = files(cluster), json.loads((FIXTURES / name / "cluster.json").read_text())
        shutil.copytree(FIXTURES / name, cluster.folder, dirs_exist_ok=True)
        for host in cluster.hosts.values():
            before, host.files = host.settings(), left["files"][host.name]
            cluster.rules.written |= {
                (host.name, key) for key, value in host.settings().items() if before.get(key) != value
            }
        for node, reason in left["drained"].items():
            cluster.slurm.nodes[node].reason = reason
        cluster.now += 3600
        yield cluster, untuned


def test_a_plan_is_applied_with_the_secret_in_it_hidden():
    with as_left("planned", nccl_env={"HF_TOKEN": "hf_another"}) as (cluster, _):
        assert "HF_TOKEN" in expect(2, cluster.railwright("apply", cluster.folder / "plan.json"))
        cluster.variables["nccl_env"] = {"HF_TOKEN": "hf_example"}
        output = expect(0, cluster.railwright("apply", cluster.folder / "plan.json"))
        expect(0, cluster.railwright("drift"))
        output += expect(0, cluster.railwright(*ROLLBACK))
        kept = cluster.folder / "plan.json"
        (kept,) = cluster.folder.glob(f"state/rollouts/*/plan-{json.loads(kept.read_text())['id']}.json")
        assert "hf_" not in output
        assert stat.S_IMODE(kept.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["finished", "applied-twice", "killed-in-a-rack", "killed-in-the-fleet-stage"])
def test_a_rollout_is_undone(name):
    with as_left(name) as (cluster, untuned):
        assert "is undone." in expect(0, cluster.railwright(*ROLLBACK))
        assert (files(cluster), cluster.slurm.drained()) == (untuned, {})


@pytest.mark.parametrize("name", ["killed-in-a-rack", "killed-in-the-fleet-stage"])
@pytest.mark.parametrize("by_file", [False, True])
def test_a_half_finished_rollout_is_resumed_and_then_undone(name, by_file):
    with as_left(name) as (cluster, untuned):
        assert "interrupted" in expect(5, cluster.railwright("status", "1"))
        output = expect(0, cluster.railwright(*APPLY, *[cluster.folder / "plan.json"] * by_file))
        assert "Rollout 00001-" in output
        expect(0, cluster.railwright("drift"))
        expect(0, cluster.railwright(*ROLLBACK))
        assert (files(cluster), cluster.slurm.drained()) == (untuned, {})


def test_its_rollback_keeps_keys_added_by_hand_and_notices_lost_backups():
    with as_left("finished") as (cluster, untuned):
        cluster.nodes["r1n1"].edit(NCCL_CONF, "NCCL_DEBUG", "WARN")
        cluster.managers["sm1"].edit(OPENSM_CONF, "qos", "TRUE")
        cluster.managers["sm2"].forget(f"{STATE}/backups")
        cluster.nodes["r2n1"].forget()
        output = expect(1, cluster.railwright(*ROLLBACK))
        assert "sm2: its backup" in output
        assert list(cluster.slurm.drained()) == ["r2n1"]
        assert cluster.nodes["r1n1"].files[NCCL_CONF] == untuned["r1n1"][NCCL_CONF] + "NCCL_DEBUG=WARN\n"
