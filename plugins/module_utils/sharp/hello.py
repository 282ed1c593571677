"""The end-to-end proof, on a compute node. It takes a tree from users' jobs for a moment."""

from __future__ import annotations

from typing import Optional

from ..core.errors import HostError
from ..core.findings import Finding
from ..core.host import Host
from ..firmware.chips import chip_named
from ..pcie.adapters import CLASS, is_ipoib_up, read_adapters
from . import checks
from .nodes import judge_node
from .output import judge_hello, parse_output
from .settings import Settings

TIMEOUT = 120


def check_readiness(host: Host, settings: Settings) -> list[Finding]:
    """Whether this node could run the proof. It takes no tree."""
    device = (settings.test_device or choose_port(host)).partition(":")[0]
    chip = chip_named(host.read_attribute(f"{CLASS}/{device}/hca_type") or "")
    _program(host, settings.prefix)
    return judge_node(is_ipoib_up(host), [chip], settings.streaming)


def run_hello(host: Host, device: Optional[str], streaming: bool, prefix: str = Settings.prefix) -> Finding:
    argv = [_program(host, prefix), "-d", device or choose_port(host), "-v", "3"]
    done = host.run(argv, timeout=TIMEOUT, env={"SHARP_COLL_ENABLE_SAT": "1" if streaming else "0"})
    output = parse_output(f"{done.stdout}\n{done.stderr}".splitlines())
    if done.returncode != 0 and not output.failures and not output.last_error:
        return checks.PROOF("fault", "sharp_hello failed.", actual=done.last_line)
    return judge_hello(output, streaming)


def choose_port(host: Host) -> str:
    """An active port on the fabric that most ports are on. Storage has its own fabric and subnet manager."""
    by_manager: dict[Optional[str], list[str]] = {}
    for adapter in read_adapters(host):
        for port in adapter.ports:
            if port.infiniband and port.state == "active":
                by_manager.setdefault(port.sm_lid, []).append(f"{adapter.name}:{port.number}")
    if not by_manager:
        raise HostError("This node has no active InfiniBand port. Set sharp_test_host to another node.")
    return max(by_manager.values(), key=len)[0]


def _program(host: Host, prefix: str) -> str:
    program = host.which("sharp_hello", f"{prefix}/bin", "/opt/hpcx/sharp/bin")
    if program is None:
        raise HostError(f"sharp_hello is not in {prefix}/bin or on PATH. Install SHARP there, or set sharp_prefix.")
    return program
