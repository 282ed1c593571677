"""The short forms of `python -m tests.simulator`."""

import pytest

from tests.simulator import stories
from tests.simulator.old_faults import FAULTS, first_seed_to_fail

# What `python -m tests.simulator faults` finds, in the order of FAULTS. If one stops failing, the test searches anew.
SEEDS = (329, 29, 1, 2116, 225, 2, 29, 9, 4, 81, 26, 1, 565, 51, 19, 33)


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 20)) for seed in range(1, 121)])
def test_a_seeded_sequence_holds_the_seven_rules(seed):
    assert stories.sequence(seed)["clear"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(6616, id="one node differs, and every node has another fleet-wide change to come"),
        pytest.param(7165, id="a key is edited by hand after a kill just before its write"),
    ],
)
def test_a_rare_sequence_holds_the_seven_rules(seed):
    assert stories.sequence(seed)["clear"]


@pytest.mark.slow
@pytest.mark.parametrize(("undoing", "then_undo"), [(False, False), (False, True), (True, True)])
def test_a_kill_at_every_write(undoing, then_undo):
    moments = stories.writes_of(undoing)
    assert len(moments) > 80
    for moment in moments:
        stories.killed_at(moment, undoing, then_undo)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "seed"), list(zip(FAULTS, SEEDS, strict=True)))
def test_an_old_fault_that_is_put_back_breaks_a_rule(name, seed):
    stories.sequence(seed)
    assert first_seed_to_fail(name, [seed, *range(1, 10_001)])
