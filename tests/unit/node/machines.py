"""Small GPU nodes, written as the files that their kernel would show."""

import itertools
import os
import shutil
import struct
import subprocess
from dataclasses import dataclass, field

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed, Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import converge
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.node.hardware import read_hardware

INTEL, BROADCOM, CONNECTX, GRACE, VERA = (
    (0x8086, 0x352A),
    (0x1000, 0xC030),
    (0x15B3, 0x197C),
    (0x10DE, 0x22B2),
    (0x10DE, 0x2F95),
)
H100, L40S = 0x2330, 0x26B9
# Not the first capability, so that the chain has to be followed.
ACS_AT = 0x148


@dataclass(eq=False)
class Part:
    ids: tuple
    class_code: int
    below: dict = field(default_factory=dict)
    """By slot and function."""
    acs: int | None = None
    capability: int = 0x5F
    ats: bool = False
    files: dict = field(default_factory=dict)
    links: dict = field(default_factory=dict)
    rdma: tuple | None = None
    address: str = ""
    parent: "Part | None" = None

    def walk(self):
        yield self
        for part in self.below.values():
            yield from part.walk()


def gpu(model=H100, **more):
    return Part((0x10DE, model), 0x0302, **more)


def nic(
    name,
    *,
    chip=0x1021,
    layer="InfiniBand",
    rate=400,
    state="4: ACTIVE",
    firmware="28.41.1000",
    psid="MT_0000000838",
    sm_lid="0x1",
    **more,
):
    port = {
        "state": state,
        "rate": f"{rate} Gb/sec",
        "link_layer": layer,
        "sm_lid": sm_lid,
        "gids/0": "fe80:0000:0000:0000:0002:c903:0000:0101",
    }
    files = {
        "fw_ver": firmware,
        "board_id": psid,
        "node_guid": "0002:c903:0000:0100",
        **{f"ports/1/{key}": value for key, value in port.items()},
    }
    return Part((0x15B3, chip), 0x0207 if layer == "InfiniBand" else 0x0200, rdma=name and (name, files), **more)


def drive():
    return Part((0x144D, 0xA80A), 0x0108)


def port(*functions, ids=INTEL, **more):
    return Part(ids, 0x0604, {f"00.{number}": part for number, part in enumerate(functions)}, **{"acs": 0x1D, **more})


def switch(*parts, ids=BROADCOM, slots=None):
    ports = [port(*(part if isinstance(part, tuple) else (part,)), ids=ids) for part in parts]
    return Part(
        ids, 0x0604, {f"{slot:02x}.0": each for slot, each in zip(slots or itertools.count(), ports, strict=False)}
    )


def server(gpus=2):
    """Each GPU shares a switch with its rail and a drive. Storage hangs off a root port of its own."""
    rails = [port(switch(gpu(), nic(f"mlx5_{index}"), drive())) for index in range(gpus)]
    return [*rails, port(nic("mlx5_10", psid="MT_0000000834", rate=200))]


def vpd(uuid):
    body = b"PN\x03abc" + b"V3" + bytes([len(uuid)]) + uuid.encode()
    return b"\x82\x02\x00CX" + struct.pack("<BH", 0x90, len(body)) + body + b"\x78"


def grace_tray():
    """By PCI domain, with the addresses of a real four-GPU tray."""
    tray = {}
    for index, (nic_domain, domain, slot) in enumerate([(0, 9, 1), (2, 8, 3), (0x10, 0x19, 1), (0x12, 0x18, 3)]):
        board = {"vpd": vpd(f"board-{index}")}
        card = nic(f"ibP{nic_domain}p3s0", chip=0x1023, firmware="40.47.1026", files=board)
        dma = Part((0x15B3, 0x2100), 0x0801, files=board)
        tray[nic_domain] = port(switch(card, ids=CONNECTX), ids=GRACE)
        tray[domain] = port(switch(dma, switch(gpu(0x31C2), ids=CONNECTX), ids=CONNECTX, slots=(0, slot)), ids=GRACE)
    return tray


class TreeLogin:
    """A real shell reads the machine's login scripts. A file is readable if its mode lets everyone read it."""

    user, home = "nobody", "/nonexistent"

    def __init__(self, machine):
        self.machine = machine

    def can_read(self, path):
        return bool(self.machine.path(path).stat().st_mode & 0o004)

    def environment(self, interactive):
        scripts = sorted(self.machine.path("/etc/profile.d").glob("*.sh"))
        command = ["bash", "--norc", "-c", 'for each; do . "$each"; done >&2; env -0', "bash", *scripts]
        shown = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True).stdout if scripts else b""
        return dict(entry.partition("=")[::2] for entry in os.fsdecode(shown).split("\0"))


