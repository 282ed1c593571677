"""Typed records from JSON. The collection needs nothing but ansible-core, so this does not use pydantic."""

from __future__ import annotations

import dataclasses
import functools
import json
import types
import typing
from pathlib import Path
from typing import Any, Literal, TypeVar, Union

from ..module_utils.core.errors import InputError
from ..module_utils.core.files import write_atomically

T = TypeVar("T")

LARGEST_DOCUMENT = 512 * 2**20


def load(kind: type[T], data: Any, where: str = "") -> T:
    """Build a dataclass, or raise ValueError naming the field that is wrong. Unknown fields are passed over."""
    return typing.cast(T, _load(kind, data, where or kind.__name__.lower()))


def dump(value: Any) -> Any:
    """The JSON value of a dataclass."""
    if dataclasses.is_dataclass(value):
        return {field.name: dump(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [dump(item) for item in value]
    return value


def save(path: Path, record: Any, mode: int = 0o644) -> None:
    try:
        write_atomically(path, json.dumps(dump(record)).encode() + b"\n", mode)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place, or mend this one.") from error


def read_document(path: Path, kind: str, schema: int, advice: str) -> dict[str, Any]:
    """A stored JSON document of this kind and format. `advice` says what to do when it is not."""
    try:
        if path.stat().st_size > LARGEST_DOCUMENT:
            raise ValueError("it is too large to be one")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}. {advice}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a {kind}: {error}. {advice}") from None
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise InputError(f"{path} is not a {kind}. {advice}")
    if document.get("schema") != schema:
        raise InputError(
            f"The {kind} {path} is of format {document.get('schema')!r}, not {schema}. Upgrade Railwright."
        )
    return document


@functools.cache
def _field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _load(kind: Any, data: Any, where: str) -> Any:
    if kind is Any or type(data) is kind:
        return data
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (Union, types.UnionType):  # Only "X or None" is used.
        return None if data is None else _load(arguments[0], data, where)
    if (origin is Literal and data in arguments) or (kind is float and type(data) is int):
        return data
    if origin in (list, tuple) and isinstance(data, (list, tuple)):
        return origin(_load(arguments[0], item, f"{where}[{index}]") for index, item in enumerate(data))
    if origin is dict and isinstance(data, dict):
        return {key: _load(arguments[1], item, f"{where}.{key}") for key, item in data.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(data, dict):
        return _load_fields(kind, data, where)
    raise ValueError(f"{where} cannot be {repr(data)[:60]}")


def _load_fields(kind: type, data: dict[str, Any], where: str) -> Any:
    values = {
        name: _load(field_type, data[name], f"{where}.{name}")
        for name, field_type in _field_types(kind).items()
        if name in data
    }
    try:
        return kind(**values)
    except TypeError:
        missing = next(name for name in _field_types(kind) if name not in data)
        raise ValueError(f"{where} has no {missing}") from None
