"""Orders the subnet managers for a change."""

from __future__ import annotations

DOCUMENTATION = r"""
name: opensm_turns
author: The Railwright maintainers (!UNKNOWN)
short_description: The order in which subnet managers change
description:
  - Stopped hosts go first, then standbys, then the master. The C(opensm) role uses this; it is not meant for others.
positional: hosts, managers
options:
  _input:
    description: The result of M(railwright.fabric.opensm_info) for each host.
    type: list
    elements: dict
    required: true
  hosts:
    description: The hosts' names, in the same order.
    type: list
    elements: str
    required: true
  managers:
    description: All subnet managers of the inventory.
    type: list
    elements: str
    required: true
  undoing:
    description: The results are those of M(railwright.fabric.opensm_restore) in check mode.
    type: bool
    default: false
"""

EXAMPLES = r"""
order: "{{ readings | railwright.fabric.opensm_turns(ansible_play_batch, groups.subnet_managers) }}"
"""

RETURN = r"""
_value:
  description: The C(turns), each with its C(hosts), the C(problems) that forbid taking them, and C(warnings).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import plain
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.opensm_turns import plan_turns


def opensm_turns(results: list[Any], hosts: list[str], managers: list[str], undoing: bool = False) -> dict[str, Any]:
    return plan_turns(dict(zip(plain(hosts), plain(results), strict=True)), plain(managers), undoing)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"opensm_turns": opensm_turns}
