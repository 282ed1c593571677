"""Each host's variables as a task sees them, and the ssh command with which Ansible would start Python there."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ansible import constants, context
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.play_context import PlayContext
from ansible.plugins import connection
from ansible.plugins.loader import become_loader, connection_loader, shell_loader

from ...module_utils.core.errors import RailwrightError
from ..inventory.site import Site
from .inventory import Inventory

_SSH, _SUDO, _SH = ({name, f"ansible.builtin.{name}", f"ansible.legacy.{name}"} for name in ("ssh", "sudo", "sh"))
# What names the host. Hosts that differ in nothing else share one Profile. The last that is declared wins.
_ADDRESS = ("inventory_hostname", "ansible_host", "ansible_ssh_host")
# Beside the plugins' own variables.
_CHOICES = (
    "ansible_connection",
    "ansible_timeout",
    "ansible_shell_type",
    "ansible_shell_executable",
    "ansible_become",
    "ansible_become_method",
    "railwright_become",
    "ansible_python_interpreter",
    "ansible_interpreter_python_fallback",
)


class NeedsModuleError(RailwrightError):
    """A direct reading is not sure to give what the module would. The message says why."""


@dataclass(frozen=True)
class Login:
    # Starts a Python that runs its standard input, as root.
    argv: Sequence[str]
    # Whether Ansible would try again after a failed connection.
    retries: bool = False


@dataclass(frozen=True)
class Profile:
    # Ansible's ssh plugin, with its options set.
    ssh: Any
    command: str


class Logins:
    def __init__(self, task: Any, templar: Any, inventory: Inventory, site: Site) -> None:
        self._task, self._templar, self._inventory, self._site = task, templar, inventory, site
        self._context = PlayContext()
        self._keywords = task.dump_attrs()
        del self._keywords["retries"]  # A task's, not the connection's.
        self._ssh_variables = _variables_of(connection_loader, "connection", "ssh")
        self._sudo_variables = _variables_of(become_loader, "become", "sudo")
        self._names = sorted({*self._ssh_variables, *self._sudo_variables, *_CHOICES} - set(_ADDRESS))
        self._profiles: dict[str, Profile] = {}

    def site_of(self, host: str) -> Site:
        """With the play's variables, which hostvars lacks."""
        variables = self._task.get_variable_manager().get_vars(
            play=self._task.get_play(), host=self._inventory.host(host), task=self._task
        )
        return self._site.seen_through(
            variables, self._templar.copy_with_new_env(available_variables=variables).template
        )

    def login(self, site: Site) -> Login:
        """Raises NeedsModuleError unless it is ssh with keys, as root or by `sudo -n`."""
        values = {name: value for name in self._names if (value := site.get(name)) is not None}
        key = json.dumps(values)
        try:
            if key not in self._profiles:
                self._profiles[key] = self._profile(values)
            ssh = self._profiles[key].ssh
            ssh.host = str(next(value for name in reversed(_ADDRESS) if (value := site.get(name))))
            argv = ssh._build_command(ssh.get_option("ssh_executable"), "ssh", "-T", ssh.host)
        except (AttributeError, KeyError, TypeError) as error:
            raise NeedsModuleError("This ansible-core's ssh plugin does not say how it would log in.") from error
        return Login([*argv, self._profiles[key].command], bool(ssh.get_option("reconnection_retries")))

    def _profile(self, values: Mapping[str, Any]) -> Profile:
        if (name := values.get("ansible_connection", self._task.connection)) not in _SSH:
            raise NeedsModuleError(f"Its connection is {name}.")
        ssh = connection_loader.get("ssh", self._context)
        if not ssh._original_path.startswith(os.path.dirname(connection.__file__)):
            raise NeedsModuleError("The site has an ssh plugin of its own.")
        if values.get("ansible_shell_type", "sh") not in _SH:
            raise NeedsModuleError(f"Its shell is {values['ansible_shell_type']}.")
        if any(self._task.environment or ()):
            raise NeedsModuleError("The play sets an environment.")
        keywords = {**self._keywords, "timeout": values.get("ansible_timeout", self._context.timeout)}
        ssh.set_options(task_keys=keywords, var_options=_only(self._ssh_variables, values))
        if _asked_for("ask_pass", "connection_password_file") or any(
            map(ssh.get_option, ("password", "pkcs11_provider", "private_key"))
        ):
            raise NeedsModuleError("It logs in with a password, a token or a key in a variable.")
        shell = shell_loader.get("sh")
        shell.executable = values.get("ansible_shell_executable", self._context.executable)
        find, python = _python(values)
        # Isolated, since it runs as root in the login's folder; and without site-packages, which it does not use.
        command = self._as_root(f"exec {python} -I -S -", values, ssh.get_option("remote_user"), shell)
        return Profile(ssh, shlex.join([shell.executable, "-c", f'{find}{command} "$python"']))

    def _as_root(self, command: str, values: Mapping[str, Any], user: str | None, shell: Any) -> str:
        """A shell that runs the command, and takes one more word as its $0."""
        as_it_is = shlex.join([shell.executable, "-c", command])
        if not boolean(values.get("ansible_become", values.get("railwright_become", True))):
            return as_it_is
        if (method := values.get("ansible_become_method") or self._task.become_method) not in _SUDO:
            raise NeedsModuleError(f"It becomes root by {method}.")
        sudo = become_loader.get("sudo")
        sudo.set_options(task_keys=self._keywords, var_options=_only(self._sudo_variables, values))
        if sudo.get_option("become_user") != "root":
            raise NeedsModuleError("Its become user is not root.")
        if user == "root" and not constants.BECOME_ALLOW_SAME_USER:
            return as_it_is
        if _asked_for("become_ask_pass", "become_password_file") or sudo.get_option("become_pass"):
            raise NeedsModuleError("Its sudo is given a password.")
        # A sudo that asks would take the request for passwords.
        if {"-n", "--non-interactive"}.isdisjoint(shlex.split(sudo.get_option("become_flags") or "")):
            raise NeedsModuleError("Its become flags lack -n.")
        return str(sudo.build_become_command(command, shell))


def _python(values: Mapping[str, Any]) -> tuple[str, str]:
    """Shell text that finds the interpreter before sudo changes PATH, as Ansible does, and text that names it."""
    declared = constants.config.get_config_value("INTERPRETER_PYTHON", variables=values) or "auto"
    if not declared.startswith("auto"):
        return "python=sh; ", shlex.join(shlex.split(declared))
    names = constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK", variables=values)
    return f"python=$({' || '.join(f'command -v {shlex.quote(name)}' for name in names)}); ", '"$0"'


def _variables_of(loader: Any, kind: str, plugin: str) -> list[str]:
    loader.get(plugin, class_only=True)  # Its options are known only once it is loaded.
    return list(constants.config.get_plugin_vars(kind, plugin))


def _only(names: Sequence[str], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _asked_for(*arguments: str) -> bool:
    return any(map(context.CLIARGS.get, arguments))
