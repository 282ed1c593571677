"""The parts of scripts/generate.py. Each has `files()`, which gives the text of its files by path."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]


def notice(source: str) -> str:
    return f"Written by scripts/generate.py from {source}. Change that, and run it."


def summary_of(role: str) -> str:
    return str(yaml.safe_load((ROOT / "roles" / role / "meta/main.yml").read_bytes())["galaxy_info"]["description"])


class _Indented(yaml.SafeDumper):
    """As ansible-lint wants it: lists indented, and no anchors."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Indented, sort_keys=False, width=90)


def yaml_file(data: Any, *comments: str) -> str:
    return "---\n" + "".join(f"# {comment}\n" for comment in comments) + as_yaml(data)
