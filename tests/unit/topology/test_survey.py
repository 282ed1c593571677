import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed, Host
from ansible_collections.railwright.fabric.plugins.module_utils.topology import counters, survey
from ansible_collections.railwright.fabric.plugins.module_utils.topology.balance import jain_index
from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import (
    Baseline,
    format_baseline,
    parse_baseline,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from benchmarks.fabrics import PLANES, quantum_x800, two_level

WORDS_A_SECOND = 400e9 / 32


class Manager(Host):
    """A host whose counters are functions of a clock that only sleeping moves."""

    def __init__(self):
        super().__init__()
        self.fabric = two_level()
        self.now = 1_000_000.0
        self.errors = {}
        self.sent = lambda leaf, port, seconds: 0
        self.stderr = {}
        self.commands = []
        self.leaves = [f"leaf0{leaf}" for leaf in range(1, 9)]

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def run(self, argv, timeout=30, env=None, check=False):
        self.commands.append(argv)
        stderr = self.stderr.get(argv[0], "")
        if isinstance(stderr, HostError):
            raise stderr
        if argv[0] == "ibnetdiscover":
            return Completed(0, format_topology(self.fabric.topology), stderr)
        seconds = self.now - 1_000_000
        rows = [(*key, count(seconds)) for key, count in self.errors.items()]
        if "--counters" in argv:
            ports = [(leaf, port) for leaf in self.leaves for port in range(33, 37)]
            rows = [(*each, "PortXmitData", self.sent(*each, seconds)) for each in ports]
        lines = [
            f"   GUID {self.fabric.named[node].guid:#x} port {port}: [{name} == {value:.0f} (1.0K)]\n"
            for node, port, name, value in rows
        ]
        return Completed(1, "".join(lines) + "## Summary: 42 nodes checked\n", stderr)

    def survey(self, check, request=None, **settings):
        self.result = survey.assess(self, parse_settings(settings), survey.Request(**request or {}))
        return [finding for finding in self.result.findings if finding.check == f"topology.{check}"]

    def statuses(self, check, request=None, **settings):
        return [finding.status for finding in self.survey(check, request, **settings)]

    def accept(self):
        self.survey("discovery", {"dump": True})
        return {"baseline_text": self.result.facts["topology"]["dump"]}


@pytest.fixture
def manager(monkeypatch):
    host = Manager()
    monkeypatch.setattr(counters, "time", host)
    monkeypatch.setattr(survey, "time", host)
    return host


def test_a_quiet_fabric_costs_two_sweeps_through_the_declared_port(manager):
    assert manager.statuses("port_errors", port="mlx5_2") == ["ok"]
    assert manager.commands == [
        ["ibnetdiscover", "-C", "mlx5_2", "-P", "1"],
        ["ibqueryerrors", "--skip-sl", "--threshold-file", "/dev/null", "-C", "mlx5_2", "-P", "1"],
    ]


@pytest.mark.parametrize("trouble", [HostError("gave no answer"), "umad (DR path 0,1 Attr 0x11:0) bad status 110"])
def test_a_failed_or_partial_discovery_is_unknown_and_gives_no_baseline(manager, trouble):
    manager.stderr["ibnetdiscover"] = trouble
    assert manager.statuses("discovery", {"dump": True}) == ["unknown"]
    assert "ok" not in {finding.status for finding in manager.result.findings}
    assert "dump" not in manager.result.facts.get("topology", {})


@pytest.mark.parametrize("trouble", [HostError("not installed"), "ibwarn: classportinfo query failed on leaf01"])
def test_counters_that_cannot_be_read_are_unknown(manager, trouble):
    manager.stderr["ibqueryerrors"] = trouble
    assert manager.statuses("port_errors") == ["unknown"]
    assert manager.statuses("port_errors", counters=False) == []


@pytest.mark.parametrize(
    ("name", "count", "check", "statuses"),
    [
        ("SymbolErrorCounter", lambda seconds: 1 + seconds, "port_errors", ["fault"]),
        ("SymbolErrorCounter", lambda seconds: 3, "port_errors", ["ok"]),
        ("SymbolErrorCounter", lambda seconds: 500, "port_errors", ["advice", "ok"]),
        ("SymbolErrorCounter", lambda seconds: 65535, "port_errors", ["unknown"]),
        ("PortXmitDiscards", lambda seconds: 1 + seconds, "congestion", ["fault"]),
        ("PortXmitDiscards", lambda seconds: 65535, "congestion", ["unknown"]),
        ("PortXmitWait", lambda seconds: 1 + 1000 * seconds, "congestion", ["ok"]),
        ("PortXmitWait", lambda seconds: 1 + 1e8 * seconds, "congestion", ["advice", "ok"]),
    ],
)
def test_counters_are_judged_by_their_rise(manager, name, count, check, statuses):
    manager.errors["leaf01", 33, name] = count
    assert manager.statuses(check) == statuses


def test_errors_since_the_baseline_are_allowed_for_by_the_day(manager):
    key = ("r01n02 mlx5_1", 1, "PortRcvErrors")
    manager.errors[key] = lambda seconds: 500
    request = {**manager.accept(), "hosts": ["R01N02.example.com"]}
    assert manager.statuses("port_errors", request) == ["ok"]
    manager.errors[key] = lambda seconds: 600
    (finding,) = manager.survey("port_errors", request)
    assert (finding.status, finding.host) == ("fault", "R01N02.example.com")
    assert finding.subject == "leaf02 port 2 to r01n02 mlx5_1"
    manager.sleep(30 * 86400)
    assert manager.statuses("port_errors", request) == ["ok"]


def test_the_command_that_clears_a_stopped_counter_names_its_port(manager):
    manager.fabric.named["leaf01"].lids[0] = 7
    manager.errors["leaf01", 33, "SymbolErrorCounter"] = lambda seconds: 65535
    (finding,) = manager.survey("port_errors", port="mlx5_2")
    assert finding.fix.endswith(": perfquery -C mlx5_2 -P 1 -R 7 33")


def test_a_fabric_with_single_uplinks_is_not_told_to_sample_again(manager):
    manager.fabric = two_level(spines=1, cables=1)
    (finding,) = manager.survey("balance", balance=True)
    assert finding.fix == "Set topology_balance to false."
    assert manager.survey("balance", {"deep": True}) == []


def test_only_a_baseline_that_is_declared_or_damaged_is_unknown(manager):
    assert manager.statuses("baseline") == ["advice"]
    assert manager.statuses("baseline", baseline="plan.txt") == ["unknown"]
    whole = manager.accept()["baseline_text"]
    assert manager.statuses("baseline", {"baseline_text": whole}) == ["ok"]
    for damaged in (whole[:3000], "", whole.replace("baseline 1", "baseline 2")):
        assert manager.statuses("baseline", {"baseline_text": damaged}) == ["unknown"]


def traffic(*loads):
    return lambda leaf, port, seconds: 10**13 + (leaf == "leaf02") * loads[port - 33] * WORDS_A_SECOND * seconds


def test_skewed_traffic_names_the_hottest_link(manager):
    manager.sent = traffic(0.1, 0.1, 0.9, 0.1)
    (finding,) = manager.survey("balance", {"deep": True})
    assert (finding.status, finding.host, finding.actual) == ("fault", "leaf02", "0.43")
    assert "Busiest: port 35 to spine02 at 90%" in finding.message
    assert manager.statuses("balance", balance=True, balance_minimum=0.4) == ["ok"]
    assert manager.result.facts["topology"]["balance"][0]["jain"] == 0.429


@pytest.mark.parametrize(
    "sent",
    [
        traffic(0.01, 0, 0, 0),
        traffic(0.5, 0.5, 0.5, -0.5),
        traffic(0.5, 0.5, 0.5, 9),
        lambda leaf, port, seconds: 2**32 - 1,
    ],
    ids=["idle", "reset", "impossible", "stopped"],
)
def test_a_sample_that_shows_nothing_is_unknown_only_when_asked_for(manager, sent, request):
    manager.sent = sent
    assert set(manager.statuses("balance", balance=True)) == {"unknown"}
    is_idle = request.node.callspec.id == "idle"
    assert set(manager.statuses("balance", {"deep": True})) == (set() if is_idle else {"advice"})


def test_traffic_is_not_sampled_unasked(manager):
    assert manager.statuses("balance") == []
    assert manager.statuses("balance", {"deep": True}, balance=False) == []
    assert not any("--counters" in command for command in manager.commands)


@given(st.lists(st.integers(0, 10**6), min_size=1))
def test_jains_index_is_between_one_in_n_and_one(loads):
    assert 1 / len(loads) - 1e-9 <= jain_index(loads) <= 1 + 1e-9


@given(st.dictionaries(st.integers(33, 36), st.integers(0, 2**64 - 1)), st.text())
def test_counters_survive_noise_and_a_baseline(values, noise):
    fabric = two_level(nodes=1, rails=1)
    guid = fabric.named["leaf01"].guid
    lines = [f"   GUID {guid:#x} port {port}: [PortRcvErrors == {value}]" for port, value in values.items()]
    ports = counters.parse_counters(
        [f"Errors for {noise}", f"   GUID {guid:#x} port ALL: [PortRcvErrors == 1]", *lines], fabric.topology
    )
    assert ports == {End(guid, port): {"PortRcvErrors": value} for port, value in values.items()}
    baseline = Baseline(fabric.topology, counters.Counters(ports, 5))
    assert parse_baseline(format_baseline(baseline).split("\n")) == baseline


def test_errors_on_the_planes_of_a_cable_are_one_fault(manager):
    manager.fabric = quantum_x800(two_level())
    manager.errors = {(f"leaf02/U{plane}", 33, "SymbolErrorCounter"): lambda seconds: 1 + seconds for plane in (2, 3)}
    manager.errors["leaf02/U1", 33, "SymbolErrorCounter"] = lambda seconds: 50
    manager.errors["leaf03/U2", 146, "SymbolErrorCounter"] = lambda seconds: 1 + seconds
    cable, inside = manager.survey("port_errors")
    assert (cable.status, cable.host, cable.subject) == ("fault", "leaf02", "leaf02 port 33 to spine01 port 3")
    assert cable.actual.endswith("at leaf02/U2 port 33")
    assert inside.subject == "leaf03/U2 port 146 to leaf03/U3 port 147"
    assert [link for link in manager.result.facts["topology"]["picture"]["links"] if link[3]] == [[1, 8, 2, 1]]


def test_the_load_of_a_cable_is_that_of_all_its_planes(manager):
    manager.fabric = quantum_x800(two_level())
    manager.leaves = [f"{leaf}/U{plane}" for leaf in manager.leaves for plane in PLANES]
    busy = {("leaf01/U3", 33), ("leaf01/U4", 33)}
    manager.sent = lambda chip, port, seconds: seconds * WORDS_A_SECOND / 2 * ((chip, port) in busy)
    (finding,) = manager.survey("balance", balance=True)
    assert (finding.host, "port 33 to spine01 at 50%" in finding.message) == ("leaf01", True)
