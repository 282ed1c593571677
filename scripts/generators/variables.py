"""The roles' argument specs and defaults, and the modules' options, from the tables of variables."""

from __future__ import annotations

import importlib
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.variables import Variable
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.roles import role_names, role_variables
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.table import EACH_NODE, read_by

from . import ROOT, as_yaml, notice, summary_of, yaml_file

NOTICE = notice("each subject's settings.py")
_ENFORCED = (
    "Ansible validates a role against this file, and ansible-doc shows argument_specs.yml. With that one, Ansible",
    "would refuse null, and AUTO for auto. So it checks the names here, and the role itself checks the values.",
)
_DEFAULTS = (
    "Every line is a comment: Railwright changes only what a site declares, and a default here would look declared.",
    "Copy a line to the inventory to set it. A line with no value has no fixed default.",
)
_WHOLE = {
    "description": "All of these options as one mapping, as the options lookup gives them. One given singly wins.",
    "type": "dict",
}


def files() -> dict[str, str]:
    written = {"plugins/doc_fragments/variables.py": _fragments()}
    for role in role_names():
        variables = role_variables(role)
        written[f"roles/{role}/meta/argument_specs.yml"] = yaml_file(_documented(role, variables), NOTICE)
        names = {"main": {"options": {name: {"type": "raw"} for name in variables}}}
        written[f"roles/{role}/meta/argument_specs"] = yaml_file({"argument_specs": names}, NOTICE, *_ENFORCED)
        header = "".join(f"# {line}\n" for line in (NOTICE, *_DEFAULTS))
        written[f"roles/{role}/defaults/main.yml"] = "\n".join([f"---\n{header}", *_commented(variables)])
    return written


def default_of(variable: Variable) -> str:
    """On one line, as YAML."""
    if variable.default is None:
        return ""
    return yaml.safe_dump([variable.default], default_flow_style=True, width=1000).strip()[1:-1]


def _documented(role: str, variables: Mapping[str, Variable]) -> dict[str, Any]:
    introduction = " ".join((ROOT / "roles" / role / "README.md").read_text().split("\n\n")[1].split())
    main = {"short_description": summary_of(role), "description": _markup(introduction), "options": _options(variables)}
    return {"argument_specs": {"main": main}}


def _commented(variables: Mapping[str, Variable]) -> Iterator[str]:
    for name, variable in variables.items():
        choices = f": {', '.join(variable.choices)}" if variable.choices else ""
        kind = "" if variable.type == "raw" else f" ({variable.type}{choices})"
        lines = [*textwrap.wrap(variable.help + kind, 118, break_on_hyphens=False), f"{name}: {default_of(variable)}"]
        yield "".join(f"# {line.rstrip()}\n" for line in lines)


def _options(variables: Mapping[str, Variable]) -> dict[str, Any]:
    return {name: {"description": _markup(each.help), **each.spec()} for name, each in variables.items()}


def _markup(text: str) -> str:
    return re.sub(r"`([^`]*)`", r"C(\1)", text)


def _fragments() -> str:
    names = [path.stem for path in sorted(ROOT.glob("plugins/modules/*.py")) if "\nOPTIONS = " in path.read_text()]
    modules = "ansible_collections.railwright.fabric.plugins.modules"
    options = {name: _options(importlib.import_module(f"{modules}.{name}").OPTIONS) for name in names}
    options["node_info"] = {
        each.name: {"description": f"The options of the C({each.name}) role.", "type": "dict"}
        for each in read_by(EACH_NODE)
    }
    fragments = (
        f'    {name.upper()}_OPTIONS = r"""\n{as_yaml({"options": {**own, "settings": _WHOLE}})}"""\n'
        for name, own in options.items()
    )
    return (
        f'# {NOTICE}\n"""The options that modules take from the roles\' variables."""\n\n'
        "from __future__ import annotations\n\n\nclass ModuleDocFragment:\n" + "\n".join(fragments)
    )
