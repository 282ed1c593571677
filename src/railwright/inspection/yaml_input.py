"""YAML from a file or an argument, with its mistakes as InputError."""

from __future__ import annotations

from typing import Any

import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError

from .kind import MEBIBYTE
from .reading import opened


class _AsWritten(yaml.SafeLoader):
    """Leaves a vaulted or unsafe value as its text, so that a whole group_vars file can be given."""


_AsWritten.add_constructor("!vault", yaml.SafeLoader.construct_scalar)  # type: ignore[type-var]
_AsWritten.add_constructor("!unsafe", yaml.SafeLoader.construct_scalar)  # type: ignore[type-var]


class _AsText(yaml.BaseLoader):
    """Refuses a repeated key, which is what a list entry without its dash looks like."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def read_yaml(name: str, *, as_text: bool = False) -> Any:
    """With `as_text` every value stays as it was written, so that rack 01 is not the number 1."""
    with opened(name) as source:
        source.take(4 * MEBIBYTE, "YAML")
        return parse_yaml("\n".join(source.lines()), _AsText if as_text else _AsWritten)


def parse_yaml(text: str, loader: type[yaml.BaseLoader | yaml.SafeLoader] = _AsWritten) -> Any:
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = f"{getattr(error, 'problem', error)}{f' in line {mark.line + 1}' if mark else ''}"
        raise InputError(f"This is not valid YAML: {reason}.") from None
    except (AttributeError, LookupError):
        raise InputError("This is not valid YAML: a value does not match its !! tag.") from None
