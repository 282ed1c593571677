import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.summary import summary_lines
from railwright.reporting import document
from tests.unit.reporting.reports import hostile

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
@pytest.mark.parametrize("enabled", ["", "railwright.fabric.summary"], ids=["by itself", "also in ansible.cfg"])
def test_ansible_playbook_prints_the_summary_once(tmp_path, enabled):
    report = hostile("{{ 7*7 }}")
    (tmp_path / "callback_plugins").symlink_to(ROOT / "playbooks" / "callback_plugins")
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "result").write_text(
        f"#!/bin/sh\n# WANT_JSON\ncat <<'END'\n{json.dumps({'railwright_report': document.render(report)})}\nEND\n"
    )
    (tmp_path / "play.yml").write_text("[{hosts: localhost, gather_facts: false, tasks: [{result: }]}]")
    settings = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"), "ANSIBLE_NOCOLOR": "1"}
    printed = subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", "play.yml"],
        cwd=tmp_path,
        env=os.environ | settings | ({"ANSIBLE_CALLBACKS_ENABLED": enabled} if enabled else {}),
        input="",
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert printed.count("\n".join(summary_lines(report))) == 1
