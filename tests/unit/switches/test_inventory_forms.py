"""A managed switch's login, given in each way that Ansible takes one."""

import pytest

from railwright.lab.nvidia.switch_server import Switch
from tests.lab.harness import run

pytestmark = pytest.mark.slow

PLAYBOOK = "- {hosts: all, gather_facts: false, roles: [railwright.fabric.firmware]}\n"


@pytest.fixture
def site(tmp_path, credentials, state, listen):
    """An INI inventory, with its own name for the group."""
    port = listen(Switch("spine01", "mlnx-os", credentials, lambda: state).serve)
    credentials.trust({"spine01": port})
    (tmp_path / "site.yml").write_text(PLAYBOOK)
    (tmp_path / "hosts").write_text(
        f"[cores]\nspine01 ansible_host=127.0.0.1 ansible_port={port}\n"
        f"[all:vars]\nrailwright_ib_switches=cores\nfirmware_known_hosts={credentials.known_hosts}\n"
    )
    return ["ansible-playbook", "-vvv", "-i", tmp_path / "hosts", tmp_path / "site.yml", "-u", "admin"]


def test_user_and_key_from_the_command_line(site, credentials):
    assert "31.2014.2084" in run(*site, "--private-key", credentials.user_key, expect=0).stdout


def test_a_vaulted_password_is_used_and_not_shown(site, credentials, tmp_path):
    (tmp_path / "vault").write_text("vault password")
    vault = ["--vault-password-file", tmp_path / "vault"]
    encrypted = run("ansible-vault", "encrypt_string", *vault, "-n", "vault_switch", credentials.password, expect=0)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/cores.yml").write_text(f'ansible_ssh_pass: "{{{{ vault_switch }}}}"\n{encrypted.stdout}\n')
    result = run(*site, *vault, expect=0)
    assert "31.2014.2084" in result.stdout
    assert credentials.password not in result.stdout + result.stderr
