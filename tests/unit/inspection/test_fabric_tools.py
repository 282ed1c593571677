import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.inspection.fabric.database import read_database
from railwright.inspection.fabric.link_info import read_link_info
from railwright.inspection.fabric.port_list import read_port_list
from railwright.reporting import document, text
from tests.unit.inspection import pastes
from tests.unit.inspection.pastes import EXAMPLES, M_KEY, WELL, ibqueryerrors, mlxlink, perfquery

LINKS = st.lists(st.tuples(st.sampled_from([1, 2, 4]), st.sampled_from(list(pastes.SPEEDS))), min_size=3, max_size=8)


def faults(report):
    return [each for each in report.findings if each.status == "fault"]


def exit_code(pasted, lines, kind):
    try:
        return pasted(lines, kind).exit_code
    except InputError:
        return 2


@pytest.mark.parametrize("kind", EXAMPLES)
def test_each_kind_is_recognised_and_tells_well_from_faulty(pasted, kind):
    assert [(report.kind, report.exit_code) for report in map(pasted, EXAMPLES[kind])] == [(kind, 0), (kind, 3)]


@pytest.mark.parametrize("kind", EXAMPLES)
@given(data=st.data())
def test_no_start_of_a_faulty_output_passes(pasted, kind, data):
    whole = "\n".join(EXAMPLES[kind][1])
    start = whole[: data.draw(st.integers(1, len(whole)))]
    # A list of ports has no end mark, so the start of one can be a smaller fabric, whole.
    if kind != "ibnetdiscover-ports" or "EDR" in start:
        assert exit_code(pasted, [start], kind) != 0


@pytest.mark.parametrize("kind", EXAMPLES)
@given(data=st.data())
def test_any_jumble_is_judged_or_refused_and_shows_no_key(pasted, kind, data):
    lines = list(EXAMPLES[kind][1])
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(lines) - 1))
        source, cut = data.draw(st.sampled_from(lines)), data.draw(st.integers(0, 90))
        lines[at] = (
            source[:cut] + data.draw(st.text('0,"[] x', max_size=3)) + source[cut + data.draw(st.integers(0, 9)) :]
        )
    try:
        report = pasted(lines, kind)
    except InputError:
        return
    assert report.findings
    shown = document.render(report) + text.render(report)
    assert M_KEY[4:12] not in shown
    assert str(int(M_KEY, 16)) not in shown


@given(LINKS)
def test_every_list_of_links_gives_the_cables_that_were_written(links):
    topologies = [
        read_link_info(pastes.iblinkinfo(links)).topology,
        read_link_info(pastes.iblinkinfo(links, line_mode=True)).topology,
        read_port_list(pastes.port_list(links)),
        read_database(pastes.database(links)).topology,
    ]
    for topology in topologies:
        cables = [(end.port, topology.nodes[link.peer].name, link.width, link.speed) for end, link in topology.cables()]
        assert (sorted(cables), topology.gaps) == (pastes.hosts(links), [])


def test_one_row_of_iblinkinfo_can_show_a_fault_but_not_a_pass(pasted):
    [fault] = faults(pasted(pastes.iblinkinfo([*WELL, (2, "NDR")])[-1:]))
    assert (fault.subject, fault.actual) == ("LID 1 port 4 to n4 mlx5_0", "2xNDR")
    assert pasted(pastes.iblinkinfo()[-4:]).exit_code == 4


@pytest.mark.parametrize("lines", [pastes.port_list(), pastes.iblinkinfo(line_mode=True)])
def test_a_grep_for_one_host_is_not_the_whole_fabric(pasted, lines):
    assert pasted(line for line in lines if "n2 " in line).exit_code == 4


def test_a_slower_adapter_that_can_do_no_more_is_advice_but_one_lane_never_is(pasted):
    assert pasted(pastes.iblinkinfo([*WELL, (4, "EDR")])).exit_code == 0
    assert pasted(pastes.iblinkinfo([*WELL, (1, "NDR")], hint=False)).exit_code == 3


