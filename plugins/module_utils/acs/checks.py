"""What is checked about PCIe Access Control Services."""

from __future__ import annotations

from ..core.findings import Check, apply_command

POLICY = Check(
    "acs.policy",
    "Railwright knows which ACS bits this platform needs, and the node is not a virtual machine or passthrough host.",
    "Set acs_policy to the node's platform, or to manual with acs_bridges.",
)
EFFECTIVE = Check(
    "acs.effective",
    "The ACS control register of each bridge on a peer-to-peer path holds the bits that the platform needs.",
    apply_command("acs"),
)
BOOT = Check(
    "acs.boot",
    "The same bits are set at every boot, by the kernel command line or by a unit that systemd will really run.",
    apply_command("acs"),
)
REBOOT = Check(
    "acs.reboot",
    "The running kernel was started with the ACS patterns, where they are set on its command line.",
    f"Let a rollout drain and reboot the node: {apply_command('acs')} -e rollout_allow_reboot=true",
)
IOMMU_GROUP = Check(
    "acs.iommu_group",
    "Each GPU shares an IOMMU group with its Data Direct function, or its inline NIC. The kernel forms them at boot.",
    "Turn the IOMMU on, and boot a kernel whose pci=config_acs takes several devices, such as 6.14-nvidia or newer.",
)
RDMA_TOPO = Check(
    "acs.rdma_topo",
    "Where rdma_topo is installed and knows the platform, its verdict agrees with Railwright's.",
    "Run `rdma_topo check` and compare. IOMMU groups change only with acs_persistence set to kernel, and a reboot.",
)
