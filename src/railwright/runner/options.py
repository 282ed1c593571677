"""The options that `railwright` takes as Ansible does, and passes on."""

import getpass
from dataclasses import dataclass, field
from typing import Annotated, Any

import typer


def _option(*flags: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="As in Ansible", show_default=False, **more)


@dataclass
class AnsibleOptions:
    inventory: Annotated[list[str] | None, _option("--inventory", "-i", metavar="PATH", help="The inventory.")] = None
    limit: Annotated[
        str | None,
        _option("--limit", "-l", metavar="PATTERN", help="Only these hosts: a pattern, or Slurm's r01n[01-18]."),
    ] = None
    rack: Annotated[list[str] | None, _option("--rack", metavar="NAME", help="Only the hosts of this rack.")] = None
    extra_vars: Annotated[
        list[str] | None, _option("--extra-vars", "-e", metavar="VARS", help="name=value, JSON, or @file.")
    ] = None
    tags: Annotated[
        list[str] | None, _option("--tags", "-t", metavar="ROLES", help="Plan, apply or undo only these roles.")
    ] = None
    skip_tags: Annotated[
        list[str] | None, _option("--skip-tags", metavar="ROLES", help="Plan, apply or undo all but these roles.")
    ] = None
    forks: Annotated[int | None, _option("--forks", "-f", metavar="N", min=1, help="How many hosts at a time.")] = None
    user: Annotated[str | None, _option("--user", "-u", metavar="NAME", help="The SSH user.")] = None
    private_key: Annotated[str | None, _option("--private-key", metavar="FILE", help="The SSH key.")] = None
    ask_pass: Annotated[bool, _option("--ask-pass", "-k", help="Ask for the SSH password.")] = False
    become: Annotated[bool, _option("--become", "-b", help="Use become for every task.")] = False
    become_method: Annotated[str | None, _option("--become-method", metavar="NAME", help="sudo, su, ...")] = None
    become_user: Annotated[str | None, _option("--become-user", metavar="NAME", help="The user to become.")] = None
    ask_become_pass: Annotated[bool, _option("--ask-become-pass", "-K", help="Ask for the become password.")] = False
    become_password_file: Annotated[
        str | None, _option("--become-password-file", metavar="FILE", help="Holds the become password.")
    ] = None
    vault_id: Annotated[list[str] | None, _option("--vault-id", metavar="ID", help="A vault identity.")] = None
    ask_vault_pass: Annotated[
        bool, _option("--ask-vault-pass", "--ask-vault-password", "-J", help="Ask for the vault password.")
    ] = False
    vault_password_file: Annotated[
        list[str] | None, _option("--vault-password-file", metavar="FILE", help="Holds a vault password.")
    ] = None
    verbose: Annotated[int, _option("--verbose", "-v", count=True, help="Show Ansible's own output; -vv for more.")] = 0

    _answers: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    @property
    def needs_selection(self) -> bool:
        """Whether Ansible alone might not understand which hosts are meant. A file may hold host lists too."""
        return bool(self.rack) or any(sign in (self.limit or "") for sign in "[@")

    def arguments(self) -> list[str]:
        """The same options on ansible-playbook's command line, but for the hosts. Each field is named as its flag."""
        arguments = ["--verbose"] * max(0, self.verbose - 1)
        for name, value in vars(self).items():
            flag = "--" + name.replace("_", "-")
            if name in ("verbose", "limit", "rack", "_answers") or not value:
                continue
            if value is True:
                arguments.append(flag)
            else:
                arguments += [f"{flag}={item}" for item in (value if isinstance(value, list) else [value])]
        return arguments

    def passwords(self) -> dict[str, str]:
        """Answers to Ansible's prompts, by pattern. Each is asked for once, however many playbooks then run."""
        prompts = {
            "SSH password": self.ask_pass,
            "BECOME password": self.ask_become_pass,
            "Vault password": self.ask_vault_pass,
        }
        for identity in self.vault_id or []:
            label, _, source = identity.rpartition("@")
            if source == "prompt":
                prompts[f"Vault password ({label or 'default'})"] = True
        for prompt in (prompt for prompt, wanted in prompts.items() if wanted):
            pattern = prompt.replace("(", r"\(").replace(")", r"\)") + r"(\[.*\])?:\s*$"
            if pattern not in self._answers:
                self._answers[pattern] = getpass.getpass(f"{prompt}: ")
        return self._answers
