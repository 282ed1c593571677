"""A direct request has the options that the survey's task gives its module."""

import json

import pytest

from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import named_options
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import opensm, topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.declared import own_part
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.table import FABRIC, read_by
from tests.simulator import interpreter


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize(
    ("role", "file", "request_for"),
    [
        ("opensm", "survey", opensm.manager_request),
        ("opensm", "survey_fabric", opensm.fabric_request),
        ("topology", "survey_fabric", topology.fabric_request),
    ],
)
def test_both_roads_ask_the_same(tmp_path, role, file, request_for, deep):
    variables = {
        "inventory_hostname": "sm1",
        "inventory_dir": str(tmp_path),
        "groups": {"subnet_managers": ["sm1"]},
        "drift_deep": deep,
        "opensm_options": {"sm_key": 7, "sweep_interval": 5},
        "sharp_state": "enabled",
        "topology_uplinks": 4,
    }
    site = Site(variables, inventory={"sm1": variables})
    lookup = {"lookup": lambda _, name: named_options(name, site)}
    scope = interpreter.Variables(
        lookup, interpreter.Templates(interpreter.load(f"roles/{role}/vars/main.yml")), variables
    )
    (task,) = interpreter.load(f"roles/{role}/tasks/{file}.yml")
    given = scope.render(next(value for key, value in task.items() if key.startswith("railwright.")))
    given = {**given.pop("settings", {}), **given}
    assert json.loads(json.dumps({"dump": False, **request_for(site, deep).options})) == {"dump": False, **given}


def test_each_subject_of_the_fabric_has_a_request():
    assert all(callable(own_part(subject.name, "fabric_request")) for subject in read_by(FABRIC))
