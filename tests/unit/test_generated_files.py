"""What scripts/generate.py writes is current."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_generated_file_is_stale(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    files = dict(runpy.run_path(str(ROOT / "scripts" / "generate.py"))["files"]())
    stale = [name for name in files if not (ROOT / name).exists() or (ROOT / name).read_text("utf-8") != files[name]]
    assert stale == [], "Run scripts/generate.py"
    assert {f"docs/{page}.md" for page in ("variables", "checks", "command-line")} <= set(files)
    for role in (path.name for path in ROOT.glob("roles/*")):
        assert {f"roles/{role}/defaults/main.yml", f"roles/{role}/meta/argument_specs.yml"} <= set(files)
