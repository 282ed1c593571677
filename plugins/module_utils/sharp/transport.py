"""How jobs reach sharp_am: over UCX, which is plain InfiniBand, or over sockets, which by default use IPoIB."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.host import Host
from ..opensm import conf

PROTOCOL, _INTERFACE = "smx_protocol", "smx_sock_interface"
_UCX, _ARPHRD_ETHER = "1", "1"
HOW_TO_GET_IPOIB = (
    f"Bring up an IPoIB interface, such as ib0. Or have jobs reach sharp_am over UCX: `{PROTOCOL}: 1` in sharp_options."
)


def needs_ipoib(host: Host, keys: Mapping[str, str]) -> bool:
    """`keys` are sharp_am's. Where they do not name the protocol, it is taken to be sockets, as up to SHARP 3.12."""
    if conf.same_value(keys.get(PROTOCOL), _UCX):
        return False
    interface = conf.path_in(keys, _INTERFACE)
    return interface is None or host.read_attribute(f"/sys/class/net/{interface}/type") != _ARPHRD_ETHER