def test_links_that_no_manager_has_set_up_are_faults(pasted):
    assert {each.check for each in faults(pasted(pastes.iblinkinfo(state="Initialize")))} == {"topology.link_state"}


@pytest.mark.parametrize("tool", [ibqueryerrors, perfquery])
@pytest.mark.parametrize(("counts", "code"), [([3], 0), ([900], 4), ([900, 900], 0), ([900, 901], 3), ([0, 2], 3)])
def test_many_errors_need_a_second_reading(pasted, tool, counts, code):
    lines = [line for count in counts for line in (tool(PortRcvErrors=count) if count else tool())]
    assert pasted(lines).exit_code == code


@pytest.mark.parametrize("note", ["## Suppressed: SymbolErrorCounter", "##          2 PMA query failures"])
def test_counters_that_were_not_read_are_no_pass(pasted, note):
    assert pasted([*ibqueryerrors(), note]).exit_code == 4


def test_counters_are_never_an_opensm_conf(pasted):
    with pytest.raises(InputError, match="none of OpenSM's keys"):
        pasted(ibqueryerrors(SymbolErrorCounter=5), "opensm-conf")


@pytest.mark.parametrize(
    ("changed", "check"),
    [
        ({"state": "Polling", "status_opcode": "1024", "recommendation": "Cable is unplugged"}, "link_state"),
        ({"status_opcode": "15", "recommendation": "Bad signal integrity"}, "link_state"),
        ({"width": "1x"}, "link_rate"),
        ({"speed": "IB-EDR"}, "link_rate"),
        ({"symbol_ber": "N/A", "effective_physical_ber": "4E-10"}, "port_errors"),
        ({"rx_power_current": "1.2,-40,1.1,1.4 [-8.4..6.5]"}, "module"),
    ],
)
def test_mlxlink_shows_each_kind_of_fault(pasted, changed, check):
    [fault] = faults(pasted(mlxlink(**changed)))
    assert fault.check == f"topology.{check}"
    assert changed.get("recommendation", "") in fault.message


@pytest.mark.parametrize(
    "changed",
    [
        {"speed": "IB-HDR"},
        {"width": "2x", "rx_power_current": "1,1,-40,-40 [-8..6]"},
        {"rx_power_current": "0,0 [0..0]"},
    ],
)
def test_an_older_peer_a_split_port_and_copper_are_no_faults(pasted, changed):
    assert pasted(mlxlink(**changed)).exit_code == 0


def test_the_database_gives_rising_errors_and_its_own_complaints_without_their_rows(pasted):
    report = pasted(pastes.database(rise=7, more={"WARNINGS_FW_CHECK": ["Summary", M_KEY]}))
    assert [(each.subject, each.actual) for each in faults(report)] == [("leaf7 port 1", "PortRcvErrors +7")]
    shown = document.render(report)
    assert ("WARNINGS_FW_CHECK" in shown, "whole real file" in shown, M_KEY in shown) == (True, True, False)


@pytest.mark.parametrize(("changed", "check"), [({"nics": [0]}, "affinity"), ({"width": 8}, "pcie_link")])
def test_nccls_topology_shows_a_far_or_narrow_nic(pasted, changed, check):
    assert [each.check for each in faults(pasted(pastes.nccl_topology(**changed)))] == [f"gpudirect.{check}"]


def test_an_entity_in_nccls_topology_is_not_expanded(pasted):
    with pytest.raises(InputError, match="undefined entity"):
        pasted(['<!DOCTYPE s [<!ENTITY a "b">]>', '<system version="1">&a;</system>'])


@pytest.mark.parametrize(("shape", "code"), [((0.2,), 4), ((7,), 0), ((1.6, 2), 3)])
def test_latency_within_a_node_a_little_high_and_with_slow_large_messages(pasted, shape, code):
    assert pasted(pastes.osu_latency(*shape)).exit_code == code
