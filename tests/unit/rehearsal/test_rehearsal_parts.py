import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.opensm import conf
from ansible_collections.railwright.fabric.plugins.module_utils.opensm.log import Run
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import Layout
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.report import Report
from benchmarks.fabrics import two_level
from railwright.cli import rehearse
from railwright.rehearsal import comparison, confinement
from railwright.rehearsal.candidate import INPUT_FILES, ROUTING_KEYS, Candidate, ignored_lines, parse_candidate
from railwright.rehearsal.comparison import Questions, compare
from railwright.rehearsal.errors import RehearsalError
from railwright.rehearsal.failures import without
from railwright.rehearsal.planned import rehearse_pending
from railwright.rehearsal.routes import count_routes
from railwright.rehearsal.tables import NO_ROUTE, Tables, parse_tables
from railwright.rehearsal.trial import Trial
from railwright.rehearsal.twin import make_twin

TWIN = make_twin(two_level().topology)
PRODUCTION = """
guid 0x0002c90300000011
m_key 0x1122334455667788
sm_key 0x1122334455667788
event_plugin_name /opt/ufm/plugin
console socket
daemon TRUE
log_file /var/log/opensm.log
dump_files_dir /var/log
sa_db_file /var/lib/opensm/sa
routing_engine ar_ftree,ar_updn,dfp2,no_fallback
scatter_ports 8
"""


def no_tools():
    raise RehearsalError("ibsim is not here.")


def test_only_routing_reaches_the_twins_opensm(tmp_path):
    text = parse_candidate(PRODUCTION, tmp_path).render(TWIN)["opensm.conf"]
    keys = conf.parse(text)
    assert (keys["routing_engine"], keys["scatter_ports"]) == ("ftree,updn,no_fallback", "8")
    assert not keys.keys() & {"guid", "m_key", "sm_key", "event_plugin_name", "console", "daemon", "sa_db_file"}
    assert "/" not in text


@given(st.dictionaries(st.sampled_from(["routing_engine", *ROUTING_KEYS, *INPUT_FILES, "guid"]), st.text()))
def test_no_value_adds_a_line_to_the_twins_configuration(keys):
    text = Candidate({key: value * 300 + "\nguid 1" for key, value in keys.items()}).render(TWIN)["opensm.conf"]
    assert all(len(line) < 300 and line.count(" ") == 1 and not line.startswith("guid ") for line in text.splitlines())


def test_a_named_file_is_found_beside_the_candidate_and_its_port_guids_are_remapped(tmp_path):
    real = two_level().named["r01n01 mlx5_0"].guid
    (tmp_path / "nodes.txt").write_text(f"{real:#018x} # first\n")
    text = "routing_engine ftree\ncn_guid_file /nowhere/nodes.txt\nroot_guid_file /nowhere/roots.txt\n"
    candidate = parse_candidate(text, tmp_path)
    assert candidate.render(TWIN)["cn_guid_file"] == f"{real + 1:#018x} # first\n"
    assert candidate.missing_files() == ["root_guid_file"]
    assert candidate.with_engine("minhop").missing_files() == []


@pytest.mark.parametrize(
    "line", ["routing_algorithm 6", "routing_engine=ftree", "ROUTING_ENGINE x", "\ufeffrouting_engine x"]
)
def test_lines_that_opensm_would_pass_over(tmp_path, line):
    assert [finding.status for finding in ignored_lines(parse_candidate(line, tmp_path))] == ["fault"]


def test_a_topology_is_no_candidate(tmp_path):
    with pytest.raises(InputError, match=r"not an opensm\.conf"):
        parse_candidate(format_topology(TWIN.topology), tmp_path)


def test_ports_of_the_twin_never_share_a_guid():
    fabric = two_level()
    fabric.named["r01n01 mlx5_0"].port_count = 20
    fabric.join("r01n01 mlx5_0", 17, "leaf01", 20)
    nodes = make_twin(fabric.topology).topology.nodes.values()
    guids = [guid for node in nodes for guid in node.port_guids.values()]
    assert len(guids) == len(set(guids)) == 10 + 33


def test_a_slow_link_stays_slower_on_the_twin():
    fabric = two_level()
    fabric.join("leaf01", 33, "spine01", 1, 4, "HDR")
    links = make_twin(fabric.topology).topology.nodes[fabric.named["leaf01"].guid].links
    assert (links[33].rate, links[34].rate) == ("4xEDR", "4xHDR")


def test_failures_by_name_port_and_guid():
    fabric = two_level()
    left = without(fabric.topology, ["SPINE01", "leaf01:35", f"{fabric.named['leaf01'].guid:#x}:1"])
    assert sorted(left.nodes[fabric.named["leaf01"].guid].links) == [2, 3, 4, 36]
    assert len(fabric.named["leaf01"].links) == 8
    for failure, reason in (("spin01", "Did you mean spine01"), ("leaf01:9", "port 9 has no cable")):
        with pytest.raises(InputError, match=reason):
            without(fabric.topology, [failure])


