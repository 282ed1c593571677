"""The drift_* variables: how the cluster is read, and where the report goes."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils.core.values import Options, duration, local_path
from ...module_utils.core.variables import Variables, flag, read_variables, variable
from ..inventory.site import Site


@dataclass(frozen=True)
class DriftSettings:
    deep: bool = flag("Also run the heavy in-band sweeps, such as ibdiagnet and flint on every switch.", default=False)
    timeout: int = variable("str", duration, "How long to wait for one host, after which it is unknown.", default="2m")
    fabric_timeout: int = variable("str", duration, "How long to wait for each fabric-wide read.", default="30m")
    output: str | None = variable(
        "str", local_path, "A file on the controller to which the playbook saves the JSON report."
    )
    fail: bool = flag("Whether the playbook fails when it finds drift, a fault or an unknown.", default=True)


VARIABLES = Variables("drift", DriftSettings)


def options(site: Site) -> dict[str, Any]:
    declared = Options("drift", site.declared(VARIABLES))
    settings = read_variables(declared, DriftSettings)
    declared.finish()
    return asdict(settings)
