"""What is known about OpenSM's keys: how values are spelt, and what it takes to load them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Optional, Union

from ..core import values
from . import conf
from .engines import LAST_RESORT

# A declared value. None removes the key; a boolean is spelt when the key's kind is known.
Value = Union[str, bool, None]

# Keys that some guides recommend but no OpenSM has, with what to use instead.
IMAGINARY_KEYS = {
    "routing_algorithm": "The real key is routing_engine, with a name such as ar_updn (opensm_routing_algorithm).",
    "adaptive_routing": "The real keys are routing_engine ar_updn, ar_mode and ar_sl_mask (opensm_adaptive_routing).",
    "adaptive_routing_policy": "The nearest real keys are adv_routing_engine and ar_tree_asymmetric_flow.",
}

HOW_TO_FIND_NUMBER = "Give the one that you mean. Its comment in the file that `opensm -c FILE` writes lists them."

# Subnet managers that differ in these do not recognise each other, so all hosts take them at once.
SHARED_SECRETS = ("m_key", "sm_key", "sa_key")
# These may differ between the subnet managers of one fabric.
PER_HOST = frozenset({"guid", "sm_priority", "log_file", "log_prefix", "log_flags", "daemon", "master_sm_lid"})

# 0 leaves the switches as they are, 1 disables and 2 enables.
_THREE_WAY = re.compile(r"sharp_enabled|mlnx_congestion_control|virt_enabled|fast_recovery_enabled|\w+_key_enable")
# For these, 1 enables and 2 disables.
_THREE_WAY_REVERSED = ("rtr_aguid_enable", "fdr10")
# 0 ignores, and which number enables is not known.
_NUMBER_ONLY = ("port_recovery_policy_enabled",)

# Upstream reads these again on SIGHUP. Any other key, NVIDIA's included, is taken to need a restart. So is
# sm_priority: a handover that a reload sets off has been seen to leave a master that never sweeps.
_RELOADED = re.compile(
    r"m_key(_lease_period|_protection_level|_lookup)?|s[ma]_key|sm_sl|packet_life_time|(leaf_)?vl_stall_count"
    r"|(leaf_)?head_of_queue_lifetime|max_op_vls|force_link_(speed|speed_ext|width)|subnet_timeout"
    r"|(local_phy|overrun)_errors_threshold|sweep_interval|sweep_on_trap|force_heavy_sweep|reassign_lids"
    r"|connect_roots|scatter_ports|port_shifting|sminfo_polling_timeout|polling_retry_number|max_msg_fifo_timeout"
    r"|log_flags|log_max_size|force_log_flush|congestion_control|cc_(sw|ca)_\w+|cc_cct"
    r"|qos(_(ca|sw0|swe|rtr))?(_(max_vls|high_limit|vlarb_high|vlarb_low|sl2vl))?"
)
_ROUTING = re.compile(
    r"routing_\w+|(root|cn|io|ids)_guid_file|lmc|ar_\w+|adv_routing_engine|connect_roots|scatter_ports|port_shifting"
    r"|max_reverse_hops|quasi_ftree_indexing|guid_routing_order_\w+|max_cas_on_spine|dfp_\w+|avoid_throttled_links"
)


def needs_restart(key: str) -> bool:
    return not _RELOADED.fullmatch(key)


def affects_routing(key: str) -> bool:
    return bool(_ROUTING.fullmatch(key))


def declared_keys(value: Any) -> dict[str, Value]:
    """A mapping of keys to values that fit on one line each. No error repeats a value, which may be a secret."""
    return {key: _declared_value(key, item) for key, item in values.mapping(value).items()}


def secret_lines(lines: Any) -> dict[str, Value]:
    return declared_keys(conf.parse("\n".join(lines)))


def _declared_value(key: str, value: Any) -> Value:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,79}", key):
        raise ValueError(f"{conf.key_name(key.split(' ')[0])!r} is not a key. Keys are lower-case words joined by '_'.")
    if value is None:
        return None
    if isinstance(value, (list, tuple)):
        value = ",".join(str(item) for item in value)
    written = str(value).strip()
    if conf.is_secret(key):
        parsed = conf.number(written)
        if parsed is None or not 0 <= parsed < 2**64:
            raise ValueError(f"{key} must be a 64-bit number, such as '0x' and 16 hex digits.")
        return f"0x{parsed:016x}"
    if isinstance(value, Mapping) or not re.fullmatch(r"[^#\x00-\x1f\x7f]{1,900}", written):
        raise ValueError(f"{key} must be one line of under 900 characters, without '#'. Use null to remove the key.")
    if written.lower() not in ("true", "false", "yes", "no", "on", "off"):
        return written
    if key in _NUMBER_ONLY:
        raise ValueError(f"{key} takes a number. {HOW_TO_FIND_NUMBER}")
    return values.boolean(written)


def is_three_way(key: str) -> bool:
    return bool(_THREE_WAY.fullmatch(key)) or key in _THREE_WAY_REVERSED


def spelt(key: str, value: Value, default: Optional[str]) -> Optional[str]:
    """A declared value as the file must have it. `default` shows what kind of value the key takes."""
    if default in ("TRUE", "FALSE") and value in ("0", "1"):
        value = value == "1"
    if not isinstance(value, bool):
        return value
    if is_three_way(key):
        on, off = ("1", "2") if key in _THREE_WAY_REVERSED else ("2", "1")
        return on if value else off
    if conf.number(default) is not None:
        return "1" if value else "0"
    if default == "off" and not value:
        return default
    return "TRUE" if value else "FALSE"


def effective(written: Mapping[str, str], defaults: Mapping[str, str]) -> dict[str, str]:
    """The value that OpenSM takes for each key that it knows."""
    keys = dict(defaults)
    for key, value in written.items():
        default = defaults.get(key)
        if default in ("TRUE", "FALSE"):
            keys[key] = "TRUE" if value == "TRUE" else "FALSE"
        elif default is not None and value:
            keys[key] = value
    if keys.get("routing_engine") == conf.UNSET:
        keys["routing_engine"] = LAST_RESORT
    return keys
