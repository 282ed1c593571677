"""What the tree keeps in one place."""

import importlib
import re
from pathlib import Path

import pytest
import yaml

from ansible_collections.railwright.fabric.plugins.module_utils import reader
from ansible_collections.railwright.fabric.plugins.module_utils.core.assessment import Assessment
from ansible_collections.railwright.fabric.plugins.module_utils.core.backup import Backup
from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.core.module import converge
from ansible_collections.railwright.fabric.plugins.module_utils.core.steps import WriteFile
from ansible_collections.railwright.fabric.plugins.module_utils.node.survey import survey
from ansible_collections.railwright.fabric.plugins.module_utils.rollout.backups import open_backups, read_backups
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.brief import brief_lines
from tests.unit.compatibility.interface import ansible
from tests.unit.node.machines import Machine, server

ROOT = Path(__file__).parents[2]
TAGS = {"opensm", "sharp", "acs", "gpudirect", "nccl", "health", "firmware"}


def test_only_the_bridge_knows_private_variables_and_hostvars():
    files = [*ROOT.glob("plugins/**/*.py"), *ROOT.glob("src/**/*.py")]
    private = re.compile(r"""["'](hostvars["']|__(?!ansible_|init__)[a-z{][\w{}.]*(?<!_)["'])|\.results\(""")
    assert {path.parent.name for path in files if private.search(path.read_text())} == {"bridge"}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("plugins/module_utils/readers/[!_]*.py")))
def test_each_reader_stands_behind_a_module(name):
    assert any(f"read(request_for({name}, " in text or f"request = request_for({name}, " in text for text in modules())


def modules():
    return [path.read_text() for path in ROOT.glob("plugins/modules/*.py")]


def test_a_request_in_json_reads_a_node_and_changes_nothing(tmp_path, monkeypatch):
    machine = Machine(tmp_path, server(1))
    monkeypatch.setattr(reader, "Host", lambda: machine)
    result = reader.read({"reader": "node", "options": {"acs": {"policy": "auto"}}})
    assert {"acs", "nccl"} <= {change["role"] for change in result["changes"]}
    assert (result["changed"], result["facts"]["node"]["gpus"], machine.read_text("/etc/nccl.conf")) == (False, 1, None)


@pytest.mark.parametrize("name", ["nodes", "..core.host", "__init__", None])
def test_a_reader_that_does_not_exist_is_refused(name):
    with pytest.raises(InputError, match="There is no reader"):
        reader.read({"reader": name})


def test_a_backup_says_whose_steps_it_holds_before_and_after_a_restore(tmp_path):
    host, path = Host(tmp_path), "/etc/of-nccl-by-its-name.conf"
    steps = lambda: [WriteFile(path, "new\n")] * (host.read_text(path) is None)  # noqa: E731
    converge(host, lambda: Assessment(steps=steps()), check_mode=False, backup_id="one", role="trial")
    open_backups(host, "stage", ["one"], [], {})
    assert [change["role"] for change in read_backups(host, ["one"], {})["changes"]] == ["trial"]
    Backup(host, "one").restore()
    host.write_text(path, "new\n")
    assert [change["role"] for change in read_backups(host, ["one"], {})["changes"]] == ["trial"]


@pytest.mark.slow
@pytest.mark.parametrize("playbook", ["site.yml", "playbooks/rollback.yml"])
def test_the_real_tags_are_listed_and_none_is_on_a_guard(playbook):
    def tasks(*options):
        listed = ansible("ansible-playbook", "-i", "inventories/example", playbook, "--list-tasks", *options)
        return [line for line in listed.splitlines() if line.startswith(" " * 6) and line.endswith("[always]")]

    listed = ansible("ansible-playbook", "-i", "inventories/example", playbook, "--list-tags")
    assert set(", ".join(re.findall(r"TASK TAGS: \[(.+)\]", listed)).split(", ")) == {*TAGS, "always"}
    guards = tasks()
    assert any("Make the plan" in line for line in guards)
    assert tasks("--tags", "acs") == tasks("--skip-tags", ",".join(TAGS)) == guards


def test_only_the_play_without_hosts_carries_a_tag():
    files = [*ROOT.glob("roles/*/tasks/*.yml"), *ROOT.glob("playbooks/*.yml")]
    assert [path.name for path in files if re.search(r"tags: (?!always$)", path.read_text(), re.M)] == ["tags.yml"]
    assert [play["hosts"] for play in yaml.safe_load((ROOT / "playbooks/tags.yml").read_text())] == ["!all"]


def test_a_result_in_brief_folds_what_is_alike(tmp_path):
    result = survey(Machine(tmp_path, server(8)), {"acs": {"policy": "auto"}})
    lines = brief_lines("r01n01", result.changes, result.findings)
    assert lines[0].startswith(f"r01n01: {len(result.changes)} changes, ")
    assert len([line for line in lines if "CHANGE ACS of" in line]) == 1
    assert {f"  {each.status.upper()} {each.check}" for each in result.findings if each.status != "ok"} <= set(lines)
    assert len(lines) < 45


def test_each_module_that_is_shown_in_brief_returns_findings():
    routed = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    for name in routed:
        module = importlib.import_module(f"ansible_collections.railwright.fabric.plugins.modules.{name}")
        assert "findings" in yaml.safe_load(module.RETURN)
