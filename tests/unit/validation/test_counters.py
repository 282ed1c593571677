import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.validation.counters import (
    judge_counters,
    parse_counters,
)

DATABASE = """START_NODES
NodeGUID,packet_sent
0x9,99
END_NODES
START_SHARP_PM_COUNTERS
NodeGuid,LID,hba_received_pkts,packet_sent,retry_packet_sent
0x1,7,0x10,4,1000
0x2,8,N/A,5,0
END_SHARP_PM_COUNTERS
0x3,9,1,1,1""".splitlines()


def test_columns_are_found_by_name():
    assert parse_counters(DATABASE) == {"0x1": 20, "0x2": 5}


@given(st.lists(st.sampled_from(DATABASE) | st.text(max_size=20)))
def test_any_text_gives_counts(lines):
    assert all(count >= 0 for count in parse_counters(DATABASE[:6] + lines).values())


@pytest.mark.parametrize(
    ("after", "status"),
    [({"a": 5, "b": 9}, "ok"), ({"a": 5, "b": 5}, "fault"), ({"a": 0, "b": 5}, "unknown"), ({"c": 9}, "unknown")],
)
def test_counters_must_rise(after, status):
    assert judge_counters({"a": 5, "b": 5}, after).status == status
