import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import parse_topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.judge import judge_cabling
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Node
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import Settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.summary import hca_ports, summarise
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from benchmarks.fabrics import two_level

FABRIC = two_level(nodes=2, rails=2, spines=2, cables=1).enable_sharp().topology
TEXT = format_topology(FABRIC)
TIMED_OUT = (
    "src/query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,35 Attr 0x11:0) bad status 110; Connection timed out"
)


def parse(text):
    return parse_topology(text.split("\n"))


def wrapped(text, width):
    lines = text.expandtabs().split("\n")
    return "\n".join(line[start : start + width] for line in lines for start in range(0, len(line) or 1, width))


PASTED = {
    "as written": TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "lost tabs": TEXT.replace("\t", " "),
    "tabs deleted from ports": TEXT.replace("\t\t#", "#").replace(']\t"', ']"'),
    "indented": TEXT.replace("\n", "\n    "),
    "no blank lines": TEXT.replace("\n\n", "\n"),
    "double spaced": TEXT.replace("\n", "\n\n"),
    "prompts": f"[root@sm01 ~]# ibnetdiscover\n{TEXT}[root@sm01 ~]# ",
    "80 columns": wrapped(TEXT, 80),
    "100 columns": wrapped(TEXT, 100),
    "--full": TEXT.replace("4xNDR", "4xNDR s=1 w=2 v=4"),
    "--grouping": "Chassis 1 (guid 0x1)\n# Spine Nodes" + TEXT.replace("\n[33]", "\n[33][ext 5]"),
    "a refused vendor query": "src/query_smp.c:228; mad (DR path 0,1 Attr 0xff90:1) bad status 0xc\n" + TEXT,
}


@pytest.mark.parametrize("form", PASTED)
def test_every_form_gives_the_same_fabric(form):
    assert parse(PASTED[form]) == FABRIC


def test_a_timed_out_query_makes_it_partial():
    assert "Connection timed out" in parse(f"{TIMED_OUT}\n{TEXT}").gaps[0]


@given(st.integers(0, TEXT.rindex("[1]") + 20))
def test_a_cut_off_dump_is_never_whole(length):
    with contextlib.suppress(InputError):
        assert parse(TEXT[:length]).partial


@given(st.integers(TEXT.index("Switch") + 1, len(TEXT)))
def test_a_dump_without_its_start_is_never_whole(start):
    with contextlib.suppress(InputError):
        assert parse(TEXT[start:]).partial


@pytest.mark.parametrize(("text", "reason"), [("", "no ibnetdiscover records"), (TEXT * 2, "more than one dump")])
def test_refusals(text, reason):
    with pytest.raises(InputError, match=reason):
        parse(text)


def test_two_nodes_with_one_description_stay_two():
    assert len(parse(TEXT.replace("r01n02", "r01n01")).hcas) == 4


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), max_size=64))
def test_any_description_stays_text(description):
    fabric = two_level(nodes=1, rails=1)
    fabric.adapter(description + '" lid 9 1xSDR', "leaf01", 9)
    assert parse(format_topology(fabric.topology)) == fabric.topology


EDITS = st.lists(
    st.tuples(st.integers(0, len(TEXT)), st.integers(0, 90), st.text('0123[]"#\nSH-x ', max_size=3)), max_size=6
)


@given(EDITS)
def test_whatever_parses_has_two_ends_to_each_cable_and_can_be_judged(edits):
    text = TEXT
    for at, length, inserted in edits:
        text = text[:at] + inserted + text[at + length :]
    with contextlib.suppress(InputError):
        topology = parse(text)
        for node in topology.nodes.values():
            for port, link in node.links.items():
                assert topology.nodes[link.peer].links[link.peer_port].far_end == (node.guid, port)
        verdict = judge_cabling(lay_out(topology), Settings(), FABRIC)
        assert summarise(verdict)["partial"] or hca_ports(verdict) is not None


@pytest.mark.parametrize(
    ("description", "identity"),
    [
        ("r01n01 mlx5_0", ("r01n01", "mlx5_0")),
        ("a06-p1.example.com HCA-6", ("a06-p1.example.com", "HCA-6")),
        ("r01n01", ("r01n01", None)),
        ("MT4129 ConnectX7   Mellanox Technologies", None),
        ("localhost.localdomain HCA-1", None),
        ("{{ 7*7 }}", None),
        ('"; touch x', None),
    ],
)
def test_only_a_real_host_name_is_an_identity(description, identity):
    assert Node(1, "hca", description).identity == identity


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("MF0;leaf01:MQM9700/U1", "leaf01"),
        ("MF0;core:MCS8500/L07/U2", "core/L07/U2"),
        ("Quantum Mellanox Technologies", "0x0000000000000001"),
        ("rack 3 top", "rack 3 top"),
    ],
)
def test_switch_names(description, name):
    assert Node(1, "switch", description).name == name
