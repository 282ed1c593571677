"""Plans, windows, the lock and notices."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.lab.harness import ansible_playbook, declare, railwright
from tests.lab.watching import events, in_background, is_tuned, journal, snapshot, wait_until

NODES_ONLY = ("--skip-tags", "opensm,sharp")
LOCK = "/var/lib/railwright/rollout-lock.json"


@pytest.fixture
def lab(start_lab):
    return start_lab(racks=(1, 1), flavour="upstream", scheduler="none")


@pytest.fixture
def webhook():
    """Takes note of each notice, and then fails it."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["event"])
            self.send_error(500)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/s3cret-token", received
        server.shutdown()


def window(start, end):
    return {"start": start.isoformat(), "end": end.isoformat()}


def test_what_may_not_run_is_refused_before_anything_changes(lab, tmp_path):
    before = snapshot(lab, lab.hosts)
    undeclared = json.dumps({"rollout_windows": None, "rollout_scheduler": None})
    refusal = railwright(lab, "apply", "--yes", "-e", undeclared, *NODES_ONLY, expect=2).stdout
    assert "rollout_windows: always" in refusal
    assert "rollout_scheduler: slurm" in refusal

    wrong = railwright(lab, "drift", "-e", "rack= acs_policy=atuo rollout_soak=5", expect=2).stderr
    assert [name for name in ("rack:", "acs_policy:", "rollout_soak:") if name in wrong] == [
        "rack:",
        "acs_policy:",
        "rollout_soak:",
    ]

    railwright(lab, "plan", "-o", tmp_path / "plan.json", *NODES_ONLY, expect=0)
    lab.inject("nccl-edited", "r02n01")
    assert (
        "r02n01: nccl /etc/nccl.conf: NCCL_IB_HCA is now =mlx5_0"
        in railwright(lab, "apply", tmp_path / "plan.json", expect=2).stdout
    )
    lab.path("r02n01", "/etc/nccl.conf").unlink()
    assert snapshot(lab, lab.hosts) == before
    assert journal(lab) == []


def test_a_closed_window_pauses_and_the_next_finishes_without_redoing_rack_1(lab, tmp_path, webhook):
    url, notices = webhook
    now, day = datetime.now(UTC), timedelta(days=1)
    tomorrow = window(now + day, now + 2 * day)
    declare(lab, rollout_webhook_url=url, rollout_rack_windows={"r02": [tomorrow]})
    railwright(lab, "plan", "-o", tmp_path / "plan.json", *NODES_ONLY, expect=0)
    paused = railwright(lab, "apply", tmp_path / "plan.json", "-vvvv", expect=5)
    assert f"The next opens {now + day:%a %Y-%m-%d %H:%M}" in paused.stdout
    assert "s3cret" not in paused.stdout + paused.stderr + json.dumps(journal(lab))
    assert (is_tuned(lab, "r01n01"), is_tuned(lab, "r02n01")) == (True, False)
    assert f"{now + day:%Y-%m-%d %H:%M}" in railwright(lab, "windows", expect=0).stdout

    opens = datetime.now(UTC) + timedelta(seconds=15)
    declare(lab, rollout_rack_windows={"r02": [window(opens, opens + day)]})
    railwright(lab, "apply", tmp_path / "plan.json", "--wait", expect=0)
    assert is_tuned(lab, "r02n01")
    changes = [(entry["stage"], entry["time"]) for entry in journal(lab) if entry["event"] == "changing"]
    assert [stage for stage, _ in changes] == ["rack r01", "rack r02"]
    assert datetime.fromisoformat(changes[1][1]) >= opens.replace(microsecond=0)
    assert (notices[:2], notices[-1]) == (["started", "paused"], "finished")


def test_of_two_applies_one_proceeds_and_a_foreign_lock_yields_only_when_named(lab, tmp_path):
    plan = tmp_path / "plan.json"
    railwright(lab, "plan", "-o", plan, "--tags", "acs", expect=0)
    lab.files("sm02").write(LOCK, json.dumps({"holder": {"id": "far", "who": "ops@elsewhere", "pid": 1}}))
    assert "railwright unlock far" in ansible_playbook(lab, "site.yml", expect=2).stdout
    assert not lab.path("sm01", LOCK).exists()
    railwright(lab, "unlock", "near", expect=2)
    railwright(lab, "unlock", "far", expect=0)

    # The winner waits at its gate until the loser has gone.
    declare(lab, rollout_gate_commands=["sh -c 'until [ -e /scratch/go ]; do sleep 0.2; done'"], rollout_windows=[])
    command = ("railwright", "apply", plan, "--override-window", "a test of {{ 7 * 7 }}")
    with in_background(lab, *command) as first, in_background(lab, *command) as second:
        wait_until(lambda: (first.poll(), second.poll()) != (None, None))
        lab.run("sm01", "touch /scratch/go")
        outputs = [each.communicate()[0] for each in (first, second)]
    assert sorted([first.returncode, second.returncode]) == [0, 5], outputs
    assert [event for _, event in events(lab)].count("started") == 1
    assert [entry["detail"] for entry in journal(lab) if entry["event"] == "window overridden"] == [
        "a test of {{ 7 * 7 }}"
    ]


def test_a_pending_reboot_pauses_unless_rebooting_is_allowed(start_lab):
    lab = start_lab(racks=(1,), platforms=("gb300",), flavour="upstream", scheduler="none")
    assert "Reboot pending on r01n01" in railwright(lab, "apply", "--yes", "--tags", "acs", expect=5).stdout
    assert "config_acs" not in lab.run("r01n01", "cat /proc/cmdline").stdout
    ansible_playbook(lab, "site.yml", "--tags", "acs", "-e", "rollout_allow_reboot=yes rollout_soak=1s", expect=0)
    assert "config_acs" in lab.run("r01n01", "cat /proc/cmdline").stdout
