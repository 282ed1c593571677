"""RDMA devices and their ports, as the kernel shows them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Optional

from ..core.errors import HostError
from ..core.host import Host
from ..core.values import natural_order
from .tree import ADDRESS

CLASS = "/sys/class/infiniband"
_ARPHRD_INFINIBAND = "32"


@dataclass(frozen=True)
class Port:
    number: int
    # active, armed, init or down; None when it cannot be read.
    state: Optional[str]
    # In Gb/s. A port that is down reports a meaningless rate.
    rate: Optional[float]
    infiniband: bool
    guid: Optional[str] = None
    sm_lid: Optional[str] = None
    # It is down, and its counter or its subnet manager's LID shows that it has been up.
    has_lost_link: bool = False
    # The link under it: up or disabled. None for any other state.
    physical: Optional[str] = None
    # Its adapter's GUID is known to be zero, as that of a new virtual function is.
    lacks_guid: bool = False


@dataclass(frozen=True)
class Adapter:
    name: str
    # Of its PCI function.
    address: Optional[str] = None
    firmware: Optional[str] = None
    psid: Optional[str] = None
    node_guid: Optional[str] = None
    ports: tuple[Port, ...] = ()
    # The same on all functions of a card.
    system_guid: Optional[str] = None

    @property
    def infiniband(self) -> bool:
        return any(port.infiniband for port in self.ports)


def read_adapters(host: Host) -> list[Adapter]:
    # ConnectX-8 adds smi devices, which carry management datagrams only.
    names = [name for name in host.list_directory(CLASS) if not re.fullmatch(r"smi[0-9]+", name)]
    return [_read_adapter(host, name) for name in sorted(names, key=natural_order)]


def is_ipoib_up(host: Host) -> bool:
    folders = [f"/sys/class/net/{name}" for name in host.list_directory("/sys/class/net")]
    ipoib = [folder for folder in folders if host.read_attribute(f"{folder}/type") == _ARPHRD_INFINIBAND]
    return any(host.read_attribute(f"{folder}/operstate") == "up" for folder in ipoib)


def port_state(text: Optional[str]) -> Optional[str]:
    """One word from `4: ACTIVE`, `Active`, `Initializing` or `PORT_ACTIVE (4)`."""
    word = re.search(r"active|armed|init|down", (text or "").lower())
    return word[0] if word else None


def physical_state(text: Optional[str]) -> Optional[str]:
    """From `5: LinkUp`, `LINK_UP (5)` or `Disabled`."""
    word = re.search(r"link_?(up)|(disabled)", (text or "").lower())
    return word[1] or word[2] if word else None


def port_rate(text: Optional[str]) -> Optional[float]:
    number = re.match(r"[0-9]{1,5}(\.[0-9]+)?", text or "")
    return float(number[0]) if number else None


def _read_adapter(host: Host, name: str) -> Adapter:
    folder = f"{CLASS}/{name}"
    # A software device, such as rxe, has no PCI function.
    parent = os.path.basename(os.path.realpath(host.path(f"{folder}/device")))
    address = parent if ADDRESS.fullmatch(parent) else None
    numbers = sorted(int(number) for number in host.list_directory(f"{folder}/ports") if number.isdigit())
    return Adapter(
        name,
        address,
        firmware=host.read_attribute(f"{folder}/fw_ver"),
        psid=host.read_attribute(f"{folder}/board_id"),
        node_guid=_guid(host.read_attribute(f"{folder}/node_guid")),
        ports=tuple(_read_port(host, f"{folder}/ports/{number}", number) for number in numbers),
        system_guid=_guid(host.read_attribute(f"{folder}/sys_image_guid")),
    )


def _read_port(host: Host, folder: str, number: int) -> Port:
    link_layer = host.read_attribute(f"{folder}/link_layer")
    if link_layer is None:  # If read as Ethernet, the port would drop out of NCCL_IB_HCA.
        raise HostError(f"Cannot read {folder}/link_layer. Look for the driver's errors in dmesg.")
    state = port_state(host.read_attribute(f"{folder}/state"))
    sm_lid = host.read_attribute(f"{folder}/sm_lid")
    return Port(
        number,
        state=state,
        rate=port_rate(host.read_attribute(f"{folder}/rate")),
        infiniband=link_layer == "InfiniBand",
        guid=_guid(host.read_attribute(f"{folder}/gids/0")),
        sm_lid=sm_lid,
        has_lost_link=state == "down" and _has_been_up(host, folder, sm_lid if link_layer == "InfiniBand" else None),
        physical=physical_state(host.read_attribute(f"{folder}/phys_state")),
    )


def _has_been_up(host: Host, folder: str, sm_lid: Optional[str]) -> bool:
    """The counter alone would not do: `ibdiagnet -pc` and `perfquery -R` clear it."""
    return sm_lid not in (None, "0x0") or host.read_attribute(f"{folder}/counters/link_downed") not in (None, "0")


def _guid(text: Optional[str]) -> Optional[str]:
    """From a GUID with colons, or from a GID, which ends in its port's."""
    return f"0x{text.replace(':', '')[-16:]}" if text else None
