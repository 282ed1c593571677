import sys

from tests.lab.harness import run


def test_the_short_form_of_the_campaign():
    """One trial that kills the runner, and one that cuts off a host."""
    output = run(sys.executable, "benchmarks/interruptions.py", "--only", 2, 7, "--jobs", 1, expect=0).stdout
    assert "'SIGKILL': 1, 'cut': 1" in output
    assert "2 of 2 trials held every invariant" in output
