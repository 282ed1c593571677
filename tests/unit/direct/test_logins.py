"""The real ansible-playbook, with a stand-in for ssh that notes its arguments and connects to nothing."""

import json
import re
import sys

import pytest
import yaml

from tests.lab.harness import run

pytestmark = pytest.mark.slow

SSH = f"""#!{sys.executable}
import json, sys
call = {{"argv": sys.argv[1:], "stdin": sys.stdin.read()[-3000:] if "-T" in sys.argv else ""}}
with open(sys.argv[0] + ".log", "a") as log:
    log.write(json.dumps(call) + "\\n")
sys.exit(255)
"""
DIRECT = {
    "plain": {},
    "root": {"ansible_user": "root"},
    "no_become": {"railwright_become": False},
    "port": {"ansible_port": 2222, "ansible_user": "{{ inventory_hostname }}-admin", "ansible_host": "port.invalid"},
    "jump": {"ansible_ssh_common_args": "-o ProxyCommand='ssh -W %h:%p bastion.invalid'"},
    "keys": {"ansible_host_key_checking": False, "ansible_ssh_private_key_file": "/keys/a b", "ansible_timeout": 3},
    "old_names": {"ansible_host": "a.invalid", "ansible_ssh_host": "b.invalid", "ansible_ssh_user": "old"},
    "python": {"ansible_python_interpreter": "/opt/python39/bin/python", "nccl_env": {"API_TOKEN": "hunter2"}},
}
BY_MODULE = {
    "password": ({"ansible_password": "x"}, "logs in with a password"),
    "sudo_password": ({"ansible_become_password": "x"}, "sudo is given a password"),
    "su": ({"ansible_become_method": "su"}, "becomes root by su"),
    "other_user": ({"ansible_become_user": "ops"}, "become user is not root"),
    "asks": ({"ansible_become_flags": "-H -S"}, "lack -n"),
    "chosen": ({"drift_transport": "ansible"}, "drift_transport is ansible"),
}


@pytest.fixture(scope="module")
def drift(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logins")
    (folder / "ssh").write_text(SSH)
    (folder / "ssh").chmod(0o755)
    hosts = {**DIRECT, **{name: variables for name, (variables, _) in BY_MODULE.items()}}
    shared = {"rack": "r1", "ansible_ssh_executable": str(folder / "ssh"), "ansible_control_path_dir": str(folder)}
    (folder / "hosts.yml").write_text(yaml.safe_dump({"gpu_nodes": {"hosts": hosts, "vars": shared}}))

    def drift(*arguments):
        (folder / "ssh.log").write_text("")
        done = run("railwright", "drift", "-v", "--format=json", "-i", folder / "hosts.yml", *arguments, expect=4)
        return done, [json.loads(line) for line in (folder / "ssh.log").read_text().splitlines()]

    return drift


@pytest.fixture(scope="module")
def automatic(drift):
    return drift()


def direct_calls(calls):
    return {call["argv"][-2]: call for call in calls if "-T" in call["argv"]}


def test_ssh_gets_the_options_that_ansible_gives_it(drift, automatic):
    _, calls = drift("-e", "drift_transport=ansible", "--limit", ",".join(DIRECT))
    assert direct_calls(calls) == {}
    ansibles = {call["argv"][-2]: call["argv"][:-2] for call in calls}
    assert len(ansibles) == len(DIRECT)
    assert {host: call["argv"][:-3] for host, call in direct_calls(automatic[1]).items()} == ansibles


def test_each_host_is_tried_once_and_its_request_is_on_no_command_line(automatic):
    hosts = [call["argv"][-2] for call in automatic[1]]
    assert sorted(hosts) == sorted(set(hosts))
    call = direct_calls(automatic[1])["python"]
    assert "hunter2" in call["stdin"]
    assert "hunter2" not in f"{call['argv']} {automatic[0].stdout} {automatic[0].stderr}"
    assert "/opt/python39/bin/python -I -S -" in call["argv"][-1]


def test_sudo_is_used_where_ansible_would_use_it(automatic):
    commands = {host: call["argv"][-1] for host, call in direct_calls(automatic[1]).items()}
    assert {host for host in commands if "sudo -H -S -n" not in commands[host]} == {"root", "no_become"}


@pytest.mark.parametrize("host", BY_MODULE)
def test_verbose_says_why_a_host_is_left_to_the_module(automatic, host):
    assert re.search(f"Read by the module: {host}: .*{BY_MODULE[host][1]}", automatic[0].stderr)
    assert host in {call["argv"][-2] for call in automatic[1]} - set(direct_calls(automatic[1]))


def test_with_the_direct_transport_such_a_host_is_unknown(drift):
    done, calls = drift("-e", "drift_transport=direct", "--limit", "su")
    assert calls == []
    (finding,) = (each for each in json.loads(done.stdout)["findings"] if each["host"] == "su")
    assert (finding["status"], "becomes root by su" in finding["message"]) == ("unknown", True)


@pytest.mark.parametrize(
    ("config", "variables", "expected"),
    [
        ("", {}, "16 true"),
        ("[defaults]\nforks = 5\n[ssh_connection]\npipelining = false", {}, "5 None"),
        ("", {"ANSIBLE_FORKS": "3", "ANSIBLE_PIPELINING": "0"}, "3 0"),
    ],
)
def test_the_runner_chooses_forks_and_pipelining_only_where_the_site_has_not(tmp_path, config, variables, expected):
    (tmp_path / "ansible.cfg").write_text(config)
    script = (
        "import os; from ansible import constants; from railwright.runner.launch import use_faster_defaults;"
        "use_faster_defaults(); print(constants.DEFAULT_FORKS, os.environ.get('ANSIBLE_PIPELINING'))"
    )
    words = [f"{name}={value}" for name, value in {"ANSIBLE_CONFIG": tmp_path / "ansible.cfg", **variables}.items()]
    assert run("env", *words, sys.executable, "-c", script, expect=0).stdout.strip() == expected
