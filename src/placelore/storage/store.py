"""The model file: a zip of ``manifest.json``, ``.npy`` arrays and Parquet tables. No pickle."""

import io
import json
import math
import threading
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from placelore.errors import ModelFileError
from placelore.outputs import PathLike, replacing

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 32 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
MAX_EXPANSION = 50  # Members are stored, not deflated, so a real file stays near 1 even if it is zipped again.
MAX_TABLE_CELLS = 2 * 10**9

Part: TypeAlias = np.ndarray | pd.DataFrame


class Store:
    """A model's manifest and its named arrays and tables. Parts of an opened file load when first used."""

    def __init__(self, manifest: dict[str, Any], parts: Mapping[str, Part] | None = None) -> None:
        self.manifest = manifest
        self.path: Path | None = None
        self._parts = dict(parts or {})
        self._members: dict[str, str] = {}
        self._archive: zipfile.ZipFile | None = None
        self._lock = threading.Lock()

    @classmethod
    def open(cls, path: PathLike) -> "Store":
        """Open a model file and check its manifest."""
        file = Path(path).expanduser()
        if not file.is_file():
            raise ModelFileError(f"{file}: no such file. `placelore embed` and `placelore fit` make models.")
        with _reading(file):
            archive = zipfile.ZipFile(file)
            unpacked = sum(member.file_size for member in archive.infolist())
            limit = min(MAX_UNPACKED_BYTES, MAX_EXPANSION * file.stat().st_size)
            if unpacked > limit or archive.getinfo("manifest.json").file_size > MAX_MANIFEST_BYTES:
                raise ModelFileError(f"{file} would unpack to {unpacked:,} bytes, past the limit for a model file.")
            store = cls(json.loads(archive.read("manifest.json")))
            version = store.manifest["format_version"]
            if version > FORMAT_VERSION:
                raise ModelFileError(
                    f"{file} has format version {version}, and this placelore reads up to {FORMAT_VERSION}. "
                    "Upgrade placelore."
                )
            store._members = {name.rsplit(".", 1)[0]: name for name in store.manifest.pop("members")}
            if store.kind not in ("atlas", "guide") or not set(store._members.values()) <= set(archive.namelist()):
                raise ValueError("parts are missing")
        store.path, store._archive = file, archive
        return store

    @property
    def kind(self) -> str:
        """``"atlas"`` or ``"guide"``."""
        return self.manifest["kind"]

    def __contains__(self, name: str) -> bool:
        return name in self._parts or name in self._members

    def names(self) -> list[str]:
        """The names of all parts."""
        return sorted({*self._parts, *self._members})

    def __getitem__(self, name: str) -> Any:
        """The array or table of this name. Treat it as read-only."""
        with self._lock:
            if name not in self._parts:
                with _reading(self.path):
                    self._parts[name] = self._load(self._members[name])
            return self._parts[name]

    def replace(self, parts: Mapping[str, Part] | None = None, **manifest: Any) -> "Store":
        """A new store with some parts and manifest entries changed."""
        changed = dict(parts or {})
        kept = {name: self[name] for name in self.names() if name not in changed}
        return Store({**self.manifest, **manifest}, kept | changed)

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return _received, (self.manifest, {name: self[name] for name in self.names()})

    def save(self, path: PathLike) -> None:
        """Write the file beside its target, then rename it. The same model always gives the same bytes."""
        parts = {name: self[name] for name in self.names()}
        if self._archive:  # Windows cannot replace a file that is open.
            self._archive.close()
        members = {
            name: f"{name}.{'npy' if isinstance(part, np.ndarray) else 'parquet'}" for name, part in parts.items()
        }
        manifest = {**self.manifest, "format_version": FORMAT_VERSION, "members": list(members.values())}
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=1))
            for name, part in parts.items():
                with archive.open(zipfile.ZipInfo(members[name]), "w", force_zip64=True) as member:
                    if isinstance(part, np.ndarray):
                        np.lib.format.write_array(member, part, allow_pickle=False)
                    else:
                        member.write(part.to_parquet(index=False, compression="zstd"))

    def _load(self, member: str) -> Part:
        assert self._archive is not None
        data = self._archive.read(member)  # ReadOptions it whole checks its CRC.
        return _array(data) if member.endswith(".npy") else _table(data)


def _received(manifest: dict[str, Any], parts: dict[str, Part]) -> Store:
    """Arrays from another process can lie unaligned in its message, and NumPy would then copy them at each look-up."""
    return Store(
        manifest, {name: part.copy() if isinstance(part, np.ndarray) else part for name, part in parts.items()}
    )


def _array(data: bytes) -> np.ndarray:
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())  # Refuses objects, and a shape that lies.
    return flat.reshape(shape, order="F" if fortran else "C").copy(order="C")


def _table(data: bytes) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    meta = file.metadata
    unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
    if unpacked > MAX_UNPACKED_BYTES or meta.num_rows * meta.num_columns > MAX_TABLE_CELLS:
        raise ValueError("a table in it is past the size limit")
    return file.read().to_pandas()


@contextmanager
def _reading(path: Path | None) -> Iterator[None]:
    damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError, TypeError, RuntimeError)
    try:
        yield
    except damage as error:
        raise ModelFileError(
            f"{path} is not a placelore model, or is damaged or truncated ({error}). Copy or build it again."
        ) from error
