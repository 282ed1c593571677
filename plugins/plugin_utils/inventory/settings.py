"""The railwright_* variables, which hold for every role."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils.core.values import boolean, text
from ...module_utils.core.variables import Variables, variable
from .site import Site


def _become(value: Any) -> bool:
    """Ansible reads this one, and knows shorter words too."""
    return boolean({"y": True, "t": True, "n": False, "f": False}.get(str(value).strip().lower(), value))


def _group(name: str, what: str = "") -> Any:
    help = f"The site's own name for the group `{name}`{what}. Set it for all hosts."
    return variable("str", text, help, default=name)


@dataclass(frozen=True)
class SiteSettings:
    become: bool = variable("bool", _become, "Whether tasks that need root use become.", default=True)
    subnet_managers: str = _group("subnet_managers")
    gpu_nodes: str = _group("gpu_nodes")
    ib_switches: str = _group("ib_switches", ", the managed switches")


VARIABLES = Variables("railwright", SiteSettings)


def options(site: Site) -> dict[str, Any]:
    values = site.declared(VARIABLES)
    VARIABLES.check(values)
    return values
