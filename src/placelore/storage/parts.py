"""Models as frozen dataclasses, saved and lazily loaded in one way.

A field holds a NumPy array, a SciPy CSR array, a DataFrame (its index is not kept), another saved class, a plain value
that JSON has, or a list, tuple or dict of any of these. Field names and tags are the file format: a field that a file
lacks takes its default, and any other change needs a migration.
"""

import dataclasses
from collections.abc import Callable
from functools import cache, partial
from importlib.machinery import PathFinder
from typing import Any, TypeVar, dataclass_transform

import numpy as np
import pandas as pd

from placelore.errors import ModelFileError
from placelore.outputs import PathLike
from placelore.storage.archive import Archive, Member, write

T = TypeVar("T")

_classes: dict[str, type] = {}
_tags: dict[type, str] = {}


class _Lazy:
    """Stands for a field on its class, so it is asked only while an instance has not loaded that field."""

    def __init__(self, field: dataclasses.Field[Any]) -> None:
        self.field = field

    def __get__(self, part: object, owner: type) -> Any:
        if part is None:
            return self.field.default
        return vars(part).setdefault(self.field.name, vars(part)["_loaders"][self.field.name]())


@dataclass_transform(frozen_default=True, eq_default=False)
def saved(tag: str) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass that a model file can hold. The file knows it by ``tag``."""

    def register(plain: type[T]) -> type[T]:
        kind: Any = dataclasses.dataclass(frozen=True, eq=False, repr=False)(plain)
        if _classes.get(tag, kind).__qualname__ != kind.__qualname__:
            raise TypeError(f"{_classes[tag].__qualname__} already has the tag {tag!r}")
        for field in dataclasses.fields(kind):
            setattr(kind, field.name, _Lazy(field))
        kind.__reduce__ = lambda part: (_received, (type(part), _values(part)))
        _classes[tag], _tags[kind] = kind, tag
        return kind

    return register


def modules() -> list[str]:
    """The importable modules outside placelore that define saved classes. Another process needs them too."""
    names = {
        kind.__module__
        for kind in _tags
        if not kind.__module__.startswith(("placelore.", "__main__"))
    }
    return sorted(name for name in names if PathFinder.find_spec(name.partition(".")[0]))


def _values(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}


def _made(kind: type[T], state: dict[str, Any]) -> T:
    part = object.__new__(kind)
    vars(part).update(state)
    return part


def _received(kind: type[T], values: dict[str, Any]) -> T:
    """Arrays from another process can lie unaligned in its message, and NumPy would then copy them at each look-up."""
    return _made(
        kind,
        {name: one.copy() if isinstance(one, np.ndarray) else one for name, one in values.items()},
    )


def replace(part: T, **changes: Any) -> T:
    """As ``dataclasses.replace``, but fields that are not loaded yet stay so. Cached properties start afresh."""
    names = {field.name for field in dataclasses.fields(part)}  # type: ignore[arg-type]
    if unknown := changes.keys() - names:
        raise TypeError(f"{type(part).__name__} has no field {unknown.pop()!r}")
    return _made(
        type(part),
        {name: one for name, one in vars(part).items() if name in {*names, "_loaders"}} | changes,
    )


def save(model: object, kind: str, path: PathLike, private: bool = False) -> None:
    """Write a model of some kind, "atlas" or "guide". A ``private`` file is readable by its owner alone."""
    members: dict[str, Member] = {}
    names: dict[int, str] = {}  # What several parts share is written once.

    def member(value: Member, name: str) -> str:
        members.setdefault(names.setdefault(id(value), name), value)
        return names[id(value)]

    def node(value: Any, name: str) -> Any:
        # Parquet has no rows without a column.
        if isinstance(value, pd.DataFrame) and not len(value.columns):
            return {"rows": len(value)}
        if isinstance(value, np.ndarray | pd.DataFrame):
            return {"member": member(value, name)}
        if type(value) in _tags:
            fields = {field: node(one, f"{name}/{field}") for field, one in _values(value).items()}
            return {"part": _tags[type(value)], "fields": fields}
        if isinstance(value, dict):
            return {
                "dict": [
                    [key, node(one, f"{name}/{i}")] for i, (key, one) in enumerate(value.items())
                ]
            }
        if isinstance(value, list | tuple):
            items = [node(one, f"{name}/{i}") for i, one in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
        if getattr(value, "format", None) == "csr":
            arrays = [
                member(getattr(value, one), f"{name}/{one}")
                for one in ("data", "indices", "indptr")
            ]
            return {"csr": arrays, "shape": list(map(int, value.shape))}
        return value.item() if isinstance(value, np.generic) else value

    write(path, {"kind": kind, "model": node(model, kind)}, members, private)


def load(archive: Archive) -> Any:
    """The model in a file of the current format. Each field is read when it is first used."""
    with archive.reading():
        return _value(archive, archive.manifest["model"])


def _value(archive: Archive, node: Any) -> Any:
    with archive.reading():
        match node:
            case {"member": name}:
                return archive[name]
            case {"rows": rows}:
                return pd.DataFrame(index=range(rows))
            case {"part": tag, "fields": fields}:
                return _part(archive, tag, fields)
            case {"dict": items}:
                return {key: _value(archive, one) for key, one in items}
            case {"tuple": items}:
                return tuple(_value(archive, items))
            case list():
                return [_value(archive, one) for one in node]
            case {"csr": names, "shape": shape}:
                from scipy import sparse

                matrix = sparse.csr_array(
                    tuple(archive[name] for name in names), shape=tuple(shape)
                )
                matrix.check_format()  # SciPy's own loops trust the indices.
                return matrix
        return node


def _part(archive: Archive, tag: str, nodes: dict[str, Any]) -> Any:
    if tag not in _classes:
        raise ModelFileError(
            f"{archive.path} holds a part, {tag!r}, that this placelore lacks. Upgrade placelore, or first import the "
            "module that defines its method."
        )
    state: dict[str, Any] = {
        "_loaders": {name: cache(partial(_value, archive, one)) for name, one in nodes.items()}
    }
    for field in dataclasses.fields(_classes[tag]):
        if field.name in nodes:
            continue
        if field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"{tag} lacks {field.name}")
        state[field.name] = (
            field.default
            if field.default_factory is dataclasses.MISSING
            else field.default_factory()
        )
    return _made(_classes[tag], state)
