"""What only Ansible's inventory manager knows. No variable says which sources it could parse."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.manager import IGNORED
from ansible.utils.path import unfrackpath

from ...module_utils.core.errors import InputError

_DEFAULT_SOURCE = "/etc/ansible/hosts"


class Inventory:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        self._manager = variables["hostvars"]._inventory
        self._sources = variables.get("ansible_inventory_sources") or []

    def host(self, name: str) -> Any:
        return self._manager.get_host(name)

    def match(self, pattern: str) -> list[str]:
        """The hosts that one term of a pattern means, whatever --limit says."""
        try:
            return [
                host.name for host in self._manager.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True)
            ]
        except (AnsibleError, IndexError):
            return []

    def require_parsed(self) -> None:
        """Ansible only warns of a source that it cannot parse, and goes on with the others."""
        parsed = set(self._manager._inventory.processed_sources)
        given = [source if "," in source else unfrackpath(source, follow=False) for source in self._sources if source]
        files = [
            file for source in given if source != _DEFAULT_SOURCE or os.path.exists(source) for file in _in(source)
        ]
        if unparsed := [file for file in files if file not in parsed]:
            raise InputError(
                f"Ansible could not parse {', '.join(unparsed)}, so hosts may be missing. Correct it, or move it out of"
                " the inventory. To see why, run: ansible-inventory --graph"
            )


def _in(source: str) -> Iterator[str]:
    if not os.path.isdir(source):
        yield source
        return
    for name in sorted(os.listdir(source)):
        if not IGNORED.search(os.fsencode(name)):
            yield from _in(os.path.join(source, name))
