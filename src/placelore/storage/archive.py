"""The model file: a zip of ``manifest.json``, ``.npy`` arrays and Parquet tables. No pickle."""

import io
import json
import math
import mmap
import struct
import threading
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import ModelFileError
from placelore.outputs import PathLike, replacing
from placelore.text import TEXT

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 32 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
MAX_EXPANSION = (
    50  # Members are stored, not deflated, so a real file stays near 1 even if it is zipped again.
)
MAX_TABLE_CELLS = 2 * 10**9

_ALIGNMENT = (
    64  # As that of the values within a .npy file, so that they can be used where they lie.
)
_LOCAL_HEADER, _ZIP64_FIELD = 30, 20  # Bytes, by sections 4.3.7 and 4.5.3 of the zip specification.
_PADDING_FIELD = 0xD935
_PIECE = 2**18

Member: TypeAlias = np.ndarray | pd.DataFrame

_open: "weakref.WeakSet[Archive]" = weakref.WeakSet()


class _Map(mmap.mmap):
    """A mapped file that ``zipfile`` can read. Unlike a descriptor, it has a position of its own."""

    def seekable(self) -> bool:
        return True


class Archive:
    """An open model file of any format version. Members are read when first asked for, and then kept.

    ``descriptor`` is that of an open copy to map instead, which must never change. Arrays
    are then views of that copy, which processes share.
    """

    def __init__(self, path: PathLike, *, descriptor: int | None = None) -> None:
        self.path = file = Path(path).expanduser()
        if descriptor is None and not file.is_file():
            raise ModelFileError(
                f"{file}: no such file. `placelore embed` and `placelore fit` make models."
            )
        self._read: dict[str, Member] = {}
        self._lock = threading.Lock()
        with self.reading():
            self._map = None if descriptor is None else _Map(descriptor, 0, access=mmap.ACCESS_COPY)
            self._zip = zipfile.ZipFile(file if self._map is None else self._map)
            size = file.stat().st_size if self._map is None else len(self._map)
            unpacked = sum(member.file_size for member in self._zip.infolist())
            limit = min(MAX_UNPACKED_BYTES, MAX_EXPANSION * size)
            if (
                unpacked > limit
                or self._zip.getinfo("manifest.json").file_size > MAX_MANIFEST_BYTES
            ):
                raise ModelFileError(
                    f"{file} would unpack to {unpacked:,} bytes, past the limit for a model file."
                )
            self.manifest: dict[str, Any] = json.loads(self._zip.read("manifest.json"))
            self.version: int = self.manifest["format_version"]
            if self.version > FORMAT_VERSION:
                raise ModelFileError(
                    f"{file} has format version {self.version}, and this placelore reads up to {FORMAT_VERSION}. "
                    "Upgrade placelore."
                )
            self.kind: str = self.manifest["kind"]
            self._files = {name.rsplit(".", 1)[0]: name for name in self.manifest["members"]}
            if self.kind not in ("atlas", "guide") or not set(self._files.values()) <= set(
                self._zip.namelist()
            ):
                raise ValueError("parts are missing")
        _open.add(self)

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> Any:
        """The array or table of this name. Treat it as read-only."""
        with self._lock, self.reading():
            if name not in self._read:
                self._read[name] = self._member(self._zip.getinfo(self._files[name]))
            return self._read[name]

    def read_all(self) -> None:
        """Read every member, so that damage shows now, and let go of the file."""
        for name in self._files:
            self[name]
        self._zip.close()

    def _member(self, info: zipfile.ZipInfo) -> Member:
        if not info.filename.endswith(".npy"):
            return _table(self._zip.read(info))  # Reading it whole checks its CRC.
        data = (
            _within(self._map, info)
            if self._map and info.compress_type == zipfile.ZIP_STORED
            else self._copied(info)
        )
        return np.require(_array(data), requirements=("ALIGNED", "C"))

    def _copied(self, info: zipfile.ZipInfo) -> memoryview:
        """A member's bytes, writable. In pieces, it takes half the time and memory of a read and a copy."""
        data = np.zeros(info.file_size, np.uint8).data
        with self._zip.open(info) as stream:
            pieces = (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
            if sum(map(stream.readinto, pieces)) < len(data):  # type: ignore[attr-defined]
                raise EOFError(f"{info.filename} is cut short")
        return data

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn the ways in which a file can be damaged into one message."""
        damage = (
            zipfile.BadZipFile,
            zlib.error,
            struct.error,
            EOFError,
            OSError,
            LookupError,
            ValueError,
            TypeError,
        )
        try:
            yield
        except (*damage, RuntimeError) as error:
            raise ModelFileError(
                f"{self.path} is not a placelore model, or is damaged or truncated ({error}). Copy or build it again."
            ) from error


def write(
    path: PathLike, manifest: Mapping[str, Any], members: Mapping[str, Member], private: bool
) -> None:
    """Write the file beside its target, then rename it. The same model always gives the same bytes."""
    files = {
        name: f"{name}.{'npy' if isinstance(one, np.ndarray) else 'parquet'}"
        for name, one in members.items()
    }
    manifest = {"format_version": FORMAT_VERSION, **manifest, "members": list(files.values())}
    for opened in list(_open):  # Windows cannot replace a file that is open.
        if opened.path.resolve() == Path(path).expanduser().resolve():
            opened.read_all()
    tables = {name: one for name, one in members.items() if isinstance(one, pd.DataFrame)}
    packed = dict(zip(tables, runtime.parallel(_packed, tables.values()), strict=True))
    with (
        replacing(path, private) as draft,
        draft.open("wb") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=1))
        for name, member in members.items():
            info = zipfile.ZipInfo(files[name])
            before = (
                archive.start_dir + _LOCAL_HEADER + len(info.filename.encode()) + _ZIP64_FIELD + 6
            )
            padding = -before % _ALIGNMENT
            info.extra = struct.pack("<HHH", _PADDING_FIELD, padding + 2, _ALIGNMENT) + bytes(
                padding
            )
            with archive.open(info, "w", force_zip64=True) as stream:
                if isinstance(member, np.ndarray):
                    np.lib.format.write_array(
                        stream, np.require(member, requirements="C"), allow_pickle=False
                    )
                else:
                    stream.write(packed[name])


def _packed(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False, compression="zstd")


def _within(file: mmap.mmap, info: zipfile.ZipInfo) -> memoryview:
    """A stored member's bytes, where they lie."""
    start = info.header_offset + _LOCAL_HEADER
    start += sum(struct.unpack("<HH", file[start - 4 : start]))
    data = memoryview(file)[start : start + info.file_size]
    if zlib.crc32(data) != info.CRC:
        raise ValueError(f"bad CRC-32 for {info.filename}")
    return data


def _array(data: memoryview) -> np.ndarray:
    stream = io.BytesIO(data[: 2**16 + 10])  # The longest header of version 1.0.
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    flat = np.frombuffer(
        data, dtype, math.prod(shape), stream.tell()
    )  # Refuses objects, and a shape that lies.
    return flat.reshape(shape, order="F" if fortran else "C")


def _table(data: bytes) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    meta = file.metadata
    unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
    if unpacked > MAX_UNPACKED_BYTES or meta.num_rows * meta.num_columns > MAX_TABLE_CELLS:
        raise ValueError("a table in it is past the size limit")
    texts = dict.fromkeys((pa.string(), pa.large_string()), TEXT)
    return file.read(use_threads=False).to_pandas(types_mapper=texts.get, use_threads=False)
