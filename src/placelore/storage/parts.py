"""Models as frozen dataclasses, which are all saved and lazily loaded in one way.

A field holds a NumPy array, a SciPy CSR array, a DataFrame (whose index is not kept), another
saved class, a plain value that JSON has, or a list, tuple or dict of any of these. The manifest
describes each value by a *node*, which is a piece of JSON.

Tags and field names are the file format. A field that a file lacks takes its default, and a field
that has been renamed is declared in :func:`saved`. Any other change needs a migration.
"""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache, partial, wraps
from importlib.machinery import PathFinder
from typing import Any, TypeVar, dataclass_transform

import numpy as np
import pandas as pd

from placelore.errors import ModelFileError
from placelore.outputs import PathLike
from placelore.storage.archive import Archive, Member, write

T = TypeVar("T")

_LOADERS = "_loaders"  # The key under which a loaded part keeps a function to read each field.
_CSR_ARRAYS = ("data", "indices", "indptr")

_classes_by_tag: dict[str, type] = {}
_tags_by_class: dict[type, str] = {}
_renamed_by_tag: dict[str, Mapping[str, str]] = {}


class _LazyField:
    """Reads a field from the file when it is first used.

    It stands on the class, so Python asks it only while the instance has no value of that name.
    """

    def __init__(self, field: dataclasses.Field[Any]) -> None:
        self.field = field

    def __get__(self, part: object, owner: type) -> Any:
        if part is None:
            return self.field.default
        read = vars(part)[_LOADERS][self.field.name]
        return vars(part).setdefault(self.field.name, read())


@dataclass_transform(frozen_default=True, eq_default=False)
def saved(tag: str, renamed: Mapping[str, str] | None = None) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass that a model file can hold.

    Args:
        tag: The name by which files know the class. It never changes.
        renamed: The present name of each field that released files hold under another.
    """

    def register(plain_class: type[T]) -> type[T]:
        saved_class: Any = dataclasses.dataclass(frozen=True, eq=False, repr=False)(plain_class)
        holder = _classes_by_tag.get(tag, saved_class)
        if holder.__qualname__ != saved_class.__qualname__:
            raise TypeError(f"{holder.__qualname__} already has the tag {tag!r}")
        for field in dataclasses.fields(saved_class):
            setattr(saved_class, field.name, _LazyField(field))
        saved_class.__init__ = _ordering_arrays(saved_class.__init__)
        saved_class.__reduce__ = _for_pickle
        _classes_by_tag[tag] = saved_class
        _tags_by_class[saved_class] = tag
        _renamed_by_tag[tag] = renamed or {}
        return saved_class

    return register


def modules() -> list[str]:
    """List the importable modules outside placelore that define saved classes.

    Another process must import them before it can open a model that holds their parts.
    """
    names = {saved_class.__module__ for saved_class in _tags_by_class}
    foreign = [name for name in names if not name.startswith(("placelore.", "__main__"))]
    return sorted(name for name in foreign if PathFinder.find_spec(name.partition(".")[0]))


def replace(part: T, **changes: Any) -> T:
    """Copy a part with some fields changed, as ``dataclasses.replace`` does.

    Fields that have not been read yet stay unread, and cached properties start afresh.
    """
    names = {field.name for field in dataclasses.fields(part)}  # type: ignore[arg-type]
    unknown = changes.keys() - names
    if unknown:
        raise TypeError(f"{type(part).__name__} has no field {min(unknown)!r}")
    kept = {name: value for name, value in vars(part).items() if name in names or name == _LOADERS}
    return _with_state(type(part), kept | changes | _in_row_order(changes))


def deferred(part: T, name: str, make: Callable[[], object]) -> T:
    """Copy a part with one field that is worked out only when it is first used."""
    state = vars(replace(part))
    state.pop(name, None)
    state[_LOADERS] = state.get(_LOADERS, {}) | {name: cache(make)}
    return _with_state(type(part), state)


def save(model: object, kind: str, path: PathLike, private: bool = False) -> None:
    """Write a model to a file.

    Args:
        model: An instance of a saved class.
        kind: Either "atlas" or "guide".
        path: The file to write.
        private: Whether only its owner may read the file.
    """
    describer = _Describer()
    manifest = {"kind": kind, "model": describer.node(model, kind)}
    write(path, manifest, describer.members, private)


def load(archive: Archive) -> Any:
    """Return the model in a file of format 2 or later. Each field is read when it is first used."""
    with archive.reading():
        return _value(archive, archive.manifest["model"])


class _Describer:
    """Turns values into nodes, and collects the arrays and tables that the nodes refer to."""

    def __init__(self) -> None:
        self.members: dict[str, Member] = {}
        self._names_by_identity: dict[int, str] = {}

    def node(self, value: Any, name: str) -> Any:
        """Describe a value, whose ``name`` is its path in the model."""
        if isinstance(value, pd.DataFrame) and not len(value.columns):
            # Parquet cannot hold rows without a column.
            return {"rows": len(value)}
        if isinstance(value, np.ndarray | pd.DataFrame):
            return {"member": self._member(value, name)}
        if type(value) in _tags_by_class:
            fields = {
                field: self.node(held, f"{name}/{field}")
                for field, held in _field_values(value).items()
            }
            return {"part": _tags_by_class[type(value)], "fields": fields}
        if isinstance(value, dict):
            nodes = self.node(list(value.values()), name)
            return {"dict": [[key, node] for key, node in zip(value, nodes, strict=True)]}
        if isinstance(value, tuple):
            return {"tuple": self.node(list(value), name)}
        if isinstance(value, list):
            return [self.node(item, f"{name}/{number}") for number, item in enumerate(value)]
        if getattr(value, "format", None) == "csr":
            arrays = [self._member(getattr(value, one), f"{name}/{one}") for one in _CSR_ARRAYS]
            return {"csr": arrays, "shape": [int(size) for size in value.shape]}
        if isinstance(value, np.generic):
            return value.item()
        return value

    def _member(self, value: Member, name: str) -> str:
        """Return a member's name. What several parts share is written once, under the first."""
        name = self._names_by_identity.setdefault(id(value), name)
        self.members[name] = value
        return name


