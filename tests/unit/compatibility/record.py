"""Records what release 0.1.0 offers and accepts. Run it in this checkout, with the Python of a checkout of that:

OLD/.venv/bin/python -m tests.unit.compatibility.record
"""

import dataclasses
import importlib
import json
import os

from tests.unit.compatibility.forms import FORMS, HOME, RECORDS, options_for, used_alone, written_down
from tests.unit.compatibility.interface import public_names, role_variables


def _old(name):
    return importlib.import_module(f"ansible_collections.railwright.fabric.plugins.{name}")


def _fields(*records):
    return {each.name: getattr(record, each.name) for record in records for each in dataclasses.fields(record)}


def _meaning(role, options):
    site = _old("plugin_utils.site").Site({f"{role}_{name}": value for name, value in options.items()})
    if role == "drift":
        return _old("plugin_utils.intent.drift").options(site)
    if role == "firmware":
        settings, ssh, ufm = _old("plugin_utils.intent.firmware").intent_of(site)
        return {**_fields(settings, ssh), "ufm": ufm}
    if role == "rollout":
        settings = _old("plugin_utils.rollout.settings")
        return _fields(settings.fabric_settings(site), settings.host_settings(site))
    package = "validation" if role == "validate" else role
    return _fields(_old(f"module_utils.{package}.settings").parse_settings(site.role(role)))


def _accepted(role, name, undeclared):
    """By the place of each form that is accepted, what it changes."""
    for place, form in enumerate(FORMS):
        try:
            meaning = written_down(_meaning(role, options_for(role, name, form)))
        except _old("module_utils.core.errors").InputError:
            continue
        yield place, {field: value for field, value in meaning.items() if value != undeclared[field]}


def _save(name, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in entries.items())
    (RECORDS / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    (RECORDS / "interface.txt").write_text("".join(f"{name}\n" for name in sorted(public_names())))
    variables = role_variables()
    parsed = [role for role in variables if role != "railwright"]
    _save("ini-options.json", used_alone(variables, RECORDS / "hosts.ini", parsed))
    os.environ["HOME"] = HOME
    undeclared = {role: written_down(_meaning(role, {})) for role in parsed}
    _save("undeclared.json", undeclared)
    _save(
        "forms.json",
        {name: dict(_accepted(role, name, undeclared[role])) for role in parsed for name in variables[role]},
    )


if __name__ == "__main__":
    main()
