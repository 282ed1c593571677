"""An adapter's entries under /sys/class/infiniband and its neighbours."""

from pathlib import Path

from railwright.lab.fabric import Cable, Fabric, Node, hca_name
from railwright.lab.hardware.attributes import link, write_attributes
from railwright.lab.hosts import Hca, Host

COUNTERS = ("symbol_error", "link_downed", "link_error_recovery", "port_rcv_errors", "port_xmit_discards")


def write_adapter(sys: Path, pci_folder: Path, host: Host, hca: Hca, fabric: Fabric) -> None:
    folder = pci_folder / "infiniband" / hca.device
    ethernet = hca.purpose == "management"
    write_attributes(
        folder,
        {
            "fw_ver": hca.chip.firmware,
            "board_id": hca.chip.psid,
            "hca_type": f"MT{hca.chip.device_id}",
            "hw_rev": "0x0",
            "node_type": "1: CA",
            "node_desc": f"{host.name} {hca.device}",
            "node_guid": _colons(hca.guid),
            "sys_image_guid": _colons(hca.guid),
        },
    )
    node = fabric.nodes.get(hca_name(host.name, hca.device))
    master = fabric.nodes.get(hca_name("sm01", "mlx5_0"))
    lid, sm_lid = (node.lid, master.lid) if node and master else (0x4000 + host.number, 1)
    if hca.purpose == "nvswitch" and master:
        sm_lid = master.lid  # LIDs are given in each subnet by itself, so two managers may well have the same.
    write_attributes(
        folder / "ports/1",
        {
            "link_layer": "Ethernet" if ethernet else "InfiniBand",
            "lid": "0x0" if ethernet else f"{lid:#x}",
            "sm_lid": "0x0" if ethernet else f"{sm_lid:#x}",
            "sm_sl": 0,
            "lid_mask_count": 0,
            "cap_mask": "0x00010000" if ethernet else "0xa751e848",
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "rate": "100 Gb/sec (4X EDR)" if ethernet else "200 Gb/sec (4X HDR)",
        },
    )
    write_attributes(folder / "ports/1/gids", {"0": f"fe80:0000:0000:0000:{_colons(hca.port_guid)}"})
    write_attributes(folder / "ports/1/pkeys", {"0": "0xffff"})
    write_attributes(folder / "ports/1/counters", dict.fromkeys(COUNTERS, 0))
    link(folder / "device", pci_folder)
    link(sys / "class/infiniband" / hca.device, folder)

    index = host.hcas.index(hca)
    write_attributes(sys / f"class/infiniband_mad/umad{index}", {"ibdev": hca.device, "port": 1})
    write_attributes(sys / f"class/infiniband_verbs/uverbs{index}", {"ibdev": hca.device})
    interface = pci_folder / "net" / ("eth0" if ethernet else f"ib{index}")
    write_attributes(interface, {"type": 1 if ethernet else 32, "operstate": "up"})
    link(sys / "class/net" / interface.name, interface)


def write_link(adapter: Path, cable: Cable) -> None:
    rate = f"{cable.gbps} Gb/sec ({cable.width}X {cable.speed})"
    up = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": rate}
    down = {"state": "1: DOWN", "phys_state": "2: Polling", "rate": "10 Gb/sec (4X SDR)"}
    write_attributes(adapter / "ports/1", up if cable.up else down)


def write_guids(adapter: Path, node: Node) -> None:
    write_attributes(adapter, {"node_guid": _colons(node.guid), "sys_image_guid": _colons(node.guid)})
    write_attributes(adapter / "ports/1/gids", {"0": f"fe80:0000:0000:0000:{_colons(node.port_guid)}"})


def _colons(guid: int) -> str:
    return guid.to_bytes(8, "big").hex(":", 2)
