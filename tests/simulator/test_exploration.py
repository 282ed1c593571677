"""The short forms of `python -m tests.simulator`."""

import pytest

from tests.simulator import stories


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 20)) for seed in range(1, 121)])
def test_a_seeded_sequence_holds_the_seven_rules(seed):
    assert stories.sequence(seed)["clear"]


@pytest.mark.slow
@pytest.mark.parametrize(("undoing", "then_undo"), [(False, False), (False, True), (True, True)])
def test_a_kill_at_every_write(undoing, then_undo):
    moments = stories.writes_of(undoing)
    assert len(moments) > 80
    for moment in moments:
        stories.killed_at(moment, undoing, then_undo)
