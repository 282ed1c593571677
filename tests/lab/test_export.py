"""The real slurmctld loads what `railwright export` writes, and places jobs by it."""

import json

import pytest

from railwright.exporting.names import EntryNames
from railwright.exporting.placement import Group, Placement
from railwright.exporting.slurm import tree_conf, tree_of
from railwright.lab.locking import wait_until
from railwright.lab.parts.slurm import command
from tests.lab.harness import railwright

NODES = ["r01n01", "r01n02", "r02n01", "r02n02"]


@pytest.fixture(autouse=True)
def two_nodes_to_a_leaf(monkeypatch):
    monkeypatch.setattr("railwright.lab.fabric.NODES_PER_LEAF", 2)


def slurm(lab, line):
    return lab.run("head01", command(lab.options, line)).stdout.strip()


def wait_for_idle(lab):
    states = command(lab.options, "sinfo --noheader --format=%T")
    wait_until(lambda: lab.run("head01", states, check=False).stdout.strip() == "idle", "every node to be idle")


def nodes_given(lab, options):
    return sorted(slurm(lab, f"srun --nodes=2 --immediate=30 {options} printenv SLURMD_NODENAME").split())


def advice_on(lab):
    findings = json.loads(railwright(lab, "drift", "--format=json").stdout)["findings"]
    return [
        (each["status"], each.get("subject"), each["message"]) for each in findings if each["check"] == "topology.slurm"
    ]


def test_slurmctld_loads_the_tree_and_keeps_a_job_under_one_leaf(start_lab):
    lab = start_lab(racks=(2, 2), flavour="upstream")
    assert advice_on(lab) == [
        ("advice", None, "Slurm has no topology, so it may spread a small job over 2 groups of leaves.")
    ]
    slurm(lab, "scontrol update NodeName=r01n01 State=DRAIN Reason=test")
    assert nodes_given(lab, "--switches=1") == ["r01n02", "r02n01"]
    slurm(lab, "scontrol update NodeName=r01n01 State=RESUME")

    exported = railwright(lab, "export", "slurm-tree", expect=0).stdout

    assert exported.splitlines()[1:] == [
        "SwitchName=leaf01 Nodes=r01n[01-02]",
        "SwitchName=leaf09 Nodes=r02n[01-02]",
        "SwitchName=fabric Switches=leaf01,leaf09",
    ]
    for host in ("head01", *NODES):
        config = lab.path(host, "/etc/slurm/slurm.conf").read_text()
        lab.files(host).write("/etc/slurm/slurm.conf", f"{config}TopologyPlugin=topology/tree\n")
        lab.files(host).write("/etc/slurm/topology.conf", exported)
        lab.run(host, f"systemctl restart {'slurmctld' if host == 'head01' else 'slurmd'}")
    wait_for_idle(lab)
    assert advice_on(lab) == [("ok", None, "Slurm's topology fits the cabling of 4 nodes.")]
    slurm(lab, "scontrol update NodeName=r01n01 State=DRAIN Reason=test")
    assert nodes_given(lab, "--switches=1") == ["r02n01", "r02n02"]

    # With one node free under each leaf, only the job that asks for one switch waits.
    slurm(lab, "scontrol update NodeName=r02n01 State=DRAIN Reason=test")
    assert nodes_given(lab, "") == ["r01n02", "r02n02"]
    waiting = lab.run("head01", "srun --nodes=2 --switches=1@10:00 --immediate=5 true", check=False)
    assert (waiting.returncode, "Unable to allocate resources" in waiting.stderr) == (1, True)

    wrong = exported.replace("r01n[01-02]", "r01n[01-02],r02n01").replace("r02n[01-02]", "r02n02")
    lab.files("head01").write("/etc/slurm/topology.conf", wrong)
    slurm(lab, "scontrol reconfigure")
    assert advice_on(lab) == [
        ("advice", "leaf01", "A switch in Slurm's topology has nodes that do not share their leaves.")
    ]

    # slurmctld exits if it reads a child's name in another way than that switch's own.
    names = EntryNames()
    texts = ["0x0002c90300000010", "n" + "9" * 30, "#a=b [1-2]", "x" * 99]
    odd = [Group(names.take(text, "leaf"), [node]) for text, node in zip(texts, NODES, strict=True)]
    lab.files("head01").write("/etc/slurm/topology.conf", tree_conf(tree_of(Placement(odd, dict.fromkeys(NODES)))))
    slurm(lab, "scontrol reconfigure")
    assert slurm(lab, "scontrol show topology").count("Level=0") == len(NODES)

    # A node that does not answer is found by its name. With no subnet manager, nothing is.
    lab.set_reachable("r01n01", False)
    assert railwright(lab, "export", "slurm-tree", expect=0).stdout == exported
    for manager in lab.hosts_with_role("sm"):
        lab.set_reachable(manager.name, False)
    unread = railwright(lab, "export", "slurm-tree", expect=4)
    assert (unread.stdout, "sm01: " in unread.stderr) == ("", True)


def test_slurm_24_loads_the_blocks_and_keeps_a_job_in_one(start_lab):
    lab = start_lab(racks=(3, 1), flavour="upstream", scheduler="slurm24")

    railwright(
        lab, "export", "slurm-block", "--block-sizes", "2,4", "-o", lab.shared / "slurm/etc/topology.conf", expect=0
    )

    lab.run("head01", "systemctl restart slurmctld")
    wait_for_idle(lab)
    blocks = [line.split() for line in slurm(lab, "scontrol show topology").splitlines()]
    assert [(words[0], words[2]) for words in blocks] == [
        ("BlockName=leaf01", "Nodes=r01n[01-02]"),
        ("BlockName=leaf09", "Nodes=r01n03,r02n01"),
        ("AggregatedBlock=leaf[01,09]", "Nodes=r01n[01-03],r02n01"),
    ]
    assert advice_on(lab) == [("ok", None, "Slurm's topology fits the cabling of 4 nodes.")]
    slurm(lab, "scontrol update NodeName=r01n01 State=DRAIN Reason=test")
    assert nodes_given(lab, "") == ["r01n03", "r02n01"]