class Machine(Host):
    """Its programs are functions from arguments to an exit status and output."""

    def __init__(self, root, roots, first_bus=0x10):
        super().__init__(root)
        self.programs, self.ran = {"systemctl": lambda arguments: (0, "")}, []
        self.path("/run/systemd/system").mkdir(parents=True, exist_ok=True)
        self.plug(roots, first_bus)

    def plug(self, roots, first_bus=0x10):
        """Boot with this hardware: a list of root ports, or a mapping of them by PCI domain."""
        shutil.rmtree(self.path("/sys"), ignore_errors=True)
        self.path("/sys/bus/pci/devices").mkdir(parents=True)
        buses = itertools.count(first_bus)
        for domain, root in roots.items() if isinstance(roots, dict) else ((0, root) for root in roots):
            buses = itertools.count() if isinstance(roots, dict) else buses
            bus = next(buses)
            self._add(root, f"/sys/devices/pci{domain:04x}:{bus:02x}", f"{domain:04x}:{bus:02x}:00.0", buses)
        self.parts = [part for root in (roots.values() if isinstance(roots, dict) else roots) for part in root.walk()]
        self.put("/sys/module/nvidia/version", "570.124.06")

    def put(self, path, content):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_bytes(content if isinstance(content, bytes) else str(content).encode())

    def config(self, part):
        return self.path(f"/sys/bus/pci/devices/{part.address}/config")

    def control(self, part):
        return struct.unpack_from("<H", self.config(part).read_bytes(), ACS_AT + 6)[0]

    def changed_bridges(self):
        return {
            part.address: self.control(part)
            for part in self.parts
            if part.acs is not None and self.control(part) != part.acs
        }

    def hardware(self, pairs=None):
        return read_hardware(self, parse_pairs({"pairs": pairs}))

    def converge(self, assess):
        return converge(self, assess, check_mode=False, backup_id="test")

    def login(self, user):
        return TreeLogin(self)

    def which(self, program, *directories):
        return program if program in self.programs else None

    def run(self, argv, timeout=30, env=None, check=False):
        self.ran.append(list(argv))
        status, output, *errors = self.programs[argv[0]](list(argv[1:]))
        return Completed(status, output, "".join(errors))

    def _add(self, part, above, address, buses):
        part.address, folder = address, f"{above}/{address}"
        bus_below = next(buses) if part.below else 0
        speed = "32.0 GT/s PCIe"
        files = {
            "vendor": f"{part.ids[0]:#06x}\n",
            "device": f"{part.ids[1]:#06x}\n",
            "class": f"{part.class_code:#06x}00\n",
            "config": _config(part, bus_below),
            "current_link_speed": speed,
            "max_link_speed": speed,
            "current_link_width": 16,
            "max_link_width": 16,
            **part.files,
        }
        real = str(self.path(folder))
        os.makedirs(real)
        for name, content in files.items():
            with open(f"{real}/{name}", "wb") as stream:
                stream.write(content if isinstance(content, bytes) else str(content).encode())
        os.symlink(real, self.path(f"/sys/bus/pci/devices/{address}"))
        for name, target in part.links.items():
            os.symlink(f"../{target}", f"{real}/{name}")
        if part.rdma:
            for name, content in part.rdma[1].items():
                self.put(f"/sys/class/infiniband/{part.rdma[0]}/{name}", content)
            os.symlink(real, self.path(f"/sys/class/infiniband/{part.rdma[0]}/device"))
        for slot, child in part.below.items():
            child.parent = part
            self._add(child, folder, f"{address[:4]}:{bus_below:02x}:{slot}", buses)


def _config(part, bus_below):
    space = bytearray(4096)
    struct.pack_into("<HH6xH2xB", space, 0, *part.ids, part.class_code, part.class_code == 0x0604)
    space[0x19], space[0x34], space[0x40] = bus_below, 0x40, 0x10
    struct.pack_into("<I", space, 0x100, ACS_AT << 20 | 0x10000 | (0x000F if part.ats else 0x0001))
    if part.acs is not None:
        struct.pack_into("<IHH", space, ACS_AT, 0x1000D, part.capability, part.acs)
    return bytes(space)


def problems(result):
    """The findings that are not `ok`, as (check, status, subject)."""
    findings = result if isinstance(result, list) else result.findings
    return [(finding.check, finding.status, finding.subject) for finding in findings if finding.status != "ok"]
