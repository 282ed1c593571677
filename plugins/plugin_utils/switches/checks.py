"""What is checked of a fabric that UFM runs."""

from __future__ import annotations

from ...module_utils.core.findings import Check

READ = Check(
    "ufm.read",
    "UFM's REST API answered, over verified TLS.",
    "Fix the cause that the message names, and check the firmware_ufm_* variables.",
)
MANAGED = Check(
    "ufm.managed",
    "UFM runs the subnet manager and SHARP, and rewrites their files, so Railwright does not edit them.",
    "Change the settings in UFM, as the ufm findings say. To roll out only GPU nodes, leave subnet_managers empty.",
)
ENGINE = Check(
    "ufm.engine",
    "The routing engine that UFM reports as active is the declared one.",
    "Set routing_engine in UFM's opensm.conf and restart UFM. If it is set, UFM's opensm.log says why it failed.",
)
SETTINGS = Check(
    "ufm.settings",
    "UFM's subnet manager has the settings that the opensm_* and sharp_* variables declare.",
    "Change the setting in UFM, and restart UFM in a maintenance window.",
)
