"""Says in sentences what went wrong on a few hosts."""

from __future__ import annotations

DOCUMENTATION = r"""
name: problems
author: The Railwright maintainers (!UNKNOWN)
short_description: What went wrong in one task on several hosts
description:
  - Lets every subnet manager stop when one has failed or is lost. The roles use this; it is not meant for others.
positional: hosts
options:
  _input:
    description: The task's result for each host.
    type: list
    elements: dict
    required: true
  hosts:
    description: The hosts' names, in the same order.
    type: list
    elements: str
    required: true
  statuses:
    description: Findings with one of these count too.
    type: list
    elements: str
    default: []
  blocking:
    description: So do findings that block one of these.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
problems: "{{ ansible_play_batch | map('extract', hostvars, 'step') | railwright.fabric.problems(ansible_play_batch) }}"
"""

RETURN = r"""
_value:
  description: One sentence for each problem, after the names of the hosts that have it.
  type: list
  elements: str
"""

from collections.abc import Callable, Sequence
from typing import Any

from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import plain
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.opensm_turns import problems_in


def problems(
    results: list[Any], hosts: list[str], statuses: Sequence[str] = (), blocking: Sequence[str] = ()
) -> list[str]:
    return problems_in(dict(zip(plain(hosts), plain(results), strict=True)), plain(statuses), plain(blocking))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"problems": problems}
