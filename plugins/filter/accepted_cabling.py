# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The baseline that accept_cabling writes."""

from __future__ import annotations

DOCUMENTATION = r"""
name: accepted_cabling
author: The Railwright maintainers (!UNKNOWN)
short_description: Take some hosts' and switches' cables into a baseline
description:
  - For the collection's own playbooks, and not a stable interface.
positional: options
options:
  _input:
    description: The fabric as it is now, in the form of a baseline.
    type: str
    required: true
  options:
    description: The options of the topology role.
    type: dict
    required: true
"""

EXAMPLES = r"""
accepted: "{{ dump | railwright.fabric.accepted_cabling(lookup('railwright.fabric.options', 'topology')) }}"
"""

RETURN = r"""
_value:
  description: The new baseline's C(text), and a line for each of the C(changes) that it accepts.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.cabling import accept_named
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import plain


def accepted_cabling(dump: str, options: dict[str, Any]) -> dict[str, Any]:
    try:
        return accept_named(plain(dump), plain(options))._asdict()
    except InputError as error:
        raise AnsibleFilterError(f"The baseline was not changed. {error}") from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"accepted_cabling": accepted_cabling}
