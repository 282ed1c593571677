"""Drains and gates, with the real Slurm. The fabric is left out, to save time."""

import pytest

from tests.lab.harness import ansible_playbook, declare, railwright, running_lab
from tests.lab.watching import drained, events, in_background, is_tuned, read_until, snapshot, wait_until

NODES_ONLY = ("--skip-tags", "opensm,sharp")


def test_a_job_holds_its_rack_and_an_administrators_drain_outlasts_the_rollout(start_lab):
    lab = start_lab(racks=(2,), flavour="upstream")
    declare(lab, rollout_canary=False)
    lab.run("head01", "scontrol update nodename=r01n02 state=drain reason='bad DIMM'")
    job = "touch /scratch/began; until [ -e /scratch/end ]; do sleep 0.2; done; touch /scratch/ended"
    lab.run("head01", f"sbatch -w r01n01 -o /dev/null --wrap '{job}'")
    wait_until(lambda: lab.run("head01", "test -e /scratch/began", check=False).returncode == 0)

    with in_background(lab, "ansible-playbook", "site.yml", *NODES_ONLY) as rollout:
        read_until(rollout, "for jobs on r01n01")
        assert drained(lab)["r01n01"].startswith("railwright ")
        assert not is_tuned(lab, "r01n01")
        assert not is_tuned(lab, "r01n02")
        lab.run("head01", "touch /scratch/end")
        output = rollout.communicate()[0]
    assert rollout.returncode == 0, output
    lab.run("head01", "test -e /scratch/ended")
    assert is_tuned(lab, "r01n01")
    assert drained(lab) == {"r01n02": "bad DIMM"}


@pytest.fixture(scope="module")
def three_racks():
    """The tests follow one another on it."""
    with running_lab(racks=(1, 2, 1), flavour="upstream") as lab:
        yield lab


def test_a_fault_in_rack_2_restores_it_and_spares_rack_3(three_racks):
    lab = three_racks
    declare(lab, rollout_gate_commands=[["sh", "-c", "test $(hostname) != r02n02"]])
    lab.files("r02n01").write("/etc/nccl.conf", "# the site's own\r\nNCCL_DEBUG=WARN")
    before = snapshot(lab, ["r02n01", "r02n02", "r03n01"])
    ansible_playbook(lab, "site.yml", *NODES_ONLY, expect=2)
    assert "gate failed" in railwright(lab, "status", expect=1).stdout
    assert is_tuned(lab, "r01n01")
    assert snapshot(lab, before) == before
    assert list(drained(lab)) == ["r02n02"]
    assert "failed its gate: rollout.site_check" in drained(lab)["r02n02"]
    assert ("rack r02", "restored") in events(lab)
    assert not [stage for stage, _ in events(lab) if stage == "rack r03"]


def test_a_host_lost_in_rack_2_stops_rack_3_and_the_next_run_skips_it(three_racks):
    lab = three_racks
    declare(lab, rollout_gate_commands=[], rollout_canary=False)
    lab.run("head01", "scontrol update nodename=r02n02 state=resume", check=False)
    before = snapshot(lab, ["r03n01"])
    with in_background(lab, "ansible-playbook", "site.yml", *NODES_ONLY) as rollout:
        read_until(rollout, "rack r02: changing")
        lab.inject("host-unreachable", "r02n02")
        output = rollout.communicate()[0]
    assert rollout.returncode == 2, output
    assert snapshot(lab, before) == before

    assert "Skipped r02n02: Unreachable" in ansible_playbook(lab, "site.yml", *NODES_ONLY, expect=0).stdout
    assert is_tuned(lab, "r03n01")
    assert list(drained(lab)) == ["r02n02"]
