"""The Ansible inventory of a lab, which the parts fill in."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Variables = dict[str, Any]


@dataclass
class Inventory:
    groups: dict[str, dict[str, Variables]] = field(default_factory=lambda: defaultdict(dict))
    """Group, then host, then that host's variables."""
    group_vars: dict[str, Variables] = field(default_factory=lambda: defaultdict(dict))

    def add_host(self, group: str, name: str, **variables: Any) -> None:
        self.groups[group].setdefault(name, {}).update(variables)

    def declare(self, group: str = "all", **variables: Any) -> None:
        self.group_vars[group].update(variables)

    def write(self, directory: Path) -> None:
        import yaml  # Hosts import this module too, and have no PyYAML.

        documents: dict[str, Any] = {"hosts.yml": {group: {"hosts": hosts} for group, hosts in self.groups.items()}}
        documents |= {f"group_vars/{group}/lab.yml": variables for group, variables in self.group_vars.items()}
        for name, document in documents.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(yaml.safe_dump(document, explicit_start=True, sort_keys=False, width=1000))
