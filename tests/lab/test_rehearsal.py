"""The real OpenSM on a simulated fabric. These need the lab's packages, but no lab."""

import itertools
import json
import random
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from benchmarks.fabrics import quantum_x800, three_level, two_level
from railwright.cli.rehearse import rehearse_survey, simulator_tools
from railwright.inspection.kinds.topology import read_topology
from railwright.rehearsal.candidate import Candidate
from railwright.rehearsal.comparison import Questions, compare
from railwright.rehearsal.confinement import confinement
from railwright.rehearsal.errors import RehearsalError
from railwright.rehearsal.routes import count_routes
from railwright.rehearsal.simulator import simulating
from railwright.rehearsal.tables import read_tables
from railwright.rehearsal.trial import run_trial
from railwright.rehearsal.twin import make_twin

pytestmark = pytest.mark.lab


def rehearse(*arguments):
    command = [sys.executable, "-m", "railwright", "rehearse", *map(str, arguments), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["facts"]


def cut_tree():
    fabric = two_level(nodes=16, rails=8, per_leaf=16, spines=4, cables=4)
    fabric.cut("leaf02", 36)
    return fabric.topology


def test_ftree_on_the_real_ndr_cluster_needs_the_derived_files(samples, tmp_path):
    (tmp_path / "opensm.conf").write_text(f"routing_engine ftree\nlog_file {tmp_path}/log\ndump_files_dir {tmp_path}\n")
    arguments = (samples / "sm/ibnetdiscover-ndr-dgx.txt", "--config", tmp_path / "opensm.conf")
    code, facts = rehearse(*arguments)
    assert (code, facts["engine"], "AB2B" in facts["reasons"][0]) == (3, "minhop", True)
    code, facts = rehearse(*arguments, "--derive-guids")
    assert (code, facts["engine"], facts["unreachable_pairs"]) == (0, "ftree", 0)
    assert [path.name for path in tmp_path.iterdir()] == ["opensm.conf"]


def test_engines_side_by_side_with_a_cut_cable(tmp_path):
    fabric = two_level(nodes=16, rails=8, per_leaf=16, spines=4, cables=4)
    (tmp_path / "fabric.txt").write_text(format_topology(fabric.topology))
    code, facts = rehearse(tmp_path / "fabric.txt", "--engine", "ftree,updn", "--fail", "leaf02:36")
    assert code == 3
    assert [(run["engine"], run["worst_load"], run["jain"]) for run in facts["runs"]] == [
        ("ftree", 112, 1.0),
        ("minhop", 224, 0.995),
        ("updn", 112, 1.0),
        ("updn", 224, 0.995),
    ]


def test_a_quantum_x800_fabric_is_rehearsed_as_it_is_cabled():
    questions = Questions(engines=["ftree", "updn"], failures=["leaf02:36"], derive_guids=True)
    planes, plain = (
        compare(simulator_tools, fabric.topology, Candidate({}), questions).facts["runs"]
        for fabric in (quantum_x800(two_level()).enable_sharp(), two_level())
    )
    assert [(run["engine"], run["unreachable_pairs"], run["mean_hops"]) for run in planes] == [
        (run["engine"], 0, run["mean_hops"]) for run in plain
    ]
    assert planes[0]["engine"] == "ftree"


def test_a_dead_leaf_cuts_its_hosts_off():
    report = compare(simulator_tools, two_level().topology, Candidate({}), Questions(failures=["leaf01"]))
    assert (report.exit_code, report.facts["unreachable_pairs"]) == (3, 32 * 31 - 28 * 27)


def test_three_levels_with_sharp_and_several_lids_a_port():
    topology = three_level(nodes=24, rails=2, per_leaf=4).enable_sharp().topology
    for keys in ({"routing_engine": "ftree"}, {"routing_engine": "updn", "lmc": "2"}):
        facts = compare(simulator_tools, topology, Candidate(keys), Questions(derive_guids=True)).facts
        assert (facts["engine"], facts["hops"]) == (keys["routing_engine"], {"1": 144, "3": 576, "5": 1536})


def test_routes_through_ports_above_127_are_counted():
    fabric = two_level(nodes=2, rails=1, per_leaf=1, spines=1, cables=1)
    fabric.named["spine01"].port_count = 145
    fabric.cut("leaf02", 33)
    fabric.join("leaf02", 33, "spine01", 144, speed="XDR")
    assert compare(simulator_tools, fabric.topology, Candidate({}), Questions()).facts["hops"] == {"3": 2}


def test_no_fallback_ends_with_no_engine():
    report = compare(simulator_tools, cut_tree(), Candidate({"routing_engine": "ftree,no_fallback"}), Questions())
    assert (report.exit_code, report.facts["engine"]) == (3, None)


@pytest.mark.parametrize(
    ("engine", "status", "blocks"),
    [("ftree", "fault", ("opensm",)), ("ar_ftree", "advice", ()), ("dfp2", "advice", ()), ("minhop", "ok", ())],
)
def test_what_a_plan_makes_of_each_engine(engine, status, blocks):
    opensm = {"reroutes": True, "candidate": {"keys": {"routing_engine": engine}}}
    hosts = {"sm01": {"facts": {"opensm": opensm, "topology": {"dump": format_topology(cut_tree())}}}}
    finding = rehearse_survey(Report(kind="drift", facts={"hosts": hosts}))[0]
    assert (finding.check, finding.status, finding.blocks, finding.host) == ("rehearsal.engine", status, blocks, "sm01")


def check_against_ibtracert(topology, adapters):
    """The loads of all the routes among some adapters, as counted and as the real ibtracert follows them."""
    twin = make_twin(topology)
    traced, hops = Counter(), Counter()
    with simulating(simulator_tools(), twin) as simulator:
        simulator.route(Candidate({"routing_engine": "ftree"}).with_derived(lay_out(topology)).render(twin))
        tables = read_tables(simulator, twin)
        for source, target in itertools.permutations(adapters, 2):
            trace = simulator.run("ibtracert", str(tables.lids[source]), str(tables.lids[target])).read_text()
            steps = re.findall(r"\[(\d+)\] -> switch port \{0x(\w+)\}", trace)
            traced.update(End(int(guid, 16), int(port)) for (_, guid), (port, _) in itertools.pairwise(steps))
            hops[len(steps)] += 1
    routes = count_routes(topology, tables, adapters)
    assert traced
    assert (+Counter(routes.loads), routes.hops) == (traced, hops)


def sample_of(topology):
    return [End(hca.guid, 1) for hca in random.Random(6).sample(topology.hcas, 8)]


def test_loads_agree_with_ibtracert_on_three_levels():
    fabric = three_level(nodes=24, rails=2, per_leaf=4)
    fabric.cut("spine05", 34)
    check_against_ibtracert(fabric.topology, sample_of(fabric.topology))


def test_loads_agree_with_ibtracert_on_the_real_ndr_cluster(samples):
    topology = read_topology(str(samples / "sm/ibnetdiscover-ndr-dgx.txt"))
    check_against_ibtracert(topology, sample_of(topology))


def test_programs_see_no_devices_at_all(tmp_path):
    way = confinement(tmp_path)
    if way[0] != "unshare":
        pytest.skip("this machine allows no namespaces")
    listing = subprocess.run([*way, "find", "/dev", "/sys/class"], capture_output=True, text=True, check=True)
    assert listing.stdout.split() == ["/dev", "/sys/class"]


def test_opensm_finds_no_port_when_the_preload_fails(tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    tools = replace(simulator_tools(), preload=tmp_path / "broken.so")
    with pytest.raises(RehearsalError, match="did not bring the simulated fabric up"):
        run_trial(tools, two_level().topology, Candidate({}), timeout=120)