@given(st.lists(st.binary(min_size=6, max_size=6), min_size=1, max_size=3), st.binary())
def test_tables_are_read_back(tables, noise):
    lines = [noise]
    for guid, table in enumerate(tables):
        lines.append(b"Unicast lids [0x0-0x5] of switch DR path slid 0; dlid 0; 0,1 guid 0x%016x (switch):\n" % guid)
        lines += [b"0x%04x %03d \n" % entry for entry in enumerate(table) if entry[1] != NO_ROUTE]
    assert parse_tables(lines, 5) == dict(enumerate(tables))


@pytest.mark.parametrize(("port", "unreachable"), [(2, 0), (NO_ROUTE, 1), (1, 1)], ids=["right", "hole", "loop"])
def test_a_route_that_ends_or_loops_is_unreachable(port, unreachable):
    fabric = two_level(nodes=2, rails=1, per_leaf=1, spines=1, cables=1)
    guid = {name: node.guid for name, node in fabric.named.items()}
    ends = [End(guid["r01n01 mlx5_0"], 1), End(guid["r02n01 mlx5_0"], 1)]
    ports = {guid["leaf01"]: bytes([1, 33]), guid["leaf02"]: bytes([33, 1]), guid["spine01"]: bytes([1, port])}
    routes = count_routes(fabric.topology, Tables(ports, {ends[0]: 0, ends[1]: 1}), ends)
    assert (routes.unreachable, routes.hops) == (unreachable, {3: 2 - unreachable})


def test_an_engine_with_no_base_and_a_partial_fabric_are_not_rehearsed():
    topology = two_level().topology
    report = compare(no_tools, topology, Candidate({"routing_engine": "dfp2"}), Questions())
    assert (report.exit_code, report.facts["engine"], report.facts["rehearsed_as"]) == (4, None, "not rehearsed")
    topology.gaps.append("cut off")
    assert compare(no_tools, topology, Candidate({}), Questions()).exit_code == 4


@pytest.mark.parametrize(("engine", "derive_guids"), [("ftree", False), ("ftree", True), ("updn", True)])
def test_a_fallback_does_not_advise_what_was_just_tried(monkeypatch, engine, derive_guids):
    def falls_back(tools, topology, candidate, failures, timeout):
        return Trial(topology, candidate, failures, Run(engine="minhop"))

    monkeypatch.setattr(comparison, "run_trial", falls_back)
    questions = Questions([engine], derive_guids=derive_guids)
    (finding,) = compare(lambda: None, two_level().topology, Candidate({}), questions).findings
    assert ("--derive-guids" in finding.fix, "updn" in finding.fix) == (not derive_guids, engine != "updn")


def test_derive_guids_is_not_advised_where_it_gives_no_file():
    topology = two_level(nodes=1, rails=1).topology
    candidate = Candidate({"routing_engine": "updn", "root_guid_file": "/roots"})
    (finding,) = comparison._missing_files(candidate, Layout(topology, {}))
    assert "--derive-guids" not in finding.fix


def test_rehearse_does_not_advise_itself_when_the_tools_are_missing(monkeypatch):
    monkeypatch.setattr(rehearse, "find_tools", lambda *_: None)
    monkeypatch.setattr(rehearse, "package_root", lambda *_: None)
    with pytest.raises(RehearsalError, match="Install these packages: ibsim-utils"):
        rehearse.simulator_tools.__wrapped__()


@pytest.mark.parametrize(("reroutes", "statuses"), [(True, ["advice"]), (False, [])])
def test_a_plan_says_when_it_could_not_rehearse(reroutes, statuses):
    opensm = {"reroutes": reroutes, "candidate": {"keys": {"routing_engine": "ftree"}}}
    facts = {"opensm": opensm, "topology": {"dump": format_topology(TWIN.topology)}}
    findings = rehearse_pending(Report(kind="drift", facts={"hosts": {"sm01": {"facts": facts}}}), no_tools)
    assert [finding.status for finding in findings] == statuses
    assert all("ibsim is not here" in finding.message for finding in findings)
    assert facts["topology"] == {}


def test_a_device_that_cannot_be_hidden_is_a_refusal_at_every_start(tmp_path, monkeypatch):
    devices = tmp_path / "infiniband"
    devices.mkdir()
    bare = [word.replace("/dev/infiniband", str(devices)) for word in confinement._WAYS[-1]]
    monkeypatch.setattr(confinement, "_WAYS", [("false",), bare])
    if subprocess.run([*bare, "true"]).returncode:
        pytest.skip("this machine has InfiniBand devices of its own")
    way = confinement.confinement(tmp_path)
    (devices / "umad0").touch()
    assert subprocess.run([*way, "touch", "ran"], cwd=tmp_path, capture_output=True).returncode == 125
    assert not (tmp_path / "ran").exists()
    with pytest.raises(RehearsalError, match=r"Refusing to start OpenSM: .*umad0 is within reach"):
        confinement.confinement(tmp_path)
