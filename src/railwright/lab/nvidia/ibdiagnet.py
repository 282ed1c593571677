"""A stand-in for ibdiagnet 2. It sends no query: its summary and db_csv come from the lab's state."""

import argparse
import signal
from collections.abc import Iterable, Sequence
from pathlib import Path

from railwright.lab.cluster import Cluster
from railwright.lab.fabric import Fabric, Node
from railwright.lab.nvidia.state import State, read_state, sharp_serving

VERSION = "IBDIAGNET 2.18.0 (stand-in)"
RULE = "-" * 45
IGNORED_OPTIONS = ("--r_opt", "--skip", "-i", "--device", "-p", "--port", "-g", "--guid")


def main() -> int:
    parser = argparse.ArgumentParser(prog="ibdiagnet", description="A stand-in for ibdiagnet 2.", allow_abbrev=False)
    parser.add_argument("-r", "--routing", action="store_true", help="Provides a report of the fabric qualities.")
    parser.add_argument("--sharp", action="store_true", help="Collects SHARP configuration and counters.")
    parser.add_argument("--sharp_opt", default="", help="dsc dumps SHARP's counters to db_csv.")
    parser.add_argument("-o", "--output_path", type=Path, default=Path("/var/tmp/ibdiagnet2"))
    parser.add_argument("-V", "--version", action="version", version=f"-I- {VERSION}")
    for name in IGNORED_OPTIONS:
        parser.add_argument(name, dest="ignored", action="append")
    options = parser.parse_args()
    lab = Cluster.here()
    fabric, state = _reachable(lab.fabric), read_state(lab)

    print(f'Running version:   "{VERSION}"', flush=True)
    conduct = state.conduct.get("ibdiagnet", "normal")
    if conduct == "hang":
        signal.pause()
    if conduct != "normal":
        print("-E- Fabric Discover failed" if conduct == "refuse" else "\x1b[2J\x7f?? %%")
        return 1 if conduct == "refuse" else 0

    adaptive = [s for s in fabric.switches if state.adaptive_routing and s.name not in state.adaptive_routing_off]
    blocks = [_block("NODES", ("NodeDesc", "NumPorts", "NodeType", "NodeGUID", "DeviceID"), _node_rows(fabric))]
    stages = ["Discovery"]
    if options.routing:
        stages.append("Routing")
        columns = ("NodeGUID", "e", "group_cap", "by_sl_en", "enable_by_sl_mask")
        blocks.append(_block("AR_INFO", columns, _routing_rows(fabric, adaptive, state)))
    if options.sharp:
        stages.append("SHARP")
        if "dsc" in options.sharp_opt.split(","):
            blocks.append(
                _block("SHARP_PM_COUNTERS", ("NodeGUID", "LID", "packet_sent"), _sharp_rows(lab, fabric, state))
            )
        print(f"{RULE}\nSHARP\n-I- SHARP check trees finished successfully\n")
    database = options.output_path / "ibdiagnet2.db_csv"
    try:
        options.output_path.mkdir(parents=True, exist_ok=True)
        database.write_text(
            "# Written by a stand-in for ibdiagnet. No figure here was measured.\n\n" + "\n".join(blocks)
        )
    except OSError as error:
        print(f"-E- Failed to open {database}: {error.strerror}")
        return 1

    _print_counts(fabric, state)
    if options.routing and adaptive:
        print(f"Adaptive Routing is enabled on {len(adaptive)} switches\n")
    if options.sharp:
        trees = 2 if sharp_serving(lab) else 0
        print(f"Number of LL aggregation trees: {trees}")
        print(f"Number of streaming aggregation trees: {0 if state.no_streaming else trees}\n")
    print(f"{RULE}\nSummary\n-I- {'Stage':<26}Warnings   Errors     Comment")
    for stage in stages:
        print(f"-I- {stage:<26}{0:<11}0")
    return 0


def _reachable(fabric: Fabric) -> Fabric:
    """Without the nodes that have no cable to another box, and the aggregation nodes inside those."""
    inside = {cable.lower.node: cable.upper.node for cable in fabric.cables if cable.lower.node.endswith("-an")}
    cables = [cable for cable in fabric.cables if cable.up and cable.lower.node not in inside]
    cabled = {end.node for cable in cables for end in (cable.lower, cable.upper)}
    return Fabric({name: node for name, node in fabric.nodes.items() if inside.get(name, name) in cabled}, cables)


def _aggregation_nodes(fabric: Fabric, state: State) -> list[Node]:
    return fabric.of_kind("aggregation") if state.sharp_enabled else []


def _print_counts(fabric: Fabric, state: State) -> None:
    counts = {
        "IB Switches": len(fabric.switches),
        "IB Channel Adapters": len(fabric.of_kind("hca")),
        "IB Aggregation Nodes": len(_aggregation_nodes(fabric, state)),
        "IB Routers": 0,
    }
    print(f"{RULE}\nFabric Summary\n")
    for name, count in {"Total Nodes": sum(counts.values()), **counts}.items():
        print(f"{name:<24}: {count}")
    print()


def _node_rows(fabric: Fabric) -> list[Sequence[object]]:
    return [
        (f'"{node.description}"', node.ports, 2 if node.is_switch else 1, f"0x{node.guid:016x}", node.device_id)
        for node in fabric.nodes.values()
    ]


def _routing_rows(fabric: Fabric, adaptive: list[Node], state: State) -> list[Sequence[object]]:
    mask = state.number("ar_sl_mask")
    return [
        (f"0x{switch.guid:016x}", int(switch in adaptive), 2048, int(mask != 0xFFFF), mask)
        for switch in fabric.switches
    ]


def _sharp_rows(lab: Cluster, fabric: Fabric, state: State) -> list[Sequence[object]]:
    """The stand-ins for the benchmarks keep the count."""
    counter = lab.shared / "sharp-packets"
    packets = int(counter.read_text() or 0) if counter.exists() else 0
    return [(f"0x{node.guid:016x}", node.lid, packets) for node in _aggregation_nodes(fabric, state)]


def _block(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [",".join(map(str, row)) for row in (columns, *rows)]
    return "\n".join([f"START_{name}", *lines, f"END_{name}", ""])
