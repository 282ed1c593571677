"""Kills, a frozen node, lost backups and edits by hand, with the real Ansible, sshd, Slurm and OpenSM."""

import json
import shutil
import time

import pytest

from tests.lab.harness import CHECKOUT, declare, railwright, run, running_lab
from tests.lab.watching import drained, events, in_background, is_tuned, snapshot, wait_until

NODES, MANAGERS = ("r01n01", "r02n01"), ("sm01", "sm02")
FLEET = "fleet-wide settings"
NCCL, OPENSM, BACKUPS = "/etc/nccl.conf", "/etc/opensm/opensm.conf", "/var/lib/railwright/backups"
OLD = CHECKOUT / "tests/fixtures/format-1/lab"


class Operator:
    """Gives the same orders through `railwright` or through plain `ansible-playbook`."""

    def __init__(self, lab, tool):
        self.lab, self.is_runner = lab, tool == "railwright"

    def words(self, job, *options, plan=None):
        if self.is_runner:
            return ["railwright", job, *[plan] * bool(plan), "--yes", *options]
        playbook = "site.yml" if job == "apply" else "playbooks/rollback.yml"
        return ["ansible-playbook", playbook, *["-e", f"rollout_plan={plan}"] * bool(plan), *options]

    def code(self, runners):
        return runners if self.is_runner or runners == 0 else 2

    def do(self, job, *options, plan=None, expect=0):
        done = run(*self.words(job, *options, plan=plan), "-i", self.lab.inventory, expect=self.code(expect))
        return done.stdout + done.stderr


@pytest.fixture(scope="module", params=["railwright", "ansible-playbook"])
def operator(request):
    """The tests follow one another on one lab."""
    with running_lab(racks=(1, 1), flavour="upstream") as lab:
        declare(lab, nccl_env={"NCCL_PROTO": "Simple", "HF_TOKEN": "hf_s3cret"})
        yield Operator(lab, request.param)


def test_a_kill_between_the_fleets_pass_and_its_release_can_still_be_undone(operator, tmp_path):
    lab, plan = operator.lab, tmp_path / "plan.json"
    before = snapshot(lab, NODES)
    told = railwright(lab, "plan", "-o", plan, "--tags", "nccl", expect=0).stdout + plan.read_text()
    with in_background(lab, *operator.words("apply", plan=plan)) as rollout:
        wait_until(lambda: (FLEET, "passed") in events(lab), pause=0.005)
        rollout.kill()
    assert sorted(drained(lab)) == list(NODES)
    told += operator.do("apply", "-vvv", plan=plan)
    assert "hf_s3cret" in lab.path("r02n01", NCCL).read_text()
    told += operator.do("rollback", "-vvvv" if operator.is_runner else "-vvv")
    assert " is undone." in told
    assert "s3cret" not in told
    assert (snapshot(lab, NODES), drained(lab)) == (before, {})


def test_a_node_that_freezes_in_the_switch_over_alone_stays_drained_and_writes_nothing_late(operator):
    lab = operator.lab
    with in_background(lab, *operator.words("apply", "-e", "rollout_change_timeout=25s")) as rollout:
        wait_until(lambda: events(lab)[-1] == (FLEET, "draining"), pause=0.005)
        # Every sshd but this command's own.
        frozen = lab.run("r02n01", "pgrep -x sshd | grep -vx $PPID | tee /dev/stderr | xargs kill -STOP").stderr.split()
        output = rollout.communicate()[0]
    assert rollout.returncode == operator.code(5), output
    assert "r02n01: No answer in" in output
    assert list(drained(lab)) == ["r02n01"]
    lab.run("r02n01", f"kill -CONT {' '.join(frozen)}")
    time.sleep(5)
    assert "NCCL_PROTO" not in lab.path("r02n01", NCCL).read_text()
    assert " is complete." in operator.do("apply")
    assert drained(lab) == {}


def test_a_subnet_manager_without_its_backups_is_not_called_restored(operator):
    lab = operator.lab
    before = [lab.path(host, OPENSM).read_text() for host in MANAGERS]
    lab.run("sm02", f"mv {BACKUPS} /root/backups")
    assert "sm02: its backup" in operator.do("rollback", "--tags", "opensm,sharp", expect=1)
    assert [lab.path(host, OPENSM).read_text() for host in MANAGERS] == before
    lab.run("sm02", f"mv /root/backups {BACKUPS}")


def test_a_rollback_keeps_edits_by_hand_and_holds_only_the_node_without_its_backups(operator):
    lab = operator.lab
    lab.run("r01n01", f"echo NCCL_DEBUG=WARN >>{NCCL} && sed -i s/=Simple/=LL/ {NCCL}")
    lab.run("sm02", f"echo sweep_interval 30 >>{OPENSM}")
    lab.run("r02n01", "rm -r /var/lib/railwright")
    output = operator.do("rollback", expect=1)
    assert "Conflict on r01n01: /etc/nccl.conf: NCCL_PROTO" in output.partition("[1/")[0]
    assert lab.path("r01n01", NCCL).read_text() == "NCCL_DEBUG=WARN\n"
    assert lab.path("sm02", OPENSM).read_text().endswith("force_log_flush TRUE\nsweep_interval 30\n")
    assert "ftree" not in lab.path("sm01", OPENSM).read_text()
    assert list(drained(lab)) == ["r02n01"]
    assert "scontrol update NodeName=r02n01 State=RESUME" in output


def put_in_place(lab, name):
    """The journal and the backups that the first release left on this very lab, in place of this release's."""
    shutil.rmtree(lab.directory / "state")
    shutil.copytree(OLD / name / "state", lab.directory / "state")
    for host in (OLD / name / "hosts").iterdir():
        lab.run(host.name, f"rm -r {BACKUPS}")
        for backup in host.glob("backups/*"):
            lab.files(host.name).write(f"{BACKUPS}/{backup.name}", backup.read_text())


def test_the_first_releases_plan_is_applied_and_its_rollouts_are_resumed_and_undone(start_lab):
    lab = start_lab(racks=(2, 1))
    nodes = ["r01n01", "r01n02", "r02n01"]
    before = snapshot(lab, nodes), [lab.path(host, OPENSM).read_text() for host in MANAGERS]
    railwright(lab, "apply", OLD / "plan.json", expect=0)

    # That run was killed in rack 2, after its ACS and before the rest.
    put_in_place(lab, "half-finished")
    lab.run("r02n01", f"rm {NCCL} /etc/modules-load.d/railwright-gpudirect.conf && modprobe -r nvidia_peermem")
    for host in nodes[:2]:
        lab.run(host, f"sed -i /NCCL_COLLNET_ENABLE/d {NCCL}")
    (name,) = (path.name for path in lab.directory.glob("state/rollouts/*"))
    lab.run("head01", f"scontrol update nodename=r02n01 state=drain reason='railwright {name}: maintenance'")
    assert f"Rollout {name} is complete." in railwright(lab, "apply", OLD / "plan.json", expect=0).stdout
    assert (is_tuned(lab, "r02n01"), drained(lab)) == (True, {})

    put_in_place(lab, "finished")
    result = json.loads(railwright(lab, "rollback", "--yes", "--format", "json", expect=0).stdout)
    assert result["facts"]["message"] == f"Rollout {name} is undone."
    assert (snapshot(lab, nodes), [lab.path(host, OPENSM).read_text() for host in MANAGERS]) == before
    assert lab.run("sm01", "pgrep -x sharp_am", check=False).stdout == ""
