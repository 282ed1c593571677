"""The drift_* variables: how the cluster is read, and where the report goes."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils.core.values import Options, duration, format_guid, guid, local_path, text
from ...module_utils.core.variables import Variables, flag, one_of, read_variables, variable
from ..inventory.hostnames import parse_names, split_list
from ..inventory.site import Site


def _names(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, (list, tuple)) else [value]
    # YAML reads a bare 0x0002c90300000101 as a number.
    words = [
        format_guid(guid(item)) if type(item) is int and item > 2**32 else text(item) for item in items if item != ""
    ]
    names = tuple(name for word in words for name in split_list(word))
    parse_names(names)
    return names


@dataclass(frozen=True)
class DriftSettings:
    deep: bool = flag("Also run the heavy in-band sweeps, such as ibdiagnet and flint on every switch.", default=False)
    timeout: int = variable("str", duration, "How long to wait for one host, after which it is unknown.", default="2m")
    fabric_timeout: int = variable("str", duration, "How long to wait for each fabric-wide read.", default="30m")
    transport: str = one_of(
        ("auto", "direct", "ansible"),
        "How a host is read: `direct` over ssh, by `ansible`'s modules, or with `auto`, directly where that gives the "
        "same result. With `direct`, a host that would need the modules is unknown.",
        default="auto",
    )
    output: str | None = variable(
        "str", local_path, "A file on the controller to which the playbook saves the JSON report."
    )
    foreign_nodes: tuple[str, ...] = variable(
        "list[str]",
        _names,
        "GPU nodes on the fabric or in the scheduler that are not Railwright's to check: names, ranges such as "
        "`lab[01-04]`, or patterns with `*`. Give an adapter without a host name by its port GUID, or by its leaf.",
        default=[],
    )
    fail: bool = flag("Whether the playbook fails when it finds drift, a fault or an unknown.", default=True)


VARIABLES = Variables("drift", DriftSettings)


def options(site: Site) -> dict[str, Any]:
    declared = Options("drift", site.declared(VARIABLES))
    settings = read_variables(declared, DriftSettings)
    declared.finish()
    return asdict(settings)
