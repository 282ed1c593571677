"""Switch firmware and UFM through Ansible, and the stand-ins that the nvidia flavour's other tests rest on."""

import json
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from railwright.lab.locking import wait_until
from railwright.lab.nvidia.credentials import Credentials
from railwright.lab.nvidia.state import changing_state, live_master, read_state, sharp_serving
from railwright.lab.parts.switches import ufm_variables
from tests.lab.harness import ansible_playbook, railwright, running_lab

HELLO = "SHARP_COLL_ENABLE_SAT=1 /opt/mellanox/sharp/bin/sharp_hello -d mlx5_0:1 -v 3"
M_KEY = "0x5ec2e75ec2e75ec2"


@pytest.fixture(scope="module")
def lab():
    with running_lab(racks=(1,), scheduler="none", become=True) as started:
        yield started


@contextmanager
def faults(lab, *pairs):
    with ExitStack() as mends:
        for name, target in pairs:
            lab.inject(name, target)
            mends.callback(lab.mend, name, target)
        yield


@contextmanager
def variables(lab, **declared):
    """In the inventory and not after -e, where -vvv would print them."""
    path = lab.inventory / "group_vars/all/switches.yml"
    path.write_text(yaml.safe_dump(declared))
    try:
        yield
    finally:
        path.unlink()


def run_role(lab, tmp_path, *arguments, hosts="all", expect):
    playbook = tmp_path / "theirs.yml"
    playbook.write_text(
        yaml.safe_dump([{"hosts": hosts, "gather_facts": False, "roles": ["railwright.fabric.firmware"]}])
    )
    result = ansible_playbook(lab, playbook, *arguments, expect=expect)
    return result.stdout + result.stderr


def drift(lab, *arguments):
    result = railwright(lab, "drift", "--format", "json", *arguments, expect=3)
    findings = json.loads(result.stdout)["findings"]
    return {
        (finding["check"], finding["status"], finding["host"])
        for finding in findings
        if finding["check"].startswith(("firmware.switch", "ufm.")) and finding["status"] != "ok"
    }


def test_deep_drift_names_each_switch_whichever_way_it_is_read(lab):
    with faults(
        lab,
        ("old-switch-firmware", "leaf02"),
        ("switch-reset-pending", "leaf03"),
        ("switch-refuses", "leaf04"),
        ("switch-garbles", "leaf05"),
        ("old-switch-firmware", "spine01"),
        ("mixed-switch-firmware", "spine02"),
    ):
        assert drift(lab, "--deep") == {
            ("firmware.switch_minimum", "fault", "leaf02"),
            ("firmware.switch_pending", "fault", "leaf03"),
            ("firmware.switch_read", "unknown", "leaf04"),
            ("firmware.switch_read", "unknown", "leaf05"),
            ("firmware.switch_minimum", "fault", "spine01"),
            *(("firmware.switch_mixed", "advice", name) for name in ("leaf02", "spine01", "spine02")),
        }


def test_plain_drift_reads_managed_switches_only_and_survives_their_misconduct(lab):
    broken = faults(lab, ("old-switch-firmware", "leaf02"), ("switch-hangs", "spine01"), ("switch-garbles", "spine02"))
    with broken, variables(lab, firmware_timeout="2s"):
        assert drift(lab) == {
            ("firmware.switch_read", "unknown", "spine01"),
            ("firmware.switch_read", "unknown", "spine02"),
        }


def test_the_role_alone_passes_and_then_fails_on_what_is_old(lab, tmp_path):
    assert "changed=1" not in run_role(lab, tmp_path, "--check", expect=0)
    with faults(lab, ("old-switch-firmware", "leaf02"), ("old-hca-firmware", "r01n01"), ("switch-refuses", "spine02")):
        output = " ".join(run_role(lab, tmp_path, expect=2).split())
        assert "leaf02 0x0002c90100000200: Quantum-2 firmware 31.2010.4102 is older" in output
        assert "ConnectX-7 firmware" in output
        assert "spine02 ssh: The switch refused the login" in output
        assert "31.2010.4102" in run_role(lab, tmp_path, "-e", "firmware_allow_old=yes", expect=0)


def test_old_switch_firmware_stops_a_rollout_before_any_change(lab):
    before = lab.files("sm02").read("/etc/opensm/opensm.conf")
    with faults(lab, ("old-switch-firmware", "leaf02")):
        assert "31.2010.4102" in ansible_playbook(lab, "site.yml", expect=2).stdout
    assert lab.files("sm02").read("/etc/opensm/opensm.conf") == before


