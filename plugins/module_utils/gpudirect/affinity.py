"""Whether each GPU has a NIC that GPUDirect RDMA can use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Optional

from ..core.findings import Finding
from ..node.hardware import Hardware
from ..pcie.tree import NEAR, Device
from . import checks


def judge_affinity(hardware: Hardware) -> list[Finding]:
    gpus = hardware.tree.gpus
    findings = unless_shared([_judge_gpu(hardware, index, gpu) for index, gpu in enumerate(gpus)])
    if findings and hardware.guest and hardware.pairs:
        message = "A virtual machine does not show the real PCIe tree, so GPU-NIC affinity is not judged."
        fix = "Give NCCL the provider's topology file with NCCL_TOPO_FILE."
        return [checks.AFFINITY("advice", message, fix=fix)]
    findings = findings or [checks.AFFINITY("ok", f"Each of the {len(gpus)} GPUs has a NIC nearby.")]
    tied = [pair for pair in hardware.pairs if pair.tied]
    # If every GPU has the same number of extra cards, the node is built that way and needs no advice.
    if len(tied) % len(gpus):
        message = "A second NIC is as close to a GPU as its rail, and as fast, so it is counted as a rail too."
        fix = "If it is for storage or management, name the GPU's rail in gpudirect_pairs."
        findings += [checks.AFFINITY("advice", message, subject=pair.nic.address, fix=fix) for pair in tied]
    return findings


def _judge_gpu(hardware: Hardware, index: int, gpu: Device) -> list[Finding]:
    pairs = [pair for pair in hardware.pairs if pair.gpu == gpu]
    if any(hardware.is_near(pair) for pair in pairs):
        return []
    tree = hardware.tree
    functions = [dma for dma in tree.devices.values() if dma.is_data_direct and tree.distance(gpu, dma) in NEAR]
    if not pairs and any(tree.board_uuid(dma) is None for dma in functions):
        message = "The VPD that pairs a Data Direct function with its NIC cannot be read."
        return [checks.AFFINITY("unknown", message, subject=gpu.address, fix="Read the node as root.")]
    declared = str(index) in hardware.declared or gpu.address in hardware.declared
    return [no_nic_nearby(gpu.address, pairs[0].distance if pairs else None, declared)]


def unless_shared(by_gpu: Sequence[list[Finding]]) -> list[Finding]:
    """Each GPU's findings, in their order. If every two or four GPUs have one NIC, the node is built that way."""
    findings = [finding for found in by_gpu for finding in found]
    served = [index for index, found in enumerate(by_gpu) if not found]
    group, left_over = divmod(len(by_gpu), len(served) or 1)
    is_even = len(served) > 1 and not left_over and [index // group for index in served] == list(range(len(served)))
    if not (is_even and findings and all(finding.status == "fault" for finding in findings)):
        return findings
    message = f"The node has one NIC for every {group} GPUs. The GPUs with none nearby send through a neighbour."
    fix = "If the node should have a NIC for each GPU, look for the missing ones: lspci -d 15b3:"
    return [checks.AFFINITY("advice", message, fix=fix)]


def no_nic_nearby(gpu: str, distance: Optional[str], declared: bool) -> Finding:
    return checks.AFFINITY(
        "advice" if declared else "fault",
        "A GPU has no NIC nearby, so NCCL sends its traffic through the CPU or through another GPU.",
        subject=gpu,
        expected="PIX or PXB",
        actual=distance or "none",
        fix="No action is needed if gpudirect_pairs is correct." if declared else None,
    )
