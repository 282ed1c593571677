"""A module whose options are a role's variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .variables import Variable

Spec = dict[str, dict[str, Any]]

_OWN_PARSER = {"parsed_by": "railwright"}


def variables_spec(variables: Mapping[str, Variable]) -> Spec:
    """An option for each variable, and `settings` for all of them at once."""
    spec = {name: {**each.spec(), "no_log": False, "context": _OWN_PARSER} for name, each in variables.items()}
    return {**spec, "settings": {"type": "dict"}}


def as_written(spec: Spec) -> Spec:
    """The same options, with the variables among them left as they are given."""
    untouched = {"type": "raw", "no_log": False}
    return {name: untouched if each.get("context") == _OWN_PARSER else each for name, each in spec.items()}


def options_in(params: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, overridden by the options that are given one by one."""
    return {**(params["settings"] or {}), **{name: value for name, value in params.items() if value is not None}}


def unknown_settings(spec: Spec, settings: Mapping[str, Any]) -> list[str]:
    """The options lookup gives every variable, and a few more values for the role. Any other mapping may not."""
    variables = {name for name, each in spec.items() if each.get("context") == _OWN_PARSER}
    return [] if variables <= set(settings) else sorted(map(str, set(settings) - variables))


class VariablesModule(AnsibleModule):
    """Passes each variable unchanged to its own parser, which drift uses too.

    Ansible would refuse null and AUTO, turn a list into a string, and fill in defaults, which would then look declared.
    """

    def __init__(self, argument_spec: Spec, **options: Any) -> None:
        super().__init__(argument_spec, **options)
        if unknown := unknown_settings(argument_spec, self.params.get("settings") or {}):
            self.fail_json(msg=f"settings: there is no option {', '.join(unknown)}. ansible-doc lists the options.")

    @property
    def argument_spec(self) -> Spec:
        return self._enforced

    @argument_spec.setter
    def argument_spec(self, spec: Spec) -> None:
        self._enforced = as_written(spec)
