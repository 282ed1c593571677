import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.assess import assess
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.requirement import shortfalls
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.versions import read_version
from tests.unit.node.machines import Machine, gpu, nic, port, problems, server, switch

BOTH = ("sharp", "adaptive_routing")


@pytest.mark.parametrize(
    ("options", "running", "expected"),
    [
        ({}, "28.38.1900", []),
        ({}, "28.100.1", []),
        ({}, "28.38.1002", [("default", ("sharp",))]),
        ({}, "31.2010.4102", [("default", ("sharp",))]),
        ({"allow_old": "true"}, "28.38.1002", [("default", ())]),
        ({"minimum": {"connectx7": None}}, "28.30.1000", []),
        ({"minimum": {"ConnectX-7": "28.40"}}, "28.39.1002", [("declared", BOTH)]),
        ({"minimum": {"connectx7": "28.40"}}, "28.40.1000", []),
        ({"minimum": {"connectx7": "28.40"}}, "40.43.1014", [("default", ("sharp",))]),
        ({"minimum": {"connectx7": "28.44", "MT_0000000838": "28.39"}}, "28.39.1002", []),
        ({"minimum": {"MT_0000000838": "20.39"}}, "28.39.1002", [("declared", ())]),
        ({"pinned": {"MT4129": "28.41.1000"}}, "28.39.1002", [("pinned", BOTH)]),
        ({"pinned": {"connectx7": "28.41.1000"}}, "28.43.1014", [("pinned", ())]),
    ],
)
def test_which_firmware_is_too_old_and_what_it_blocks(options, running, expected):
    found = shortfalls(parse_settings(options), read_version(running), "MT_0000000838")
    assert [(short.source, short.blocks) for short in found] == expected


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("minimum: {connectx7: 28.40}", "Put it in quotes"),
        ("minimum: {connectx7: '28.4'}", "loses zeros"),
        ("minimum: {connectx8: '42.20'}", "starts with 40, as in '40.45.1020'"),
        ("minimum: {quantum2: '8.2'}", "starts with 31"),
        ("minimum: {conectx7: '28.40'}", "Did you mean connectx7"),
        ("pinned: {connectx7: '28.40'}", "needs all three numbers"),
        ("minimum: '28.40'", "mapping"),
    ],
)
def test_bad_versions_are_refused(written, message):
    with pytest.raises(InputError, match=message):
        parse_settings(yaml.safe_load(written))


@given(st.tuples(st.integers(0, 999), st.integers(0, 9999)), st.tuples(st.integers(0, 999), st.integers(0, 9999)))
def test_versions_compare_as_numbers(one, other):
    assert (read_version("28.{}.{:04}".format(*one)) < read_version("28.{}.{}".format(*other))) == (one < other)


def test_only_rails_block_a_feature(tmp_path):
    old = {"firmware": "28.36.1010"}
    rail = (nic("rail", **old), nic("vf", links={"physfn": "x"}, **old))
    machine = Machine(
        tmp_path, [port(switch(gpu(), rail)), port(nic("storage", **old)), port(nic("mute", firmware=""))]
    )
    findings = assess(machine, parse_settings({"pinned": {"connectx7": "28.36.1010"}}), machine.hardware()).findings
    found = [(finding.subject, finding.status, finding.blocks) for finding in findings]
    assert found == [("mute", "unknown", ()), ("rail", "fault", ("sharp",)), ("storage", "advice", ())]


def test_the_flash_is_read_on_request(tmp_path):
    machine = Machine(tmp_path, server(1))

    def judged(flint, flashed=True):
        machine.programs, machine.ran = {"mstflint": flint}, []
        return problems(assess(machine, parse_settings({}), machine.hardware(), flashed))

    def hang(arguments):
        raise HostError("mstflint gave no answer in 15 s.")

    assert judged(hang, flashed=False) == []
    assert judged(hang) == [("firmware.hca_pending", "advice", "mlx5_0")]
    assert len(machine.ran) == 1
    assert judged(lambda arguments: (0, "FW Version:  28.41.1000\n")) == []
    pending = judged(lambda arguments: (0, "FW Version:  28.43.1014\nFW Version(Running):  28.41.1000\n"))
    assert pending == [("firmware.hca_pending", "fault", name) for name in ("mlx5_0", "mlx5_10")]
