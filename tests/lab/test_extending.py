"""The variable and the subject of docs/architecture.md, added to a copy of the tree just as that page says."""

import json
import re
import shutil
import sys

from tests.lab.harness import CHECKOUT, declare, run, running_lab

LIMITS, NCCL_CONF = "/etc/security/limits.d/railwright.conf", "/etc/nccl.conf"


def extend(tree):
    def insert(path, before, text):
        old = (tree / path).read_text()
        assert old.count(before) == 1
        (tree / path).write_text(old.replace(before, text + before))

    page = (CHECKOUT / "docs/architecture.md").read_text()
    declaration, logic, *files, row = re.findall(r"(?s)```\w+\n(.*?)```", page.partition("## Adding a variable")[2])
    insert("plugins/module_utils/nccl/settings.py", "    exclusive: bool", declaration)
    insert("plugins/module_utils/nccl/settings.py", "from ..core.variables", "from ..core.values import text\n")
    insert("plugins/module_utils/nccl/derive.py", "    for name, declared in settings.declared", logic)
    insert("plugins/plugin_utils/subjects/table.py", '    Subject("nccl"', row)
    written = {text.split()[1]: text for text in files} | {
        "plugins/module_utils/memlock/__init__.py": "",
        "roles/memlock/README.md": "# memlock\n\nLifts the limit on locked memory.\n",
        "roles/memlock/meta/main.yml": "galaxy_info: {description: Lift the limit on locked memory}\n",
    }
    for path, text in written.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)


def test_a_new_variable_and_a_new_subject_go_through_drift_plan_apply_and_rollback(tmp_path, monkeypatch):
    tree = tmp_path / "tree"
    for name in ("collections", "docs", "meta", "playbooks", "plugins", "roles", "scripts"):
        shutil.copytree(CHECKOUT / name, tree / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(CHECKOUT / "galaxy.yml", tree)
    extend(tree)
    with running_lab(racks=(1,), flavour="upstream", scheduler="none") as lab:
        monkeypatch.setenv("PYTHONPATH", str(tree / "collections"))
        run(sys.executable, tree / "scripts/generate.py", expect=0)
        assert "# nccl_socket_interface:\n" in (tree / "roles/nccl/defaults/main.yml").read_text()
        assert "`memlock_unlimited`" in (tree / "docs/variables.md").read_text()
        declare(lab, memlock_unlimited="on", nccl_socket_interface="eth0")

        def railwright(*words, expect=0):
            chosen = ("--limit", "gpu_nodes", "--tags", "memlock,nccl")
            return run("railwright", *words, *chosen, "-i", lab.inventory, expect=expect).stdout

        def adrift():
            findings = json.loads(railwright("drift", "--format", "json", expect=3))["findings"]
            found = {each["subject"] or each["check"] for each in findings if each["status"] == "drift"}
            return found & {"memlock.limit", "NCCL_SOCKET_IFNAME"}

        assert "neither true nor false" in railwright("lint", "-e", "memlock_unlimited=very", expect=2)
        assert adrift() == {"memlock.limit", "NCCL_SOCKET_IFNAME"}
        plan = railwright("plan", "-o", tmp_path / "plan.json", expect=None)
        assert re.search(rf"memlock +{LIMITS}", plan)
        assert "NCCL_SOCKET_IFNAME" in plan

        railwright("apply", tmp_path / "plan.json")
        assert lab.files("r01n01").read(LIMITS) == "* - memlock unlimited\n"
        assert "\nNCCL_SOCKET_IFNAME=eth0\n" in lab.files("r01n01").read(NCCL_CONF)
        assert adrift() == set()

        assert re.search(rf"memlock +{LIMITS}", railwright("rollback", "--yes"))
        assert [lab.path("r01n01", path).exists() for path in (LIMITS, NCCL_CONF)] == [False, False]
