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
options:
  port:
    description: >-
      The local port to ask through, as C(mlx5_0) or C(mlx5_0:1), on a host that is on several fabrics. Default is
      the first active port.
    type: raw
  timeout:
    description: >-
      How long one sweep of the fabric may take. Default C(120s).
    type: raw
  baseline:
    description: >-
      The name of the baseline's file, for messages. With it, a missing O(baseline_text) is unknown and not only
      advice.
    type: raw
  uplinks:
    description: >-
      The uplinks of a leaf, by design. With it, a spine that every leaf has lost is found without a baseline.
      Default is what the other leaves have.
    type: raw
  oversubscription:
    description: >-
      The most that a leaf's hosts may send for each unit that its uplinks carry, as C(2) or C("2:1"). A leaf above
      it is a fault. By default a leaf above 1.1 is only advice.
    type: raw
  counters:
    description: >-
      Whether to read the error and congestion counters of every port. They are never cleared. Default C(true).
    type: raw
  counter_interval:
    description: >-
      The time between the two readings that show whether counters are rising. Default C(2s).
    type: raw
  errors_per_day:
    description: >-
      How many errors of one kind a port may count for each day since the baseline. Default C(10).
    type: raw
  wait_limit:
    description: >-
      The PortXmitWait ticks a second above which a port is reported as congested. Default C(10000000).
    type: raw
  balance:
    description: >-
      With C(true), every run samples the traffic on the uplinks, and an idle fabric is unknown. With C(false), none
      does. By default deep runs do, and an idle fabric is only advice.
    type: raw
  balance_interval:
    description: >-
      How long traffic is sampled. Default C(10s).
    type: raw
  balance_minimum:
    description: >-
      The lowest Jain's index that a leaf's uplinks may have under load. Default C(0.85).
    type: raw
  balance_load:
    description: >-
      The mean share of their rate that a leaf's uplinks must carry to count as under load. Default C(0.05).
    type: raw
  nvlink_domain:
    description: >-
      The GPUs in one NVLink domain, such as C(72), for advice. By default NVL72 racks are inferred from the
      cabling.
    type: raw
  baseline_text:
    description: >-
      The accepted cabling, as an ibnetdiscover dump or as O(dump) returned it.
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
  description: Always empty, since cabling is mended by hand.
  returned: success
  type: list
  elements: dict
facts:
  description: Under C(topology), the counts, the shape, each leaf's oversubscription and balance, and the switch graph.
  returned: success
  type: dict
"""

from dataclasses import fields
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.railwright.fabric.plugins.module_utils.core import startup  # noqa: F401
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import describe, finish
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import Settings, parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.survey import Request, assess


def main() -> None:
    request_spec: dict[str, dict[str, Any]] = {
        # No secret, but megabytes that would go to the host's syslog and come back in the result.
        "baseline_text": {"type": "str", "no_log": True},
        "hosts": {"type": "list", "elements": "str"},
        "deep": {"type": "bool"},
        "dump": {"type": "bool"},
        "with_nodes": {"type": "bool"},
    }
    settings_spec = {field.name: {"type": "raw"} for field in fields(Settings)}
    module = AnsibleModule({**settings_spec, **request_spec}, supports_check_mode=True)
    request = Request(**{name: module.params[name] for name in request_spec if module.params[name] is not None})
    # Or else Ansible would blank out a dump that equals the baseline.
    module.no_log_values.discard(module.params.pop("baseline_text"))
    finish(module, lambda: describe(assess(Host(), parse_settings(module.params), request)))


if __name__ == "__main__":
    main()
