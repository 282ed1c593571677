"""Node labels, and a ConfigMap of NCCL's settings."""

import shlex
from collections.abc import Mapping

import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import natural_order
from ansible_collections.railwright.fabric.plugins.module_utils.nccl.derive import HCA
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.cluster import Member

from .names import DNS_NAME, LONGEST, SAFE_NAME, Scheduler, members_under
from .placement import Placement

LEAF_LABEL = "network.topology.nvidia.com/leaf"
SPINE_LABEL = "network.topology.nvidia.com/spine"
CONFIG_MAP = "railwright-nccl"


def check_label_names(leaf: str, spine: str) -> None:
    for flag, label in (("--leaf-label", leaf), ("--spine-label", spine)):
        prefix, slash, name = label.rpartition("/")
        if (slash and not DNS_NAME.fullmatch(prefix)) or len(name) > LONGEST or not SAFE_NAME.fullmatch(name):
            raise InputError(
                f"{flag}: Kubernetes refuses {label!r}. Write a name of at most {LONGEST} letters, digits, '-', '_' "
                "and '.', after a lower-case domain if you like, as in example.org/leaf."
            )
    if leaf == spine:
        raise InputError("--leaf-label and --spine-label are the same. Give each a name of its own.")


def label_script(placement: Placement, leaf: str, spine: str) -> str:
    """Commands and not manifests, since applying a Node that the cluster lacks would create it."""
    lines = ["#!/bin/sh", "# Written by railwright export.", "status=0"]
    for group in placement.groups:
        labels = f"{leaf}={group.name}", f"{spine}={group.pod or group.name}"
        words = ["kubectl", "label", "--overwrite", "nodes", *sorted(group.nodes, key=natural_order), *labels]
        lines.append(f"{shlex.join(words)} || status=1")
    return "\n".join([*lines, 'exit "$status"', ""])


def config_map(members: Mapping[str, Member], name: str) -> tuple[str, list[str]]:
    """The manifest, and notes on what it lacks."""
    if not DNS_NAME.fullmatch(name):
        raise InputError(f"--name: Kubernetes refuses {name!r}. Use lower-case letters, digits, '-' and '.'.")
    ours, notes = members_under(Scheduler.KUBERNETES, members)
    keys = sorted({key for member in ours.values() for key in member.nccl})
    secret = [key for key in keys if any(member.nccl.get(key, "") is None for member in ours.values())]
    values = {key: {member.nccl.get(key) for member in ours.values()} for key in keys if key not in secret}
    shared = {key: _Quoted(own.pop()) for key, own in values.items() if len(own) == 1}
    if secret:
        notes.append(f"Left out, since they may be secrets: {', '.join(secret)}. Put them in a Secret.")
    if unlike := [key for key in values if key not in shared]:
        notes.append(f"Left out, since nodes differ in them: {', '.join(unlike)}. Choose alike nodes with --limit.")
    if HCA in shared:
        notes.append(f"{HCA} has the hosts' adapter names. Pods with SR-IOV see other names, and would use TCP.")
    if not shared:
        raise InputError(
            *notes,
            "The nodes share no NCCL setting that a ConfigMap may hold. Declare the fabric's routing or nccl_env.",
        )
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": _Quoted(name)}, "data": shared}
    return f"# Written by railwright export.\n{yaml.dump(manifest, Dumper=_Dumper, sort_keys=False)}", notes


class _Quoted(str):
    """kubectl reads a bare y as true and 1e3 as a number, where PyYAML sees text and would use no quotes."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"'))
