"""GPUDirect RDMA on one host."""

from __future__ import annotations

from ..core.assessment import Assessment
from ..core.findings import Finding
from ..core.host import Host
from ..node.hardware import Hardware
from . import checks
from .affinity import judge_affinity
from .links import judge_pcie_links, judge_rail_ports
from .memlock import judge_memlock
from .peer_memory import assess_peer_memory, driver_version
from .settings import GpudirectSettings


def assess(host: Host, settings: GpudirectSettings, hardware: Hardware) -> Assessment:
    if hardware.gpus_passed_through:
        message = "The node is left alone: its GPUs are passed through to guests."
        return Assessment([checks.PEER_MEMORY("advice", message, fix="Put the guests in the inventory instead.")])
    if not hardware.tree.gpus:
        fix = "Look for the GPUs in `lspci -d 10de:`, or remove the host from the GPU nodes' group."
        return Assessment([checks.AFFINITY("fault", "The node shows no NVIDIA GPU.", fix=fix)])

    result = Assessment(judge_tree(hardware) + judge_rail_ports(hardware, settings.rate))
    result.extend(assess_peer_memory(host, settings.peermem, from_image=settings.from_image))
    result.findings += judge_memlock(host, settings.memlock_minimum)
    result.facts["gpudirect"] = {
        "gpu_model": hardware.tree.gpus[0].ids,
        "driver": driver_version(host),
        # Only OFED's and DOCA's build of the module states a version.
        "ofed": host.read_attribute("/sys/module/mlx5_core/version"),
    }
    return result


def judge_tree(hardware: Hardware) -> list[Finding]:
    """What the PCIe tree alone shows. In a virtual machine the links are emulated, so they are skipped."""
    return judge_affinity(hardware) + ([] if hardware.guest else judge_pcie_links(hardware))
