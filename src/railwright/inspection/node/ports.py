"""Adapters and their ports from ibstat, ibstatus, ibv_devinfo, rdma link, or a grep through /sys/class/infiniband."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ansible_collections.railwright.fabric.plugins.module_utils.pcie.adapters import (
    Adapter,
    Port,
    physical_state,
    port_rate,
    port_state,
)
from railwright.inspection.reading import squeezed

DEVICE = re.compile(
    r"CA '(?P<a>[^']+)'|Infiniband device '(?P<b>[^']+)' port (?P<port>[0-9]{1,3}) status:|hca_id: ?(?P<c>\S+)"
)
ATTRIBUTE = re.compile(r"(?:\S*/)?([^/\s:]+)/(?:ports/([0-9]{1,3})/(state|rate|link_layer)|(fw_ver|board_id)): ?(.*)")
# What a port says of itself, in an excerpt that has lost the name of its adapter.
STATE = re.compile(r"(?:State|state): ?(?:\d: |PORT_)?(?:Active|Down|Init\w*|Armed|ACTIVE|DOWN|INIT|ARMED)(?: \(\d\))?")
# Only an InfiniBand port has a subnet.
RDMA_LINK = re.compile(
    r"link (?P<name>[^\s/]+)/(?P<port>[0-9]{1,3})(?P<subnet> subnet_prefix)?"
    r"(?:.{0,80} state (?P<state>[A-Z_]+) physical_state (?P<physical>[A-Z_]+))?"
)
_UNNAMED = "an unnamed adapter"
_PORT = re.compile(r"Port ([0-9]{1,3}):|port: ?([0-9]{1,3})")
# The tools' names for each field, to sysfs's.
_FIELDS = {
    "firmware version": "fw_ver",
    "link layer": "link_layer",
    "node guid": "node_guid",
    "number of ports": "phys_port_cnt",
    "physical state": "phys_state",
    "phys state": "phys_state",
}


@dataclass
class _Fields:
    own: dict[str, str] = field(default_factory=dict)
    ports: dict[int, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Listing:
    adapters: list[Adapter]
    # Why it is not the whole list.
    gap: str | None


def read_listing(lines: Iterable[str]) -> Listing:
    devices: dict[str, _Fields] = {}
    device, fields, panic = _Fields(), dict[str, str](), None
    for line in squeezed(lines):
        if found := DEVICE.fullmatch(line):
            device = devices.setdefault(found["a"] or found["b"] or found["c"], _Fields())
            fields = device.ports.setdefault(int(found["port"]), {}) if found["port"] else device.own
        elif found := ATTRIBUTE.fullmatch(line):
            device = devices.setdefault(found[1], _Fields())
            (device.ports.setdefault(int(found[2]), {}) if found[2] else device.own)[found[3] or found[4]] = found[5]
        elif found := RDMA_LINK.match(line):
            port = devices.setdefault(found["name"], _Fields()).ports.setdefault(int(found["port"]), {})
            if found["state"]:
                layer = "InfiniBand" if found["subnet"] else "Ethernet"
                port.update(state=found["state"], phys_state=found["physical"], link_layer=layer)
        elif (found := _PORT.fullmatch(line)) and devices.keys() - {_UNNAMED}:
            fields = device.ports.setdefault(int(found[1] or found[2]), {})
        elif STATE.fullmatch(line) and (devices.keys() <= {_UNNAMED} or _is_of_another_port(line, fields)):
            device = devices.setdefault(_UNNAMED, _Fields())
            fields = device.ports.setdefault(len(device.ports) + 1, {"state": line})
        elif line.startswith("ibpanic:"):
            panic = f"the tool failed ({line[:200]})"
        else:
            name, _, value = line.partition(":")
            fields.setdefault(_FIELDS.get(name.lower(), name.lower()), value.strip())
    has_ports = not all(map(_is_firmware_only, devices.values()))
    cut = next((f"it is cut off in {name}" for name, device in devices.items() if has_ports and _is_cut(device)), None)
    cut = "it starts after the name of an adapter" if _UNNAMED in devices else cut
    return Listing([_adapter(name, device) for name, device in devices.items()], panic or cut)


def _is_of_another_port(line: str, fields: dict[str, str]) -> bool:
    """A port has only one state."""
    return "state" in fields and port_state(line) != port_state(fields["state"])


def _is_firmware_only(device: _Fields) -> bool:
    """As a grep for versions leaves it."""
    return not device.ports and "fw_ver" in device.own and len(device.own) <= 2 and "transport" not in device.own


def _is_cut(device: _Fields) -> bool:
    """The link layer is the last thing that each tool says of a port."""
    whole = [port for port in device.ports.values() if port.get("link_layer") in ("InfiniBand", "Ethernet", "IB")]
    count = device.own.get("phys_port_cnt", str(len(device.ports)))
    return not whole or count != str(len(whole))


def _adapter(name: str, device: _Fields) -> Adapter:
    ports = tuple(
        Port(
            number,
            port_state(port.get("state")),
            _rate(port),
            port.get("link_layer") != "Ethernet",
            physical=physical_state(port.get("phys_state")),
            lacks_guid=re.fullmatch(r"0x0{16}|0000(?::0000){3}", device.own.get("node_guid", "")) is not None,
        )
        for number, port in device.ports.items()
    )
    return Adapter(name, firmware=device.own.get("fw_ver"), psid=device.own.get("board_id"), ports=ports)


def _rate(port: dict[str, str]) -> float | None:
    """`ibv_devinfo -v` gives the number of lanes and the speed of one."""
    lanes, speed = port_rate(port.get("active_width")), port_rate(port.get("active_speed"))
    return lanes * speed if lanes and speed else port_rate(port.get("rate"))
