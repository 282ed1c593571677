"""Makes port counters rise. The simulator carries no traffic, so this is all the traffic that a lab has."""

from __future__ import annotations

import json
import time

from railwright.lab.cluster import Cluster
from railwright.lab.errors import LabError
from railwright.lab.files import replace_file

SERVICE = "lab-counters"
HOST = "sm01"
TRANSMITTED = "PortCountersExtended.PortXmitData"
SYMBOL_ERRORS = "PortCounters.SymbolErrorCounter"

_STEP_SECONDS = 0.1


def set_rates(lab: Cluster, switch: str, counter: str, per_second: dict[int, float]) -> None:
    """Have one counter rise on these ports of a switch, and on no other port of it."""
    rates = {
        name: rate for name, rate in _rates(lab).items() if not name.startswith(f'"{switch}"[') or counter not in name
    }
    rates |= {f'"{switch}"[{port}] {counter}': rate for port, rate in per_second.items()}
    replace_file(lab.shared / "counters.json", json.dumps(rates))
    lab.run(HOST, f"systemctl {'start' if rates else 'stop'} {SERVICE}")


def _rates(lab: Cluster) -> dict[str, float]:
    path = lab.shared / "counters.json"
    rates: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}
    return rates


def main() -> int:
    lab = Cluster.here()
    values: dict[str, float] = {}
    before = time.monotonic()
    while True:
        time.sleep(_STEP_SECONDS)
        now = time.monotonic()
        values = {name: values.get(name, 0) + rate * (now - before) for name, rate in _rates(lab).items()}
        before = now
        try:
            for name, value in values.items():
                lab.console(f"PerformanceSet {name}={value:.0f}")
        except LabError:
            continue  # The simulator is being restarted.
