"""A stand-in for SHARP's aggregation manager. It aggregates nothing: it runs, or exits, when the real one would.

No healthy log of the real one is public, so this logs nothing that could be taken for one.
"""

import argparse
import contextlib
import select
import socket
import sys
import time
from pathlib import Path

from railwright.lab.cluster import Cluster
from railwright.lab.fabric import hca_name
from railwright.lab.nvidia.ipoib import has_ipoib
from railwright.lab.nvidia.state import OVER_SOCKETS, OVER_UCX, State, holding, listening, live_master, read_state

VERSION = "3.10.3"
LOG = Path("/var/log/sharp_am.log")
DEFAULTS = {
    "log_verbosity": "2",
    "ib_port_guid": "0x0",
    "ib_qpc_sl": "0",
    "ib_qpc_pkey": "0xffff",
    "smx_protocol": "2",
    "dynamic_tree_allocation": "TRUE",
    "dynamic_tree_algorithm": "0",
    "reservation_mode": "FALSE",
    "reservation_max_jobs_per_hca": "1",
    "fabric_update_interval": "5",
    "lst_file_timeout": "3",
    "lst_file_retries": "0",
    "max_tree_radix": "252",
}
SUPPORTED_ENGINES = ("updn", "ar_updn", "ftree", "ar_ftree", "dfp", "dfp2")
WAIT_FOR_MASTER = 10
POLL = 0.5


def main() -> int:
    parser = argparse.ArgumentParser(prog="sharp_am", description="A stand-in for sharp_am.")
    parser.add_argument("-O", "--config_file", dest="config", default="-/etc/sharp/sharp_am.cfg")
    parser.add_argument("-c", "--create-config", dest="output")
    parser.add_argument("-v", "--version", action="version", version=f"sharp_am (sharp) {VERSION}, a stand-in")
    # The units pass "-O -/path", whose dash makes the file optional, and which argparse takes for an option.
    options = parser.parse_args(_joined_config(sys.argv[1:]))
    path = Path(options.config.removeprefix("-"))
    if not path.exists() and not options.config.startswith("-"):
        return _exit(f"Cannot open {path}. Exiting.")
    settings = DEFAULTS | _read_settings(path)
    if options.output:
        Path(options.output).write_text("".join(f"{key} {settings[key]}\n\n" for key in DEFAULTS))
        return 0
    over_ucx = settings["smx_protocol"] == "1"
    return _exit(_bad_pkey(settings["ib_qpc_pkey"]) or _serve(Cluster.here(), socket.gethostname(), over_ucx))


def _joined_config(arguments: list[str]) -> list[str]:
    words = iter(arguments)
    return [f"--config_file={next(words, '')}" if word == "-O" else word for word in words]


def _read_settings(path: Path) -> dict[str, str]:
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    pairs = (line.partition("#")[0].split() for line in lines)
    return {words[0]: words[1] for words in pairs if len(words) > 1}


def _bad_pkey(written: str) -> str | None:
    with contextlib.suppress(ValueError):
        if int(written, 0) & 0x8000:
            return None
    return f"ib_qpc_pkey {written} is not a full member's PKey. Exiting."


def _serve(lab: Cluster, host: str, over_ucx: bool) -> str:
    """Returns why it cannot go on."""
    started = time.monotonic()
    while live_master(lab) is None and time.monotonic() - started < WAIT_FOR_MASTER:
        time.sleep(POLL)
    problem = _problem(lab, host, live_master(lab), read_state(lab))
    if problem:
        return problem
    with holding(lab, "sharp_am", host), listening(lab, host) as clients:
        while not problem:
            if select.select([clients], [], [], POLL)[0]:
                with clients.accept()[0] as client, contextlib.suppress(OSError):
                    client.sendall(OVER_UCX if over_ucx else OVER_SOCKETS if has_ipoib() else b"")
            master, state = live_master(lab), read_state(lab)
            if state.sharp_am_exits_after is not None and time.monotonic() - started > state.sharp_am_exits_after:
                problem = "LoadFabric critical error. Exiting."
            # It keeps running while the subnet manager on its host restarts.
            elif master == host or (master and not state.sharp_am_outlives_failover):
                problem = _problem(lab, host, master, state)
    return problem


def _problem(lab: Cluster, host: str, master: str | None, state: State) -> str | None:
    if master != host:
        nodes = lab.fabric.nodes
        theirs = nodes[hca_name(master, "mlx5_0")].lid if master else 0
        return (
            "Local Port validation failed. error: FabricProvider must bind to port with master SM "
            f"(SM LID:{theirs} local LID:{nodes[hca_name(host, 'mlx5_0')].lid}. Exiting."
        )
    if state.engine not in SUPPORTED_ENGINES:
        return (
            "LoadFabric critical error: failed to set topology type according to routing engine "
            f"{state.engine}. Exiting."
        )
    return None if state.sharp_enabled else "LoadFabric critical error. Exiting."


def _exit(reason: str) -> int:
    print(reason)
    with contextlib.suppress(OSError), LOG.open("a") as log:
        log.write(f"[{time.strftime('%b %d %H:%M:%S')}] {reason}\n")
    return 1
