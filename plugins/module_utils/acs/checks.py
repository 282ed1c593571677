"""What is checked about PCIe Access Control Services."""

from __future__ import annotations

from ..core.findings import Check, apply_command

POLICY = Check(
    "acs.policy",
    "The node's PCIe tree is of a design whose ACS needs are known, and the node is no guest or passthrough host.",
    "Set acs_policy to the node's platform, or to manual with acs_bridges.",
)
EFFECTIVE = Check(
    "acs.effective",
    "The ACS control register of each bridge on a peer-to-peer path holds the bits that the platform needs.",
    apply_command("acs"),
)
BOOT = Check(
    "acs.boot",
    "The same bits are set at every boot, by a systemd unit or by the kernel command line.",
    apply_command("acs"),
)
REBOOT = Check(
    "acs.reboot",
    "The running kernel was started with the ACS patterns, where they are set on its command line.",
    "Reboot the node, or let a rollout do it with rollout_allow_reboot.",
)
IOMMU_GROUP = Check(
    "acs.iommu_group",
    "With Data Direct, each GPU shares an IOMMU group with its DMA function. The kernel forms the groups at boot.",
    "Turn the IOMMU on, and boot a kernel whose pci=config_acs takes several devices, such as 6.14-nvidia or newer.",
)
RDMA_TOPO = Check(
    "acs.rdma_topo",
    "Where rdma_topo is installed and knows the platform, its verdict agrees with Railwright's.",
    "Run `rdma_topo check` and compare. IOMMU groups change only with acs_persistence set to kernel, and a reboot.",
)