def _value(archive: Archive, node: Any) -> Any:
    """Read the value that a node describes."""
    with archive.reading():
        match node:
            case {"member": name}:
                return archive[name]
            case {"rows": rows}:
                return pd.DataFrame(index=range(rows))
            case {"part": tag, "fields": fields}:
                return _part(archive, tag, fields)
            case {"dict": items}:
                return {key: _value(archive, item) for key, item in items}
            case {"tuple": items}:
                return tuple(_value(archive, items))
            case list():
                return [_value(archive, item) for item in node]
            case {"csr": names, "shape": shape}:
                from scipy import sparse

                arrays = tuple(archive[name] for name in names)
                matrix = sparse.csr_array(arrays, shape=tuple(shape))
                matrix.check_format()  # SciPy's own loops trust the indices.
                return matrix
        return node


def _part(archive: Archive, tag: str, nodes: dict[str, Any]) -> Any:
    """Make an instance of a saved class, which reads its fields from these nodes when asked."""
    if tag not in _classes_by_tag:
        raise ModelFileError(
            f"{archive.path} holds a part, {tag!r}, that this placelore lacks. Upgrade placelore, "
            "or first import the module that defines its method."
        )
    saved_class = _classes_by_tag[tag]
    renamed = _renamed_by_tag[tag]
    loaders = {
        renamed.get(name, name): cache(partial(_value, archive, node))
        for name, node in nodes.items()
    }
    state: dict[str, Any] = {_LOADERS: loaders}
    for field in dataclasses.fields(saved_class):
        if field.name not in loaders:
            state[field.name] = _default(tag, field)
    return _with_state(saved_class, state)


def _default(tag: str, field: dataclasses.Field[Any]) -> Any:
    """Return the value of a field that the file lacks."""
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    if field.default is dataclasses.MISSING:
        raise ValueError(f"{tag} lacks {field.name}")
    return field.default


def _ordering_arrays(initialise: Callable[..., None]) -> Callable[..., None]:
    """Make a saved class's ``__init__`` keep its arrays in row order."""

    @wraps(initialise)
    def initialise_in_row_order(part: object, *arguments: Any, **keywords: Any) -> None:
        initialise(part, *arguments, **keywords)
        vars(part).update(_in_row_order(vars(part)))

    return initialise_in_row_order


def _in_row_order(values: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return the arrays among some values, laid out as they will be after loading.

    BLAS sums a product in another order if a matrix lies by columns, so a model would otherwise
    answer a little differently before and after it is saved.
    """
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    return {name: np.require(array, requirements="C") for name, array in arrays.items()}


def _field_values(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}


def _with_state(saved_class: type[T], state: dict[str, Any]) -> T:
    """Make an instance without its ``__init__``, which would need every field's value."""
    part = object.__new__(saved_class)
    vars(part).update(state)
    return part


def _for_pickle(part: Any) -> tuple[Callable[..., Any], tuple[type, dict[str, Any]]]:
    """Send a part to a Dask worker with all its fields read, as the worker may lack the file."""
    return _from_pickle, (type(part), _field_values(part))


def _from_pickle(saved_class: type[T], values: dict[str, Any]) -> T:
    # An array can lie unaligned in a message, and NumPy would then copy it at every look-up.
    arrays = {name: value.copy() for name, value in values.items() if isinstance(value, np.ndarray)}
    return _with_state(saved_class, values | arrays)
