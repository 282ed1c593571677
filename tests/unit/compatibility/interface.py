"""The public names of whichever Railwright this Python has, one a line."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import typer
from ansible.module_utils.basic import AnsibleModule

import railwright
from railwright.cli import app
from railwright.inspection.judging import known_kinds
from railwright.reporting.catalogue import all_checks

ROOT = Path(railwright.__file__).parents[2]
COLLECTION = "railwright.fabric"


def public_names():
    return {
        *_commands(typer.main.get_command(app), "railwright"),
        *_roles(),
        *_modules(),
        *(f"playbook {path.stem}" for path in ROOT.glob("playbooks/*.yml")),
        *(f"check {name}" for name in all_checks()),
        *(f"inspect kind {name}" for name in known_kinds()),
        *(
            f"{kind} {path.stem}"
            for kind in ("callback", "filter", "inventory", "lookup")
            for path in ROOT.glob(f"plugins/{kind}/*.py")
        ),
    }


def ansible(program, *arguments):
    """The output of one of Ansible's commands, which must succeed."""
    result = subprocess.run(
        [Path(sys.executable).with_name(program), *map(str, arguments)],
        cwd=ROOT,
        env={**os.environ, "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def documented(kind, names):
    found = json.loads(ansible("ansible-doc", "-j", "-t", kind, *(f"{COLLECTION}.{name}" for name in names)))
    return {name: found[f"{COLLECTION}.{name}"] for name in names}


def role_variables():
    roles = documented("role", sorted(path.name for path in ROOT.glob("roles/*")))
    return {name: role["entry_points"]["main"].get("options", {}) for name, role in roles.items()}


class _Started(BaseException):
    """A module has come as far as its options."""


def module_arguments(name):
    """The argument spec that a module's main() gives Ansible. None for the manual page of an action."""
    module = importlib.import_module(f"ansible_collections.{COLLECTION}.plugins.modules.{name}")
    if not hasattr(module, "main"):
        return None
    with mock.patch.object(AnsibleModule, "__init__", side_effect=_Started) as start:
        try:
            module.main()
        except _Started:
            return [*start.call_args.args, start.call_args.kwargs.get("argument_spec")][0]
    raise AssertionError(f"{name} did not start")


def _commands(command, name):
    yield f"command {name}"
    for place, parameter in enumerate(each for each in command.params if each.param_type_name == "argument"):
        yield f"command {name} argument {place + 1}{' ...' * (parameter.nargs == -1)}"
    for option in (each for each in command.params if each.param_type_name == "option"):
        usage = (option.get_help_record(typer.Context(command)) or [""])[0]
        choices = re.search(r"\w+(\|\w+)+", usage)
        values = [""] if option.is_flag or option.count else choices[0].split("|") if choices else ["VALUE"]
        for flag in (*option.opts, *option.secondary_opts):
            yield from (f"command {name} {flag} {value}{' ...' * option.multiple}".strip() for value in values)
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _roles():
    for role, variables in role_variables().items():
        yield f"role {role}"
        yield from (f"role {role} variable {name}" for name in variables)


def _modules():
    for name, page in documented("module", sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))).items():
        yield f"module {name}"
        yield from (f"module {name} documents {option}" for option in page["doc"].get("options") or ())
        yield from (f"module {name} takes {option}" for option in module_arguments(name) or ())
        yield from (f"module {name} returns {value}" for value in page["return"] or ())
