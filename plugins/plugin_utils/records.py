"""Typed records from JSON. The collection needs nothing but ansible-core, so this does not use pydantic."""

from __future__ import annotations

import dataclasses
import functools
import json
import types
import typing
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, Literal, NoReturn, TypeVar, Union

from ..module_utils.core.errors import InputError
from ..module_utils.core.files import write_atomically

T = TypeVar("T")

Loader = Callable[[Any], Any]

# The metadata of a field that a stored format has gained. An earlier file keeps its digest when rewritten.
LATER = {"omit_default": True}
LARGEST_DOCUMENT = 512 * 2**20


def load(kind: type[T], data: Any, where: str = "") -> T:
    """Build a dataclass, or raise ValueError naming the field that is wrong. Unknown fields are passed over."""
    try:
        return typing.cast(T, _loader(typing.cast(Hashable, kind))(data))
    except _WrongValueError as error:
        raise ValueError(f"{where or kind.__name__.lower()}{error}") from None


def dump(value: Any) -> Any:
    """The JSON value of a dataclass. A field that is marked `LATER` is left out while it has no value."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [dump(item) for item in value]
    if dataclasses.is_dataclass(value):
        fields = _is_optional(typing.cast(Hashable, type(value))).items()
        return {name: dump(item) for name, optional in fields if (item := getattr(value, name)) or not optional}
    return value


def save(path: Path, record: Any, mode: int = 0o644) -> None:
    try:
        write_atomically(path, json.dumps(dump(record)).encode() + b"\n", mode)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Make room or correct its permissions, or choose another place."
        ) from error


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


class _WrongValueError(Exception):
    """Its text is the way to the value, and what is wrong with it."""


@functools.cache
def _is_optional(kind: type) -> dict[str, bool]:
    return {field.name: field.metadata == LATER for field in dataclasses.fields(kind)}


@functools.cache
def _loader(kind: Any) -> Loader:
    """Made once for each type, since a large cluster's plan has hundreds of thousands of values."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return lambda data: data
    if origin in (Union, types.UnionType):  # Only "X or None" is used.
        load_value = _loader(arguments[0])
        return lambda data: None if data is None else load_value(data)
    if origin in (list, tuple, dict):
        return _container_loader(origin, _loader(arguments[1 if origin is dict else 0]))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _record_loader(kind)
    if origin is Literal:
        return lambda data: data if data in arguments else _refuse(data)
    return lambda data: data if type(data) is kind or (kind is float and type(data) is int) else _refuse(data)


def _container_loader(origin: Any, load_item: Loader) -> Loader:
    def load_container(data: Any) -> Any:
        if origin is dict and isinstance(data, dict):
            return {key: _within(".{}", key, load_item, item) for key, item in data.items()}
        if origin is not dict and isinstance(data, (list, tuple)):
            return origin([_within("[{}]", index, load_item, item) for index, item in enumerate(data)])
        return _refuse(data)

    return load_container


def _record_loader(kind: type) -> Loader:
    hints = typing.get_type_hints(kind)
    loaders = {field.name: _loader(hints[field.name]) for field in dataclasses.fields(kind)}

    def load_record(data: Any) -> Any:
        if not isinstance(data, dict):
            return data if type(data) is kind else _refuse(data)
        values = {name: _within(".{}", name, loaders[name], item) for name, item in data.items() if name in loaders}
        try:
            return kind(**values)
        except TypeError:
            raise _WrongValueError(f" has no {next(name for name in loaders if name not in data)}") from None

    return load_record


def _within(form: str, place: object, load_item: Loader, data: Any) -> Any:
    try:
        return load_item(data)
    except _WrongValueError as error:
        raise _WrongValueError(form.format(place) + str(error)) from None


def _refuse(data: Any) -> NoReturn:
    raise _WrongValueError(f" cannot be {repr(data)[:60]}")
