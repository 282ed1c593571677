"""What is checked about NCCL's environment files."""

from __future__ import annotations

from ..core.findings import Check, apply_command

CONFIGURED = Check(
    "nccl.configured",
    "/etc/nccl.conf, and each other file that was asked for, has the derived and declared values.",
    apply_command("nccl"),
)
RAILS = Check(
    "nccl.rails",
    "The node's InfiniBand rails are known, and none has disappeared since NCCL_IB_HCA was written.",
    "Repair the missing adapter or GPU. If it was removed on purpose, delete NCCL_IB_HCA from /etc/nccl.conf, "
    f"then run: {apply_command('nccl')}",
)
SHARP_PLUGIN = Check(
    "nccl.sharp_plugin",
    "Where SHARP is enabled, NCCL's plugin for it is on the library path of a job.",
    "Install HPC-X. If jobs bring the plugin in their containers, set nccl_sharp_plugin to true.",
)
UNMANAGED = Check(
    "nccl.unmanaged",
    "The files have no key that is neither derived nor declared. Such keys are kept.",
    "To keep the key, add it to nccl_env. To remove it, set it to null there, or set nccl_exclusive to true.",
)
SYNTAX = Check(
    "nccl.syntax",
    "NCCL reads each line of nccl.conf as its author meant it.",
    "Write NAME=value once, with no export, quotes, spaces or comment.",
)
VARIABLE = Check(
    "nccl.variable",
    "Each name is one that NCCL or its plugin reads. NCCL silently ignores other names.",
    "Correct or remove the name, unless a newer NCCL or another plugin reads it.",
)
VALUE = Check(
    "nccl.value",
    "No value turns InfiniBand or GPUDirect off, selects the wrong adapters or is meant for debugging.",
    "Remove the setting: NCCL tunes itself.",
)
READABLE = Check(
    "nccl.readable",
    "A job's user can read /etc/nccl.conf, the profile, enroot's files and the SHARP plugin.",
    "Let all users read the file and enter its folders, or set nccl_job_user to a member of the group that can.",
)
OVERRIDE = Check(
    "nccl.override",
    "Nothing in a real login's environment, or in an environment file, overrides /etc/nccl.conf.",
    "Remove the setting from that file, and declare it in nccl_env.",
)
ENROOT = Check(
    "nccl.enroot",
    "enroot's containers get NCCL's settings in a way that users can override, and no other mount hides them.",
    "Set nccl_enroot_mount to true, and remove nccl_enroot_env.",
)
AGREEMENT = Check(
    "nccl.agreement",
    "Settings that must agree across the ranks of a job are the same on all nodes with one GPU model.",
    "Finish the rollout, or declare the variable in nccl_env for all nodes.",
)

# These judge a node's files as a change would leave them. A fault in a key that a plan writes blocks the plan.
OF_THE_RESULT = (VALUE.name, SYNTAX.name, OVERRIDE.name)
