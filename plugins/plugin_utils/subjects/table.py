"""The one table of subjects. Run scripts/generate.py after changing it.

A subject is a role, and a package of the same name in module_utils. A file of that name beside this one is needed only
for `options(site)` that take from other roles, or for a `judge(hosts)` that compares hosts.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..inventory.site import Group


class Reader(NamedTuple):
    """A place where subjects are read."""

    group: Group
    name: str


# In one module call on each node: the `parse_settings` of the package's settings.py, then `assess` of its assess.py.
EACH_NODE = Reader("gpu_nodes", "node")
# In one module call on each subnet manager.
EACH_MANAGER = Reader("subnet_managers", "manager")
# Once, from the first subnet manager that answers: `fabric_request(site, deep)` of the subject's file here,
# or, by module, the role's survey_fabric.yml.
FABRIC = Reader("subnet_managers", "fabric")
# From the controller, which logs in to each managed switch.
EACH_SWITCH = Reader("ib_switches", "switch")


class Subject(NamedTuple):
    name: str
    readers: tuple[Reader, ...]
    # The stages that change it: the subnet managers' or the racks'. None for one that is only read.
    scope: Literal["fabric", "rack"] | None = None
    # Its `assess` takes a fourth argument, which is true in a deep run.
    reads_deeply: bool = False
    # It also checks things that it does not set, so an unknown finding does not mean that its settings were not read.
    audits: bool = False

    @property
    def groups(self) -> set[Group]:
        return {reader.group for reader in self.readers}


# In the order in which they are read and changed.
SUBJECTS = (
    Subject("opensm", (EACH_MANAGER, FABRIC), "fabric"),
    Subject("sharp", (EACH_MANAGER,), "fabric"),
    Subject("topology", (FABRIC,)),
    Subject("firmware", (EACH_NODE, FABRIC, EACH_SWITCH), reads_deeply=True),
    Subject("acs", (EACH_NODE,), "rack"),
    Subject("gpudirect", (EACH_NODE,), "rack", audits=True),
    Subject("nccl", (EACH_NODE,), "rack"),
    Subject("health", (EACH_NODE,), "rack", audits=True),
)

BY_NAME = {subject.name: subject for subject in SUBJECTS}
FABRIC_ROLES = tuple(subject.name for subject in SUBJECTS if subject.scope == "fabric")
NODE_ROLES = tuple(subject.name for subject in SUBJECTS if subject.scope == "rack")
# What --tags chooses among. With firmware, any fault in it forbids the plan.
TAGS = (*FABRIC_ROLES, *NODE_ROLES, "firmware")


def read_by(reader: Reader) -> list[Subject]:
    return [subject for subject in SUBJECTS if reader in subject.readers]
