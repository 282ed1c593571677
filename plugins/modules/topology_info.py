#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: topology_info
author: The Railwright maintainers (!UNKNOWN)
short_description: Check an InfiniBand fabric's cabling, port counters and traffic balance
description:
  - Discovers the fabric from this host, and compares each switch and node with its peers and with a baseline.
  - Sends queries only. It clears no counter and writes no file.
requirements:
  - ibnetdiscover and ibqueryerrors, from infiniband-diags, and the right to use them (usually root)
extends_documentation_fragment:
  - railwright.fabric.common.read_only
  - railwright.fabric.variables.topology_info_options
options:
  baseline_text:
    description: >-
      The accepted cabling, as an ibnetdiscover dump or as O(dump) returned it. The module reads no file: O(baseline)
      only names it in messages, and makes a missing text unknown instead of advice.
    type: str
  hosts:
    description: >-
      The inventory's host names, which findings use where a description gives another spelling.
    type: list
    elements: str
  deep:
    description: >-
      Also sample traffic, unless O(balance) says otherwise.
    type: bool
  dump:
    description: >-
      Also return the whole topology, in the form of a baseline. A partial discovery returns none.
    type: bool
  with_nodes:
    description: >-
      Also return where each adapter is cabled, so that the controller can tell rails from the GUIDs of nodes.
    type: bool
  opensm:
    description: >-
      The opensm role's C(service) and C(config_file), where the role needs them. Without O(port), queries are sent
      from the port that this OpenSM is bound to.
    type: dict
"""

EXAMPLES = r"""
- name: Check the cabling, and sample traffic for half a minute
  railwright.fabric.topology_info:
    uplinks: 32
    balance: true
    balance_interval: 30s
  become: true
  register: fabric
"""

RETURN = r"""
findings:
  description: The verdicts, each with C(check), C(status) and C(message). C(subject) names switch, port and peer.
  returned: success
  type: list
  elements: dict
changes:
  description: Always empty, since cabling is fixed by hand.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(topology), the counts, the shape, each leaf's oversubscription and balance, and the switch graph.
  returned: success
  type: dict
"""

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.arguments import (
    VariablesModule,
    options_in,
    variables_spec,
)
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import finish
from ansible_collections.railwright.fabric.plugins.module_utils.reader import read, request_for
from ansible_collections.railwright.fabric.plugins.module_utils.readers import cabling
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import VARIABLES

OPTIONS = VARIABLES


def main() -> None:
    spec = {
        **variables_spec(OPTIONS),
        # Not a secret, but megabytes that would go to the host's syslog and come back in the result.
        "baseline_text": {"type": "str", "no_log": True},
        "hosts": {"type": "list", "elements": "str"},
        "deep": {"type": "bool"},
        "dump": {"type": "bool"},
        "with_nodes": {"type": "bool"},
        "opensm": {"type": "dict"},
    }
    module = VariablesModule(spec, supports_check_mode=True)
    request = request_for(cabling, options_in(module.params))
    # Or else Ansible would blank out a dump that equals the baseline.
    module.no_log_values.discard(module.params.pop("baseline_text"))
    finish(module, lambda: read(request))


if __name__ == "__main__":
    main()
