"""The end-to-end proof, on a compute node. It takes a tree from users' jobs for a moment."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, Optional

from ..causes.sharp import NO_MANAGER
from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..firmware.chips import chip_named
from ..node.hardware import read_hardware
from ..pcie.adapters import CLASS, is_ipoib_up
from ..pcie.pairing import DeclaredPairs
from . import checks
from .nodes import judge_node
from .output import judge_hello, parse_output
from .settings import Settings

TIMEOUT = 120
RETRY_SECONDS = 10


def check_readiness(host: Host, settings: Settings, pairs: DeclaredPairs, manager: Mapping[str, Any]) -> list[Finding]:
    """Whether this node could run the proof. It takes no tree."""
    device = (settings.test_device or choose_port(host, pairs)).partition(":")[0]
    chip = chip_named(host.read_attribute(f"{CLASS}/{device}/hca_type") or "")
    _program(host, settings.prefix)
    return judge_node(is_ipoib_up(host), [chip], settings.streaming, manager)


def run_hello(host: Host, settings: Settings, pairs: DeclaredPairs, wait: bool = False) -> Finding:
    """With `wait`, it tries again while no sharp_am has registered, for up to sharp_ready_timeout."""
    argv = [_program(host, settings.prefix), "-d", settings.test_device or choose_port(host, pairs), "-v", "3"]
    deadline = time.monotonic() + (settings.ready_timeout if wait else 0)
    while True:
        done = host.run(argv, timeout=TIMEOUT, env={"SHARP_COLL_ENABLE_SAT": "1" if settings.streaming else "0"})
        output = parse_output(f"{done.stdout}\n{done.stderr}".splitlines())
        left = deadline - time.monotonic()
        # A sharp_am that has just started registers itself only once it has read the fabric.
        if left <= 0 or NO_MANAGER not in output.failures:
            break
        time.sleep(min(RETRY_SECONDS, left))
    if done.returncode != 0 and not output.failures and not output.last_error:
        return checks.PROOF("fault", "sharp_hello failed.", actual=done.last_line)
    return judge_hello(output, settings.streaming)


def choose_port(host: Host, pairs: Optional[DeclaredPairs] = None) -> str:
    """An active rail, since storage and NVLink management have fabrics of their own.

    A node without GPUs has no rails, so there it is a port of the subnet manager that most ports have.
    """
    hardware = read_hardware(host, pairs)
    adapters = [rail.adapter for rail in hardware.infiniband_rails] if hardware.tree.gpus else hardware.adapters
    by_manager: dict[Optional[str], list[str]] = {}
    for adapter in adapters:
        for port in adapter.ports:
            if port.infiniband and port.state == "active":
                by_manager.setdefault(port.sm_lid, []).append(f"{adapter.name}:{port.number}")
    if not by_manager:
        raise HostError("This node has no active InfiniBand rail. Set sharp_test_host or sharp_test_device.")
    return max(by_manager.values(), key=len)[0]


def _program(host: Host, prefix: str) -> str:
    program = host.which("sharp_hello", f"{prefix}/bin", "/opt/hpcx/sharp/bin")
    if program is None:
        raise HostError(f"sharp_hello is not in {prefix}/bin or on PATH. Install SHARP there, or set sharp_prefix.")
    return program
