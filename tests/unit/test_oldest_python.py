"""The code that runs on hosts imports under the oldest Python that they may have."""

import subprocess
from pathlib import Path

import ansible
import pytest

from tests.lab.harness import run

ROOT = Path(__file__).parents[2]
OLDEST = "3.9"
IMPORT_ALL = """
import importlib, sys
sys.path[:0] = sys.argv[1:3]
for name in sys.argv[3:]:
    print(importlib.import_module(name).__name__)
"""


@pytest.mark.slow
def test_every_module_imports(tmp_path):
    python = subprocess.run([ROOT / "scripts/find-python", OLDEST], capture_output=True, text=True).stdout.strip()
    if not python:
        pytest.skip(f"No Python {OLDEST} on PATH or in pyenv")
    # A host gets nothing of Ansible but module_utils, and no other library.
    (tmp_path / "ansible").mkdir()
    (tmp_path / "ansible/__init__.py").touch()
    (tmp_path / "ansible/module_utils").symlink_to(Path(ansible.__file__).with_name("module_utils"))
    names = [
        ".".join(("ansible_collections.railwright.fabric", *path.relative_to(ROOT).with_suffix("").parts))
        for folder in ("modules", "module_utils")
        for path in sorted((ROOT / "plugins" / folder).rglob("[!_]*.py"))
    ]

    command = [python, "-I", "-S", "-B", "-W", "error", "-c", IMPORT_ALL, tmp_path, ROOT / "collections", *names]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == names
    assert "ansible_collections.railwright.fabric.plugins.modules.opensm" in names


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.6", "3.8"])
def test_an_older_python_is_named_as_the_cause(tmp_path, version):
    python = subprocess.run([ROOT / "scripts/find-python", version], capture_output=True, text=True).stdout.strip()
    if not python:
        pytest.skip(f"No Python {version} on PATH or in pyenv")
    host = f"old rack=r01 ansible_connection=local ansible_python_interpreter={python} railwright_become=false"
    (tmp_path / "hosts").write_text(f"[gpu_nodes]\n{host}\n")
    assert "Its Python is older than 3.9" in run("railwright", "drift", "-i", tmp_path / "hosts", expect=4).stdout
