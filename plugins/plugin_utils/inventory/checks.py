"""What is checked of an inventory, with no host contacted."""

from __future__ import annotations

from ...module_utils.core.findings import Check

READABLE = Check(
    "inventory.readable",
    "Ansible can parse the inventory, and evaluate or decrypt each of Railwright's variables.",
    "Define what the template uses, or give the vault's password with --vault-password-file.",
)
HOSTS = Check(
    "inventory.hosts",
    "The inventory has hosts in Railwright's groups.",
    "List what Ansible finds with ansible-inventory --graph.",
)
VALUE = Check(
    "inventory.value",
    "Each variable has a value of its type, and none rules out another.",
    "Correct the variable. ansible-doc -t role railwright.fabric.ROLE describes those of a role.",
)
VARIABLE = Check(
    "inventory.variable",
    "No name is a misspelt variable, is written twice in one file, or is set only for hosts that do not use it.",
    "Correct the name, or rename a variable that belongs to another role.",
)
RACK = Check(
    "inventory.rack",
    "Each GPU node has a rack, each rack has one spelling, and the racks and the canary that variables name exist.",
    'Give each GPU node its rack in quotes, as in rack: "r01", and use the same names in the rollout\'s variables.',
)
WINDOWS = Check(
    "inventory.windows",
    "Where maintenance windows are declared, each host has one ahead that is long enough for its stage.",
    "Change rollout_windows or rollout_freezes, and list the result with railwright windows.",
)
CONTRADICTION = Check(
    "inventory.contradiction",
    "No setting undoes another, or would stop every rollout.",
    "Change one of the variables that the message names.",
)
