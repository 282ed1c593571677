"""Each variable is declared once, as a field of its subject's settings.

The roles' argument specs and defaults, the modules' options and the manual's page are all made from these.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from typing import Any, NamedTuple, TypeVar, cast

from .values import Options, boolean, choice

T = TypeVar("T")


class Variable(NamedTuple):
    # Without its role's prefix, which is its name as a module's option.
    name: str
    # Decides which forms are accepted, and what each means.
    parse: Callable[[Any], Any]
    # Ansible's word for its usual form, such as "bool" or "list[str]". "raw" where it has several.
    type: str
    help: str
    # As a person would write it. None where no value stands for "not declared".
    default: Any = None
    choices: Sequence[str] = ()
    # False for a module's option that its role works out from other variables.
    in_inventory: bool = True

    def spec(self) -> dict[str, Any]:
        """In the words of Ansible's argument specs."""
        kind, _, elements = self.type.rstrip("]").partition("[")
        given = {"elements": elements or None, "choices": list(self.choices) or None, "default": self.default}
        return {"type": kind, **{key: value for key, value in given.items() if value is not None}}


def variable(
    type: str, parse: Callable[[Any], Any], help: str, *, name: str = "", unset: Any = None, **more: Any
) -> Any:
    """A field of a dataclass, and the Variable of that name. Undeclared, it holds its `default`, or else `unset`."""
    declared = Variable(name, parse, type, help, **more)
    value = unset if declared.default is None else parse(declared.default)
    if isinstance(value, (dict, list)):  # These are where secrets are kept.
        return dataclasses.field(default_factory=value.copy, repr=False, metadata={Variable: declared})
    return dataclasses.field(default=value, metadata={Variable: declared})


def flag(help: str, **more: Any) -> Any:
    return variable("bool", boolean, help, **more)


def one_of(choices: Sequence[str], help: str, **more: Any) -> Any:
    return variable("str", choice(*choices), help, choices=choices, **more)


def read_variables(options: Options, settings: type[T], **otherwise: Any) -> T:
    """`otherwise` fills the fields that are not variables, and those whose default depends on the site."""
    for field, each in _declared(cast(type, settings)).items():
        if (value := options.read(each.name, each.parse, MISSING)) is not MISSING:
            otherwise[field] = value
    return settings(**otherwise)


class Variables(dict[str, Variable]):
    """A role's table: the variables of these classes of settings, by name."""

    def __init__(self, role: str, *settings: type) -> None:
        super().__init__((each.name, each) for kind in settings for each in _declared(kind).values())
        self.role = role

    def in_inventory(self) -> dict[str, Variable]:
        """By the names that an inventory gives them."""
        return {f"{self.role}_{name}": each for name, each in self.items() if each.in_inventory}

    def only(self, *names: str) -> dict[str, Variable]:
        return {name: self[name] for name in names}

    def without(self, *names: str) -> dict[str, Variable]:
        return {name: each for name, each in self.items() if name not in names}

    def check(self, values: Mapping[str, Any]) -> None:
        """Raise InputError with what is wrong in each value by itself."""
        options = Options(self.role, values)
        for each in self.values():
            options.read(each.name, each.parse, None)
        options.finish()


@functools.cache
def _declared(settings: type) -> dict[str, Variable]:
    """By field."""
    declared = {
        each.name: each.metadata[Variable] for each in dataclasses.fields(settings) if Variable in each.metadata
    }
    return {field: each._replace(name=each.name or field) for field, each in declared.items()}
