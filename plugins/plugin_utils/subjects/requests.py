"""What a host is asked when it is read directly. The survey's tasks give their modules the same options."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

# A fabric reading that needs no host, such as UFM's.
OnController = Callable[[], dict[str, Any]]


@dataclass(frozen=True)
class Request:
    # A file of module_utils/readers.
    reader: str
    options: dict[str, Any]
    # What the module's no_log would blank out of the result.
    secrets: Sequence[str] = ()
