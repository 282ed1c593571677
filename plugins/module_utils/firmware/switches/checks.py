"""What is checked of a switch's firmware, however it was read."""

from __future__ import annotations

from ...core.findings import Check

READ = Check(
    "firmware.switch_read",
    "The version of the switch's chip firmware could be read: in-band, over SSH or from UFM.",
    "Check that the switch answers flint, SSH or UFM, whichever is used to read it. Where keys protect the fabric, "
    "flint needs mkey_enable, vskey_enable and sm_config_dir in /etc/mft/mft.conf. "
    "To turn on SHARP without knowing its firmware, set firmware_allow_old to true.",
)
MINIMUM = Check(
    "firmware.switch_minimum",
    "The switch runs at least the minimum firmware for its chip or PSID.",
    "Upgrade it: a managed switch with its operating system, an unmanaged one with flint and a reset. "
    "Or change firmware_minimum, or set firmware_allow_old.",
)
PINNED = Check(
    "firmware.switch_pinned",
    "The switch runs exactly the version in firmware_pinned.",
    "Install the pinned version, or change firmware_pinned.",
)
PENDING = Check(
    "firmware.switch_pending",
    "The firmware in the switch's flash is the one that runs.",
    "Reset the switch in a maintenance window.",
)
MIXED = Check(
    "firmware.switch_mixed",
    "Switches with the same chip run the same firmware.",
    "Install the same version on all these switches. To enforce it, set firmware_pinned.",
)
