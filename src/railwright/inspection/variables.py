"""The variables that -e gives to a command that runs no playbook."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import Any

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError

from .yaml_input import parse_yaml, read_yaml


def extra_variables(given: Iterable[str]) -> dict[str, Any]:
    """Takes what Ansible takes: name=value, a YAML or JSON mapping, or @FILE."""
    variables: dict[str, Any] = {}
    for text in given:
        if text.startswith("@"):
            found = read_yaml(text[1:])
        else:
            found = parse_yaml(text) if text.startswith("{") else _pairs(text)
        if not isinstance(found, dict):
            raise InputError(f"-e {text}: It must hold names and values, such as acs_policy: auto.")
        variables.update({str(name): value for name, value in found.items()})
    return variables


def _pairs(text: str) -> dict[str, Any]:
    name, _, value = text.partition("=")
    if value.startswith(("{", "[")):
        return {name: parse_yaml(value)}
    try:
        pairs = [word.split("=", 1) for word in shlex.split(text)]
        return {name: value for name, value in pairs}  # noqa: C416
    except ValueError:
        raise InputError(f"-e {text}: Write it as name=value, with quotes around a value that has spaces.") from None
