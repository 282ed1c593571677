"""Slurm's answers as its releases word them, and what a benchmark's step asks of it."""

import os

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed, Host
from ansible_collections.railwright.fabric.plugins.module_utils.rollout.schedulers import Slurm
from ansible_collections.railwright.fabric.plugins.module_utils.validation.launch import Job, Launcher, Placement
from ansible_collections.railwright.fabric.plugins.module_utils.validation.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.validation.slurm import choose_nodes

OURS = "railwright 1-20270101T000000Z: maintenance"


class Controller(Host):
    def __init__(self, fields="State=IDLE", state="idle", topology=""):
        self.answers = {
            "nodes": "".join(f"NodeName={name} CoresPerSocket=56 {fields}\n" for name in "abcd"),
            "sinfo": "".join(f"{name} {state} gpu*\n" for name in "abcd"),
            "topology": topology,
        }

    def run(self, argv, timeout=30, env=None, check=False):
        if "hostnames" in argv:
            return Completed(0, argv[-1].replace(",", "\n"), "")
        return Completed(0, next((text for word, text in self.answers.items() if word in argv), ""), "")


def step(controller, nodes="ab", **settings):
    placement = choose_nodes(controller, list(nodes), Placement(), 0, ()).placement
    launcher = Launcher(Host(), parse_settings(settings), "/logs", 60, placement)
    return set(launcher.command(Job("job", tuple(nodes), 8, ("all_reduce_perf",)), 60))


@pytest.mark.parametrize(
    ("added", "is_ours"),
    [
        ("", True),
        (" : Not responding", True),
        (" : Not responding : Kill task failed", False),
        (" : reboot issued", False),
    ],
)
@pytest.mark.parametrize("prefix", [None, OURS.removesuffix("maintenance")])
def test_only_silence_may_be_added_to_our_reason(added, is_ours, prefix):
    slurm = Slurm(Controller(f"State=DOWN+DRAIN Reason={OURS}{added} [slurm@2027-01-01T00:00:00]"), OURS, prefix)
    nodes = slurm.query(["a"])
    assert (bool(slurm.to_resume(nodes)), slurm.to_drain(nodes, OURS)) == (is_ours, [])


@pytest.mark.parametrize("state", ["IDLE", "IDLE+NOT_RESPONDING", "ALLOCATED"])
@pytest.mark.parametrize("reason", [f"{OURS} : Not responding", "bad DIMM"])
def test_a_reason_that_outlives_its_drain_holds_no_node(state, reason):
    slurm = Slurm(Controller(f"State={state} Reason={reason} [root@2027-01-01T00:00:00]"), OURS)
    nodes = slurm.query(["a"])
    assert (nodes["a"].reason, slurm.to_resume(nodes), slurm.to_drain(nodes, OURS)) == (None, [], [nodes["a"]])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("CPUEfctv=216 CPUTot=224 Gres=gpu:h100:8(S:0-1)", {"--gres=gpu:8", "--cpus-per-task=27"}),
        ("CPUTot=32 Gres=nic:8,gpu:a100:2(S:0,1),gpu:1g.10gb:6,shard:64", {"--gres=gpu:8", "--cpus-per-task=4"}),
        ("CPUTot=32 Gres=(null)", {"--cpus-per-task=4"}),
    ],
)
def test_a_step_asks_for_all_that_its_nodes_have(fields, expected):
    words = step(Controller(f"{fields} State=IDLE"))
    assert {word for word in words if word.startswith(("--gres", "--cpus"))} == expected
    assert {"--mem=0", "--propagate=NONE"} <= words


def test_what_the_site_asks_for_itself_is_not_asked_for_twice():
    own = "--gpus-per-task=1 -c 12 --mem-per-cpu=4G"
    words = step(Controller("CPUTot=96 Gres=gpu:8 State=IDLE"), launcher_arguments=own)
    assert not words & {"--gres=gpu:8", "--cpus-per-task=12", "--mem=0"}


def test_a_job_spans_blocks_in_segments():
    blocks = Controller(topology="BlockName=x BlockIndex=0 Nodes=a,b BlockSize=2\nBlockName=y BlockIndex=1 Nodes=c,d\n")
    assert "--nodelist=a,b" in step(blocks, "ab")
    across = step(blocks, "ad")
    assert ({"--segment=1", "--exclude=b,c"} <= across, "--nodelist=a,d" in across) == (True, False)


@pytest.mark.parametrize(
    ("state", "is_free"), [("planned", True), ("idle~", True), ("blocked", False), ("idle*", False)]
)
def test_an_idle_node_is_free_under_each_of_its_names(state, is_free):
    assert bool(choose_nodes(Controller(state=state), ["a"], Placement(), 0, ()).free) == is_free


def test_the_schedulers_environment_finds_and_configures_its_commands(tmp_path):
    for name in ("scontrol", "squeue"):
        shows = 'echo "NodeName=$SLURM_CONF State=IDLE" | cat' if name == "scontrol" else ""
        (tmp_path / name).write_text(f"#!/bin/sh\n{shows}\n")
        os.chmod(tmp_path / name, 0o755)
    host = Host().with_variables([f"PATH={tmp_path}", "SLURM_CONF=a=b"])
    assert list(Slurm(host, OURS).query(["a=b"])) == ["a=b"]
