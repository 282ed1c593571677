"""The hosts of a lab and their adapters, derived from the options alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from railwright.lab.options import LabOptions

Role = Literal["gpu", "sm", "head"]
Purpose = Literal["rail", "sm", "storage", "management", "virtual", "nvswitch"]

GROUPS: dict[Role, str] = {"gpu": "gpu_nodes", "sm": "subnet_managers", "head": "slurm_controllers"}


@dataclass(frozen=True)
class Chip:
    name: str
    device_id: int
    firmware: str
    psid: str


CONNECTX6_DX = Chip("ConnectX-6 Dx", 0x101D, "22.41.1000", "MT_0000000359")
CONNECTX7 = Chip("ConnectX-7", 0x1021, "28.41.1000", "MT_0000000838")
CONNECTX7_VF = Chip("ConnectX-7 virtual function", 0x101E, "28.41.1000", "MT_0000000838")
CONNECTX7_BRIDGE = Chip("ConnectX-7 on an NVSwitch board", 0x1021, "28.41.1000", "NVD0000000079")
CONNECTX8 = Chip("ConnectX-8", 0x1023, "40.47.1026", "MT_0000001228")


@dataclass(frozen=True)
class Hca:
    device: str
    purpose: Purpose
    chip: Chip
    guid: int
    rail: int | None = None

    @property
    def port_guid(self) -> int:
        """The simulator always numbers a port's GUID after its node's."""
        return self.guid + 1


@dataclass(frozen=True)
class Host:
    name: str
    role: Role
    number: int
    """From 1, unique in the lab."""
    rack: str | None = None
    platform: str | None = None
    dgx_names: bool = False
    """The kernel found the storage and management adapters between the rails, as on a DGX."""
    scheduler: str | None = None

    def address(self, network: int) -> str:
        return f"127.{network}.{self.number // 250}.{self.number % 250 + 1}"

    @cached_property
    def hcas(self) -> tuple[Hca, ...]:
        return tuple(
            Hca(device, purpose, chip, 0x0002C90300000000 | self.number << 8 | slot << 2, _rail(purpose, slot))
            for slot, (device, purpose, chip) in enumerate(self._adapters())
        )

    @property
    def rails(self) -> tuple[Hca, ...]:
        """One per GPU, in the GPUs' order."""
        return tuple(hca for hca in self.hcas if hca.purpose == "rail")

    def _adapters(self) -> list[tuple[str, Purpose, Chip]]:
        if self.role != "gpu":
            return [("mlx5_0", "sm", CONNECTX7)] if self.role == "sm" else []
        if self.platform == "gb300":
            return [(name, "rail", CONNECTX8) for name in ("ibp3s0", "ibP2p3s0", "ibP16p3s0", "ibP18p3s0")]
        if self.platform == "b300":
            # The four functions that manage the NVSwitches are found first, and so sort before every rail.
            rails: list[tuple[str, Purpose, Chip]] = [(f"mlx5_{number}", "rail", CONNECTX8) for number in range(4, 12)]
            return [*rails, *((f"mlx5_{number}", "nvswitch", CONNECTX7_BRIDGE) for number in range(4))]
        if self.platform == "vm":
            return [(f"mlx5_{number}", "rail", CONNECTX7) for number in range(8)]
        numbers = (0, 3, 4, 5, 6, 9, 10, 11, 1, 2, 12) if self.dgx_names else range(11)
        kinds: list[tuple[Purpose, Chip]] = [("rail", CONNECTX7)] * 8
        kinds += [("storage", CONNECTX7), ("management", CONNECTX6_DX), ("virtual", CONNECTX7_VF)]
        return [(f"mlx5_{number}", *kind) for number, kind in zip(numbers, kinds, strict=True)]


def _rail(purpose: Purpose, slot: int) -> int | None:
    return slot if purpose == "rail" else None


def plan_hosts(options: LabOptions) -> dict[str, Host]:
    hosts = [] if options.light else [Host("sm01", "sm", 1), Host("sm02", "sm", 2)]
    if options.has_slurm:
        hosts.append(Host("head01", "head", 3))
    number = 10
    for rack_index, size in enumerate(options.racks):
        rack = f"r{rack_index + 1:02}"
        platform, scheduler = options.platform_of(rack_index), options.scheduler_of(rack_index)
        for position in range(1, size + 1):
            number += 1
            dgx_names = platform == "h100" and position == 3 and not options.light
            hosts.append(Host(f"{rack}n{position:02}", "gpu", number, rack, platform, dgx_names, scheduler))
    return {host.name: host for host in hosts}
