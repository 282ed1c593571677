"""What is checked about NCCL's environment files."""

from __future__ import annotations

from ..core.findings import Check, apply_command

CONFIGURED = Check(
    "nccl.configured",
    "/etc/nccl.conf, and each other file that was asked for, holds what is derived and declared.",
    apply_command("nccl"),
)
RAILS = Check(
    "nccl.rails",
    "The node's InfiniBand rails are known, and none has gone since NCCL_IB_HCA was written.",
    "Bring the adapter or its GPU back. If the node has changed for good, delete the line and run the nccl role.",
)
SHARP_PLUGIN = Check(
    "nccl.sharp_plugin",
    "Where SHARP is enabled, NCCL's plugin for it is installed.",
    "Install HPC-X. If jobs bring the plugin in their containers, set nccl_sharp_plugin to true.",
)
UNMANAGED = Check(
    "nccl.unmanaged",
    "The files hold no key that the inventory does not know. Such keys are kept.",
    "Move the key into nccl_env, or have it removed with null there or with nccl_exclusive.",
)
SYNTAX = Check(
    "nccl.syntax",
    "NCCL reads each line of nccl.conf as its author meant it.",
    "Write NAME=value once, with no export, quotes, spaces or comment.",
)
VARIABLE = Check(
    "nccl.variable",
    "Each name is one that NCCL or its plugin reads. NCCL ignores any other in silence.",
    "Correct or remove the name, unless a newer NCCL or another plugin reads it.",
)
VALUE = Check(
    "nccl.value",
    "No value turns InfiniBand or GPUDirect off, selects the wrong adapters or is meant for debugging.",
    "Remove the setting: NCCL tunes itself.",
)
OVERRIDE = Check(
    "nccl.override",
    "No login script or environment file sets an NCCL variable over /etc/nccl.conf.",
    "Remove the setting from that file, and declare it in nccl_env.",
)
AGREEMENT = Check(
    "nccl.agreement",
    "Settings that must agree across the ranks of a job are the same on all nodes with one GPU model.",
    "Finish the rollout, or declare the variable in nccl_env for all nodes.",
)
