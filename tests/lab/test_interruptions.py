import sys

from tests.lab.harness import run


def test_the_short_form_of_the_campaign():
    """One trial cuts off a host, and one kills the runner in a soak."""
    output = run(sys.executable, "benchmarks/interruptions.py", "--only", 12, 20, "--jobs", 1, expect=0).stdout
    assert "'SIGKILL': 1, 'cut': 1" in output
    assert "2 of 2 trials held every invariant" in output
