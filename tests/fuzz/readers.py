"""The parsers that `railwright inspect` does not reach, each with an input that it takes.

A reader returns what it read, or raises InputError. Anything else is a bug.
"""

import contextlib
import json
from datetime import UTC, date, datetime

from ansible_collections.railwright.fabric.plugins.module_utils.acs import settings as acs
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import Options
from ansible_collections.railwright.fabric.plugins.module_utils.firmware import settings as firmware
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect import settings as gpudirect
from ansible_collections.railwright.fabric.plugins.module_utils.nccl import settings as nccl
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import managers
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import settings as opensm
from ansible_collections.railwright.fabric.plugins.module_utils.rollout.schedulers import parse_slurm_nodes
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import settings as sharp
from ansible_collections.railwright.fabric.plugins.module_utils.topology import baseline, counters
from ansible_collections.railwright.fabric.plugins.module_utils.topology import settings as topology
from ansible_collections.railwright.fabric.plugins.module_utils.validation import counters as sharp_counters
from ansible_collections.railwright.fabric.plugins.module_utils.validation import settings as validate
from ansible_collections.railwright.fabric.plugins.plugin_utils import records
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import role_variables
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout import settings as rollout
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.progress import Progress
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.folder import Store
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.journal import Journal, JournalEntry
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.store.plan import Plan, Stage, read_plan
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows.schedule import Schedule, upcoming
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.windows.syntax import parse_windows
from benchmarks.fabrics import two_level
from railwright.cli.output import Format, render
from railwright.inspection.yaml_input import parse_yaml
from railwright.rehearsal.candidate import ignored_lines, parse_candidate
from railwright.rehearsal.tables import parse_tables
from railwright.reporting import document
from railwright.reporting.merging import merge_files
from railwright.reporting.waivers import read_waivers, waive
from tests.unit.reporting.reports import hostile

NOW = datetime(2027, 1, 1, tzinfo=UTC)
FABRIC = two_level(nodes=1, rails=1)
LEAF = FABRIC.named["leaf01"].guid
REPORT = hostile("r01n01")
JOURNAL = Journal(
    id="1", entries=[JournalEntry(time="2027-01-01", who="root", event="draining", plan="p", hosts=["a"])]
)
PLAN = Plan(created="2027-01-01T00:00:00Z", hosts={}, stages=[Stage("rack r1", "racks", ["a"])]).seal()
SETTINGS = [
    ("acs", acs.parse_settings),
    ("firmware", firmware.parse_settings),
    ("firmware", firmware.parse_switch_settings),
    ("gpudirect", gpudirect.parse_settings),
    ("nccl", nccl.parse_settings),
    ("opensm", opensm.parse_settings),
    ("rollout", rollout.parse_settings),
    ("sharp", sharp.parse_settings),
    ("topology", topology.parse_settings),
    ("validate", validate.parse_settings),
]
OPTIONS = {role: [name.removeprefix(f"{role}_") for name in role_variables(role)] for role, _ in SETTINGS}
READERS = {}


def reader(example):
    def register(read):
        READERS[read.__name__] = read, example.encode()
        return read

    return register


def text_of(path):
    return path.read_bytes().decode(errors="replace")


def lines_of(path):
    return text_of(path).split("\n")


@reader("[true, 8, 1.5, 90m, '0x0002c90300000101', 28.39.1002, [mlx5_0], {a: b, 1: [2]}, [{name: a, pkey: 0x8001}]]")
def variables(path):
    """Give each value of a list to every variable, alone."""
    values = parse_yaml(text_of(path))
    taken = []
    for value in values[:10] if isinstance(values, list) else [values]:
        for role, parse in SETTINGS:
            for name in OPTIONS[role]:
                with contextlib.suppress(InputError):
                    taken.append(parse({name: value}))
    return taken


@reader("""
- {cron: "0 2 * * SAT", duration: 4h, timezone: Europe/Berlin}
- {start: "2027-03-01T22:00:00Z", end: "2027-03-02 04:00", timezone: UTC}
""")
def windows(path):
    options = Options("rollout", {"windows": parse_yaml(text_of(path))})
    found = options.read("windows", parse_windows, ())
    options.finish()
    return upcoming(Schedule(found, ()), NOW, 2)


@reader("- check: acs.*\n  hosts: r01n[01-04],r02*\n  reason: Known\n  expires: 2027-03-31\n  subject: r*\n")
def waivers(path):
    read_waivers.cache_clear()
    return waive(REPORT, read_waivers(path), date(2027, 1, 1)).facts["waived"]


@reader(document.render(REPORT))
def result(path):
    report = merge_files([str(path)])
    return [render(report, format) for format in Format]


@reader(json.dumps(records.dump(PLAN)))
def plan(path):
    return read_plan(path)


@reader(json.dumps(records.dump(JOURNAL)))
def journal(path):
    folder = path.parent / "rollouts" / JOURNAL.id
    folder.mkdir(parents=True, exist_ok=True)
    path.replace(folder / "journal.json")
    return Progress(Store(path.parent).current()).drained


@reader(baseline.format_baseline(baseline.Baseline(FABRIC.topology, counters.Counters({}, 1))))
def accepted_cabling(path):
    accepted = baseline.parse_baseline(lines_of(path))
    return accepted, list(baseline.judge_changes(accepted.topology, FABRIC.topology))


@reader("routing_engine ftree\nroot_guid_file roots.txt\nrouting_algorithm 6\n")
def candidate(path):
    return list(ignored_lines(parse_candidate(text_of(path), path.parent)))


@reader("sminfo: sm lid 1 sm guid 0x2c90300000101, activity count 5 priority 15 state 3 SMINFO_MASTER\n")
def sminfo(path):
    return managers.parse_sminfo(text_of(path))


@reader("IsSM ports\nPortInfoRecord dump:\n\t\tEndPortLid..............1\nIsSMdisabled ports\n")
def saquery(path):
    return managers.parse_manager_lids(text_of(path))


@reader("NodeName=a CPUTot=1 State=IDLE+DRAIN Reason=disk [root@2027-01-01T00:00:00]\nNodeName=b State=DOWN*\n")
def scontrol(path):
    return parse_slurm_nodes(text_of(path))


@reader(f"   GUID {LEAF:#x} port 33: [PortRcvErrors == 4] [LinkDownedCounter == 1]\n")
def ibqueryerrors(path):
    return counters.parse_counters(lines_of(path), FABRIC.topology)


@reader("START_SHARP_PM_COUNTERS\nGUID,packet_sent\n0x01,0x10\nEND_SHARP_PM_COUNTERS\n")
def aggregation_counters(path):
    return sharp_counters.parse_counters(lines_of(path))


@reader(f"Unicast lids [0x0-0x5] of switch DR path slid 0; dlid 0; 0,1 guid {LEAF:#018x} (leaf01):\n0x0001 033 \n")
def dump_fts(path):
    return parse_tables(path.read_bytes().splitlines(), 5)
