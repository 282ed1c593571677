# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hands a role the options for its modules."""

from __future__ import annotations

DOCUMENTATION = r"""
name: options
author: The Railwright maintainers (!UNKNOWN)
short_description: The options of a Railwright role for one host
description:
  - Reads the variables of a role, checks them, and adds what the role takes from other roles.
  - Each option is named as its variable, without the prefix. One that is not declared is null.
options:
  _terms:
    description:
      - Names of roles.
      - C(gpu_node) gives, by role, the options of all that M(railwright.fabric.node_info) reads.
    type: list
    elements: str
    required: true
  host:
    description: The host whose variables are read, if not the current one.
    type: str
"""

EXAMPLES = r"""
- name: Show the ACS policy
  ansible.builtin.debug:
    msg: "{{ lookup('railwright.fabric.options', 'acs').policy }}"
"""

RETURN = r"""
_raw:
  description: One mapping of options for each role.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.hostvars import site_in
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import named_options


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], host: str | None = None) -> list[dict[str, Any]]:
        site = site_in(variables, self._templar.template)
        try:
            return [named_options(str(role), site.of(host) if host else site) for role in terms]
        except InputError as error:
            raise AnsibleLookupError(str(error)) from None
