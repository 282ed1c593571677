"""The playbooks, the steps and the manual all follow the one transition table."""

import re

from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout import machine
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.steps.table import OF_STATES
from tests.simulator.cluster import Cluster
from tests.simulator.interpreter import ROOT, load

STATES = list(machine.TRANSITIONS)


def test_the_role_has_every_state_in_the_tables_order():
    stage, stop = load("roles/rollout/tasks/stage.yml")
    conditions = [re.match(r"__rollout_next == '(\w+)'", task["when"])[1] for task in [*stage["block"][1:], stop]]
    assert [machine.IDLE, *conditions] == STATES == [*OF_STATES, machine.STOP]


def test_no_transition_leads_to_a_state_that_the_role_has_passed():
    for state, events in machine.TRANSITIONS.items():
        assert all(to == machine.IDLE or STATES.index(to) > STATES.index(state) for to in events.values())


def test_nothing_else_says_what_comes_next():
    writers = [
        path.name for path in (ROOT / "plugins").rglob("*.py") if re.search(r"\.next\b[^\n=(]* = ", path.read_text())
    ]
    assert writers == ["machine.py"]


def test_the_manual_shows_the_table():
    assert f"```mermaid\n{machine.diagram()}\n```" in (ROOT / "docs/rollout-proofs.md").read_text()


def test_every_transition_is_taken(monkeypatch):
    taken, advance = set(), machine.advance
    monkeypatch.setattr(
        machine, "advance", lambda state, event: (taken.add((state.next, event)), advance(state, event))
    )
    with Cluster(rollout_soak="1m", rollout_gate_benchmarks=True, rollout_gate_commands=["site-check"]) as cluster:
        cluster.at("sleep", cluster.kill)
        cluster.playbook()
        cluster.slow_nodes = {"r2n1"}
        cluster.playbook()
        cluster.slow_nodes = set()
        cluster.at("before journal: fleet-wide settings", lambda: setattr(cluster, "site_check", lambda host: 1))
        cluster.playbook()
        cluster.playbook()
        cluster.site_check = lambda host: 0
        cluster.slurm.nodes["r1n1"].reason = cluster.slurm.nodes["r2n1"].reason = None
        for node in cluster.nodes.values():
            cluster.rules.disturbed(node)
        assert cluster.playbook().code == cluster.playbook("rollback").code == 0
    with Cluster() as cluster:
        assert cluster.playbook().code == cluster.playbook("rollback").code == 0
    every = {(state, event) for state, events in machine.TRANSITIONS.items() for event in events}
    assert every - taken == set()