def test_ufm_is_read_with_no_subnet_manager_in_the_inventory(lab):
    declared = variables(lab, **ufm_variables(lab), railwright_subnet_managers="nobody")
    with declared, faults(lab, ("old-switch-firmware", "leaf02")):
        assert drift(lab) >= {
            ("ufm.engine", "drift", "127.0.0.1"),
            ("ufm.settings", "drift", "127.0.0.1"),
            ("firmware.switch_minimum", "fault", "leaf02"),
        }


def test_a_fabric_that_ufm_runs_is_not_edited(lab):
    before = lab.files("sm02").read("/etc/opensm/opensm.conf")
    with variables(lab, **ufm_variables(lab)):
        assert "UFM runs this fabric" in ansible_playbook(lab, "site.yml", expect=2).stdout
    assert lab.files("sm02").read("/etc/opensm/opensm.conf") == before


@pytest.mark.parametrize(
    "misconduct", [[], [("ufm-garbles", "ufm"), ("switch-refuses", "spine01")]], ids=["well", "ill"]
)
def test_no_secret_is_shown_at_the_highest_verbosity(lab, tmp_path, misconduct):
    credentials = Credentials.of(lab)
    with changing_state(lab) as state:
        state.loaded = {**state.loaded, "m_key": M_KEY}
    logins = {**ufm_variables(lab), "firmware_ufm_user": "admin", "firmware_ufm_password": credentials.password}
    with variables(lab, **logins), faults(lab, *misconduct):
        output = run_role(lab, tmp_path, "-vvvv", "--diff", expect=2 if misconduct else 0)
    assert "ufm.read" in output
    assert read_state(lab).loaded["m_key"] == M_KEY
    assert [secret for secret in (credentials.password, credentials.token, M_KEY[2:]) if secret in output] == []


def test_the_stand_ins_follow_the_subnet_manager(lab):
    def sharp_am_says(host):
        lab.run(host, "systemctl restart sharp_am")
        wait_until(lambda: lab.run(host, "systemctl is-failed sharp_am", check=False).returncode == 0, "its exit")
        return lab.files(host).read("/var/log/sharp_am.log").splitlines()[-1]

    assert "routing engine minhop" in sharp_am_says("sm01")
    assert "must bind to port with master SM" in sharp_am_says("sm02")
    assert "No Aggregation Manager" in lab.run("r01n01", HELLO, check=False).stdout
    assert "Adaptive Routing" not in lab.run("sm01", "ibdiagnet -r").stdout

    lab.run("sm02", "systemctl stop opensmd")
    lab.run("sm01", r"printf 'routing_engine ar_updn\nsharp_enabled 2\n' >> /etc/opensm/opensm.conf")
    lab.run("sm01", "systemctl restart opensmd")
    wait_until(lambda: read_state(lab).engine == "ar_updn" and live_master(lab) == "sm01", "adaptive routing")
    lab.run("sm01", "systemctl restart sharp_am")
    wait_until(lambda: sharp_serving(lab), "sharp_am")

    assert "ar_updn tables configured" in lab.files("sm01").read("/var/log/opensm.log")
    assert lab.run("sm01", "cat /proc/$(pgrep -x opensm)/cmdline").stdout == "/usr/sbin/opensm\0"
    assert "Adaptive Routing is enabled on 12 switches" in lab.run("sm01", "ibdiagnet -r").stdout
    assert "tree_type:SAT" in lab.run("r01n01", HELLO).stdout
    lab.run("sm01", "echo sm_priority 13 >> /etc/opensm/opensm.conf; pkill -HUP -x opensm")
    wait_until(lambda: "priority 13" in lab.run("sm01", "sminfo", check=False).stdout, "the reload")


def test_switches_are_read_on_the_upstream_flavour(start_lab, tmp_path):
    lab = start_lab(racks=(1,), scheduler="none", flavour="upstream")
    with faults(lab, ("old-switch-firmware", "spine01"), ("switch-hangs", "leaf01")):
        output = " ".join(run_role(lab, tmp_path, "-e", "firmware_timeout=5s", hosts="sm02", expect=2).split())
    assert "spine01 0x0002c90200000100: Quantum-2 firmware 31.2010.4102 is older" in output
    assert "gave no answer in 5 s" in output
