"""--limit, --rack and the inventory's groups and files, through the real command. `windows` contacts no host."""

import json
from types import SimpleNamespace

import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.inventory import Inventory
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.groups import judge_groups
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import expand
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.limits import select
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from tests.lab.harness import run

NODES = {f"r0{rack}n0{node}": {"rack": f"r0{rack}"} for rack in (1, 2, 3) for node in (1, 2)}
NODES |= {"gpu1": {"rack": 7}, "gpu2": {"rack": 7}, "x1.example.com": {"rack": 7, "rollout_scheduler_name": "cn01"}}
NODES |= {f"y{number}.net": {"rack": 8} for number in range(1, 11)}
GROUPS = {"gpu_nodes": list(NODES), "subnet_managers": ["sm01"], "gpu": ["gpu1", "gpu2"], "ib_switches": []}


def chosen(limit, racks=()):
    manager = InventoryManager(DataLoader(), parse=False)
    for group, hosts in GROUPS.items():
        manager.add_group(group)
        for host in hosts:
            manager.add_host(host, group)
    manager.reconcile_inventory()
    variables = {name: NODES.get(name, {}) for name in manager.hosts}
    site = Site({"groups": manager.get_groups_dict()}, inventory=variables)
    return select(site, limit, racks, Inventory({"hostvars": SimpleNamespace(_inventory=manager)}).match)


@pytest.mark.parametrize(
    ("limit", "racks", "hosts"),
    [
        ("r02n[01-02],r03n01", [], "r02n01 r02n02 r03n01"),
        ("r[01,03]n[02]", [], "r01n02 r03n02"),
        ("r01*:r02n[01-02]:!r[01-02]n01", [], "r01n02 r02n02"),
        ("gpu_nodes,&r[01-02]n01,!ib_switches", [], "r01n01 r02n01"),
        ("gpu_nodes[0:1]", [], "r01n01 r01n02"),
        ("gpu_nodes[-1]", [], "y10.net"),
        ("r0[13]n01", [], "r01n01 r03n01"),
        ("~^r0[12]n02", [], "r01n02 r02n02"),
        ("x[1]", [], "x1.example.com"),
        ("cn[01]", [], "x1.example.com"),
        (None, ["r02"], "r02n01 r02n02"),
        ("*n01", ["r[01-02]"], "r01n01 r02n01"),
        ("gpu", ["r01,07"], "gpu1 gpu2"),
    ],
)
def test_patterns_keep_their_meaning_and_host_lists_get_slurms(limit, racks, hosts):
    assert sorted(chosen(limit, racks).hosts) == hosts.split()


def test_a_term_with_both_meanings_is_ansibles_with_a_warning():
    selection = chosen("gpu[1]")
    assert selection.hosts == ["gpu2"]
    assert "is an Ansible pattern here, for gpu2" in selection.warnings[0]


@pytest.mark.parametrize(
    ("limit", "racks", "message"),
    [
        ("r02n[01-02],r3n01", [], "r3n01 matches no host. Did you mean r03n01"),
        ("r02n[01-02],!r9*", [], r"r9\* matches no host"),
        ("r02n[01-04]", [], r"names r02n\[03-04\], which the inventory does not have"),
        ("r02n[02-01]", [], "not a range"),
        ("r[0-99999]n[0-99999]", [], "over 200,000 names"),
        ("!y[1-10].net", [], "to Ansible, .* means only y1.net"),
        (None, ["r04"], "no host is in the rack 'r04'"),
        (None, [""], "no host is in the rack ''"),
        ("sm01", ["r01"], "No host is left"),
    ],
)
def test_a_term_that_matches_nothing_is_refused(limit, racks, message):
    with pytest.raises(InputError, match=message):
        chosen(limit, racks)


def test_six_digits_are_no_large_range():
    assert expand(["nid[001000-001001]"]) == ["nid001000", "nid001001"]


@pytest.mark.parametrize(
    ("groups", "variables", "is_refused"),
    [
        ({"gpu_node": ["a"], "subnet_managers": ["s"]}, {}, True),
        ({"gpu_nodes": ["a"], "subnet_manager": ["s"]}, {}, True),
        ({"gpu_nodes": ["a"], "subnet_mangers": ["s"], "subnet_managers": []}, {}, True),
        ({"gpu_nodes": ["a"], "GPU-nodes": ["b"]}, {}, True),
        ({"gpu_nodes": ["a"], "ib_switch": ["b"]}, {}, True),
        ({"gpu_nodes": ["a"], "sm_hosts": ["s"]}, {"railwright_subnet_managers": "sm_host"}, True),
        ({"gpu_nodes": ["a"], "subnet_managers": ["s"]}, {"railwright_subnet_managers": "nobody"}, False),
        ({"gpu_nodes": ["a"]}, {}, False),
        ({"cpu_nodes": ["a"], "subnet_managers": ["s"]}, {}, False),
        ({"gpu_nodes": ["a"], "gpu_nodes2": ["b"], "gpu_node": ["a"]}, {}, False),
        ({"gpu_node": ["a"]}, {"railwright_gpu_nodes": "gpu_node"}, False),
        ({"gpu_node": ["a"], "gpu_nodes": ["b"]}, {"railwright_gpu_nodes": "gpu_nodes"}, False),
    ],
)
def test_a_misspelt_group_is_refused_and_an_absent_one_is_not(groups, variables, is_refused):
    assert any(each.status == "fault" for each in judge_groups(Site({"groups": groups, **variables}))) is is_refused


@pytest.fixture
def inventory(tmp_path):
    groups = {"gpu_nodes": {"hosts": NODES}, "subnet_managers": {"hosts": {"sm01": None}}}
    (tmp_path / "hosts.yml").write_text(
        yaml.safe_dump(
            {
                "all": {
                    "vars": {"rollout_windows": "always", "ansible_host": "127.0.0.1", "ansible_port": 1},
                    "children": groups,
                }
            }
        )
    )
    return tmp_path


@pytest.mark.slow
def test_the_command_takes_host_lists_and_racks(inventory):
    options = ["--format=json", "-i", inventory, "--limit", "r02n[01-02],r03n01", "--rack", "r02"]
    schedules = json.loads(run("railwright", "windows", *options, expect=0).stdout)["facts"]["schedules"]
    assert [each["for"] for each in schedules] == ["fabric", "r02n[01-02]"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["railwright", "drift", "--limit", "r01n01,r9"], "r9 matches no host"),
        (["railwright", "lint", "--limit", "r01n01,r9"], "r9 matches no host"),
        (["railwright", "validate", "--limit", "sm01"], "This runs on gpu_nodes"),
        (["ansible-playbook", "site.yml", "--limit", "r02n[01-02],r03n01"], "ansible-playbook does not"),
        (["ansible-playbook", "playbooks/accept_cabling.yml", "--limit", "r01n01"], "This runs on subnet_managers"),
    ],
)
def test_a_run_that_would_leave_out_hosts_unasked_exits_2(inventory, command, message):
    result = run(*command, "-i", inventory, expect=2)
    assert message in result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", [["railwright", "status"], ["ansible-playbook", "site.yml"]])
@pytest.mark.parametrize(
    ("text", "message"),
    [("gpu_nodes:\n  hosts: [\n", "could not parse"), ("gpu_node: {hosts: {n9: }}", "gpu_node looks like gpu_nodes")],
)
def test_a_broken_file_beside_a_good_one_stops_everything(inventory, command, text, message):
    (inventory / "more.yml").write_text(text)
    result = run(*command, "-i", inventory, expect=2)
    assert message in result.stdout + result.stderr
