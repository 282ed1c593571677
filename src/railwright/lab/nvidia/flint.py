"""A stand-in for flint, which only queries: a switch by its LID, or a local adapter. It reads no flash."""

import argparse
import os
import re
import signal
import socket
from pathlib import Path

from railwright.lab.cluster import Cluster
from railwright.lab.nvidia.state import read_state

SWITCH_PSID = "MT_0000000577"


def main() -> int:
    parser = argparse.ArgumentParser(prog="flint", description="A stand-in for flint.")
    parser.add_argument("-d", "--device", required=True)
    parser.add_argument("command", choices=("q", "query"))
    device: str = parser.parse_args().device
    if os.geteuid() != 0:
        return _cannot_open(device, "Permission denied")
    in_band = re.fullmatch(r"lid-(0x[0-9a-fA-F]+|[1-9][0-9]*)(?:,([^,]+)(?:,[0-9]+)?)?", device)
    if not in_band:
        return _query_adapter(device)
    if in_band[2] and not Path("/sys/class/infiniband", in_band[2]).exists():
        return _cannot_open(device, "No such device")
    return _query_switch(device, int(in_band[1], 0))


def _query_switch(device: str, lid: int) -> int:
    lab = Cluster.here()
    state = read_state(lab)
    switch = next((switch for switch in lab.fabric.switches if switch.lid == lid), None)
    conduct = state.conduct.get(switch.name, "normal") if switch else "refuse"
    if switch is None or conduct == "refuse":
        return _cannot_open(device, "MFE_CR_ERROR")
    if conduct == "hang":
        signal.pause()
    running = "N/A" if conduct == "garbage" else state.firmware_of(switch.name)
    return _print_image(running, state.flashed.get(switch.name, running), f"{switch.guid:016x}", SWITCH_PSID)


def _query_adapter(device: str) -> int:
    for adapter in Path("/sys/class/infiniband").glob("*"):
        address = (adapter / "device").resolve().name
        if device in (adapter.name, address, address.removeprefix("0000:")):
            running, guid, psid = ((adapter / name).read_text().strip() for name in ("fw_ver", "node_guid", "board_id"))
            flashed = read_state(Cluster.here()).flashed.get(socket.gethostname(), running)
            same_chip = flashed.partition(".")[0] == running.partition(".")[0]
            return _print_image(running, flashed if same_chip else running, guid.replace(":", ""), psid)
    return _cannot_open(device, "No such file or directory")


def _print_image(running: str, flashed: str, guid: str, psid: str) -> int:
    rows = {
        "Image type": "FS4",
        "FW Version": flashed,
        **({"FW Version(Running)": running} if running != flashed else {}),
        "Description": "UID                GuidsNumber",
        "Base GUID": f"{guid}        8",
        "PSID": psid,
        "Security Attributes": "N/A",
    }
    for name, value in rows.items():
        print(f"{name + ':':<23}{value}")
    return 0


def _cannot_open(device: str, reason: str) -> int:
    print(f"-E- Cannot open Device: {device}. {reason}")
    return 1
