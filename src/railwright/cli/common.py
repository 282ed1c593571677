"""What the commands that run playbooks share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from railwright.runner.options import AnsibleOptions


def with_ansible_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, an AnsibleOptions, into Ansible's flags."""
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    shared = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in dataclasses.fields(AnsibleOptions)
        if field.init and field.name not in {option.name for option in own}  # rollback has a --rack of its own.
    ]

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        command(AnsibleOptions(**{option.name: values.pop(option.name) for option in shared}), **values)

    wrapper.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {option.name: option.annotation for option in [*own, *shared]}
    return wrapper
