"""Every public name of release 0.1.0 still exists. record.py wrote them down from that release."""

import pytest

from tests.unit.compatibility.forms import RECORDS
from tests.unit.compatibility.interface import public_names

RELEASED = set((RECORDS / "interface.txt").read_text().splitlines())


@pytest.mark.slow
def test_no_public_name_has_gone():
    assert sorted(RELEASED - public_names()) == []


@pytest.mark.parametrize(
    "name",
    [
        "command railwright drift --format junit",
        "command railwright lab up --racks VALUE",
        "role acs variable acs_policy",
        "module nccl takes env_host",
        "module opensm documents routing_algorithm",
        "module node_info returns facts",
        "playbook rollback",
        "check opensm.stranger",
    ],
)
def test_the_record_has_each_kind_of_name(name):
    assert name in RELEASED
