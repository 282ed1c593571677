"""The controller's part of a validation."""

import json
from types import SimpleNamespace

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.validation import checks
from ansible_collections.railwright.fabric.plugins.plugin_utils.validation import steps
from ansible_collections.railwright.fabric.plugins.plugin_utils.validation.baseline import read_baseline
from ansible_collections.railwright.fabric.plugins.plugin_utils.validation.selection import Selection


@pytest.mark.parametrize("figure", [0, -1, float("nan"), float("inf"), 10**400], ids=lambda value: str(value)[:4])
def test_a_figure_that_is_no_bandwidth_sets_no_pass_mark(tmp_path, figure):
    facts = {"pairs": [{"complete": True, "peak_gb_per_s": figure}]}
    (tmp_path / "b.json").write_text(json.dumps({"kind": "validate", "findings": [], "facts": facts}))
    with pytest.raises(InputError, match="railwright validate -o"):
        read_baseline(str(tmp_path / "b.json"))


def test_a_baseline_in_the_home_of_nobody_is_refused():
    with pytest.raises(InputError, match="cannot read"):
        read_baseline("~no-such-user/b.json")


def test_a_slow_node_explains_its_group_but_not_slow_links_between_others(monkeypatch):
    group, links = checks.BANDWIDTH("fault", "The group is slow."), checks.SLOW_NODE("fault", "Slow together.")
    node = checks.SLOW_NODE("fault", "This node is slow.", host="a")
    monkeypatch.setattr(steps, "_selection", lambda _: Selection(None, {"slurm": False}, {"a": "a"}))
    monkeypatch.setattr(steps, "_execute", lambda *_, **__: ([group, node, links], {"search": {"slow": ["a"]}}))
    task = SimpleNamespace(say=print, arguments={"drained": [], "drain_reason": ""})
    assert [each["message"] for each in steps.gate(task)["findings"]] == [node.message, links.message]
