"""A cluster full of faults gives the same report whether it is read directly or by the modules."""

import json
import shlex
import subprocess

import pytest

from tests.lab.harness import ansible_playbook, declare, oldest_python, railwright, running_lab

CACHE = "/run/railwright-reader"
FAULTS = [
    ("narrow-pcie-link", "r01n01"),
    ("old-hca-firmware", "r01n02"),
    ("nccl-overridden", "r01n03"),
    ("cut-cable", "r01n04"),
    ("old-gpu-driver", "r02n01"),
    ("host-unreachable", "r02n02"),
]


@pytest.fixture(scope="module")
def lab():
    with running_lab(racks=(4, 2), scheduler="none", become=True) as lab:
        declare(lab, opensm_options={"sm_key": "0x5ec2e7"}, nccl_env={"API_TOKEN": "hunter2"})
        for fault, host in FAULTS:
            lab.inject(fault, host)
        yield lab


def drift(lab, transport, *arguments):
    done = railwright(lab, "drift", "-v", "--format=json", "-e", f"drift_transport={transport}", *arguments, expect=3)
    assert "5ec2e7" not in done.stdout + done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    # A lost host hangs up before or after ssh has sent its first line, on either road.
    report = json.loads(done.stdout.replace("Connection reset", "Connection closed"))
    return [report["facts"], *report["findings"]], done.stderr


@pytest.fixture(scope="module")
def by_module(lab):
    drift(lab, "ansible", "--deep")  # The first reading notes which files OpenSM has loaded.
    report, _ = drift(lab, "ansible", "--deep")
    assert len({each["check"] for each in report[1:] if each["status"] != "ok"}) >= 10
    assert lab.run("r01n01", f"test -e {CACHE}", check=False).returncode == 1
    return report


def test_with_sudo_before_and_after_the_reader_is_kept(lab, by_module):
    for _ in ("cold", "cached"):
        report, said = drift(lab, "direct", "--deep")
        assert report == by_module
        assert "Read the GPU node]" not in said
        assert "Read OpenSM and SHARP]" not in said
    assert lab.run("r01n01", f"stat -c '%U %a' {CACHE} {CACHE}/*").stdout == "root 700\nroot 600\n"
    assert lab.run("r01n01", f"grep -rl hunter2 {CACHE}", check=False).stdout == ""


def test_with_a_damaged_full_or_read_only_cache(lab, by_module):
    drift(lab, "direct")
    lab.run("r01n01", f"truncate -s 9000 {CACHE}/*")
    lab.run("r01n02", f"mount -t tmpfs -o size=4k,mode=700 full {CACHE}")
    lab.run("r01n03", f"mount -t tmpfs -o ro,mode=700 closed {CACHE}")
    lab.run("r01n04", f"chown -R admin {CACHE}")
    lab.run("sm01", f"for file in {CACHE}/*; do echo >>$file; done")
    assert drift(lab, "direct", "--deep")[0] == by_module
    assert int(lab.run("r01n01", f"stat -c %s {CACHE}/*").stdout) > 9000


def test_through_a_jump_host_with_a_banner_and_other_pythons(lab, by_module, tmp_path):
    jump = shlex.join(["ssh", "-F", str(lab.ssh_config), "-W", "%h:%p", "sm02"])
    lab.run("sm02", "sed -i /DisableForwarding/d /etc/ssh/sshd_config")
    # Only the lab's own hosts know this name and reach this port.
    lab.run("r01n01", "/usr/sbin/sshd -o ListenAddress=r01n01:2222 -E /var/log/auth.log </dev/null >/dev/null 2>&1")
    behind_jump = {"ansible_host": "r01n01", "ansible_port": 2222}
    banner = """ForceCommand echo 'Welcome {'; eval "$SSH_ORIGINAL_COMMAND"; code=$?; echo Bye; exit $code\n"""
    lab.run("r01n02", "cat >>/etc/ssh/sshd_config", stdin=banner)
    ssh = ["ssh", "-F", lab.ssh_config, "r01n02", "true"]
    assert subprocess.run(ssh, capture_output=True, text=True, check=True).stdout == "Welcome {\nBye\n"
    variables = {
        "r01n01": behind_jump | {"ansible_ssh_extra_args": shlex.join(["-o", f"ProxyCommand={jump}"])},
        "r01n03": {"ansible_python_interpreter": "auto_silent"},
        "r01n04": {"ansible_python_interpreter": oldest_python(lab)},
    }
    (lab.inventory / "host_vars").mkdir(exist_ok=True)
    for host, own in variables.items():
        (lab.inventory / "host_vars" / f"{host}.json").write_text(json.dumps(own))
    new_connections = ("-e", "ansible_ssh_args=-C")
    assert drift(lab, "direct", "--deep", *new_connections)[0] == by_module
    assert drift(lab, "ansible", "--deep", *new_connections)[0] == by_module


def test_hosts_fall_back_one_by_one(lab, by_module):
    flags = "{{ '-H' if inventory_hostname in ['r01n02', 'sm01'] else '-H -S -n' }}"
    report, said = drift(lab, "auto", "--deep", "-e", json.dumps({"ansible_become_flags": flags}))
    assert report == by_module
    assert "Read by the module: r01n02,sm01: Its become flags lack -n." in said


def test_a_second_reading_in_one_run_sees_what_has_changed_since_the_first(lab, tmp_path):
    def reading(name, transport):
        variables = {"drift_fail": False, "drift_transport": transport, "drift_output": str(tmp_path / name)}
        return {"import_playbook": "railwright.fabric.drift", "vars": variables | {"nccl_env": {"NCCL_IB_TIMEOUT": 22}}}

    def writing(level):
        copy = {"copy": {"dest": "/etc/nccl.conf", "content": f"NCCL_IB_TIMEOUT={level}\n"}}
        return {"hosts": "r01n01", "gather_facts": False, "tasks": [copy]}

    steps = [("direct", 11), ("direct", 12), ("ansible", 13), ("direct", 14)]
    plays = [play for transport, level in steps for play in (writing(level), reading(str(level), transport))]
    (tmp_path / "twice.yml").write_text(json.dumps(plays))
    ansible_playbook(lab, tmp_path / "twice.yml", "--limit", "r01n01", expect=0)
    for _, level in steps:
        assert f"{level}" in [
            each.get("actual") for each in json.loads((tmp_path / str(level)).read_text())["findings"]
        ]
