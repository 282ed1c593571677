"""The keys whose change makes OpenSM take links down, to program them anew."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..core.findings import Finding
from . import checks, conf

# OpenSM sends Down to every end port whose operational VLs or MTU change (osm_lid_mgr.c).
_ALWAYS = ("max_op_vls", "max_op_vls_ca", "max_op_vls_sw", "max_op_vls_rtr", "max_neighbor_mtu")
# NVIDIA's build resets a port for these unless the key beside it says no_reset. Upstream's waits for the next link-up.
_ACTION_KEYS = {
    "force_link_speed": "port_speed_change_action",
    "force_link_speed_ext": "port_ext_speed_change_action",
    "force_link_speed_ext2": "port_ext_speed2_change_action",
    "fdr10": "port_mepi_speed_change_action",
    "mepi_enabled_speeds": "port_mepi_speed_change_action",
    "support_mepi_speeds": "port_mepi_speed_change_action",
    # NVIDIA does not say which keys set the AME bit. These are the two beside its action in a generated file.
    "mlnx_enhanced_link_enable": "port_ame_bit_change_action",
    "support_mlnx_enhanced_link": "port_ame_bit_change_action",
}
_NO_RESET = "no_reset"
_EFFECT = "every link will bounce at once, and running jobs can fail. No node is drained for that."


def resetting(changed: Iterable[str], keys: Mapping[str, str]) -> list[str]:
    """Those of the `changed` keys that reset links under an OpenSM that has `keys`."""
    actions = {key for key, action in _ACTION_KEYS.items() if keys.get(action, _NO_RESET) != _NO_RESET}
    return sorted(set(changed) & {*_ALWAYS, *actions})


def resets_between(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Both have effective keys. One that only one of two builds knows does not count."""
    return resetting((key for key in before if not conf.same_value(before[key], after.get(key, before[key]))), after)


def judge_change(keys: Sequence[str], is_allowed: bool) -> Finding:
    return _needing_consent(f"When the master loads the new {' and '.join(keys)}, {_EFFECT}", is_allowed)


def judge_unseen(keys: Sequence[str], is_allowed: bool) -> Finding:
    return _needing_consent(
        f"opensm.conf was saved after OpenSM started. If its {' or '.join(keys)} is new, {_EFFECT}", is_allowed
    )


def judge_takeover(keys: Sequence[str], is_allowed: bool) -> Finding:
    differing = " and ".join(keys)
    return _needing_consent(
        f"This host may take over during the change. Its {differing} differs, so {_EFFECT}", is_allowed
    )


def judge_restore(keys: Sequence[str]) -> Finding:
    """Needs no consent: nothing may stand in the way of a restore."""
    message = f"When the master loads the old {' and '.join(keys)} again, {_EFFECT}"
    return checks.LINK_RESET("advice", message, fix="Drain the cluster first, if jobs must not fail.")


def _needing_consent(message: str, is_allowed: bool) -> Finding:
    if is_allowed:
        return checks.LINK_RESET("advice", message, fix="Undoing the change resets the links again.")
    return checks.LINK_RESET("fault", message, blocks=("opensm",))
