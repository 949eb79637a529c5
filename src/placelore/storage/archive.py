"""The model file: a zip of ``manifest.json``, ``.npy`` arrays and Parquet tables.

It holds no pickle, so opening a file runs no code.
"""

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
from typing import IO, Any, TypeAlias, cast

import numpy as np
import pandas as pd

from placelore import runtime
from placelore.errors import ModelFileError
from placelore.outputs import PathLike, replacing
from placelore.text import TEXT

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 32 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
# Members are stored and not deflated, so a real file unpacks to about its own size, even after it
# has been zipped again.
MAX_EXPANSION = 50
MAX_TABLE_CELLS = 2 * 10**9

_MANIFEST = "manifest.json"
_KINDS = ("atlas", "guide")

# Each member starts at a multiple of this, as the values within a .npy file do. A mapped array can
# then be used where it lies.
_ALIGNMENT = 64
# These sizes, in bytes, are from sections 4.3.7 and 4.5.3 of the zip specification.
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20
# The extra field that pads a header: its id, the length of its contents, and the alignment.
_PADDING_FIELD = struct.Struct("<HHH")
_PADDING_FIELD_ID = 0xD935
# A local header ends with the lengths of the name and of the extra fields that follow it.
_NAME_AND_EXTRA_LENGTHS = struct.Struct("<HH")

_LONGEST_NPY_HEADER_BYTES = 2**16 + 10  # In version 1.0 of that format.
_BYTES_PER_READ = 2**18

# What the libraries raise on a damaged file.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
)

Member: TypeAlias = np.ndarray | pd.DataFrame

_open_archives: "weakref.WeakSet[Archive]" = weakref.WeakSet()


class _Map(mmap.mmap):
    """A mapped file that ``zipfile`` can read. Unlike a descriptor, it has its own position."""

    def seekable(self) -> bool:
        return True


class Archive:
    """An open model file of any format version. Members are read when first asked for, and kept.

    Args:
        path: The file.
        descriptor: That of an open copy of the file, to map in its place. The copy must never
            change. Arrays are then views of it, which processes share.

    Attributes:
        version: The format version.
        kind: Either "atlas" or "guide".
    """

    def __init__(self, path: PathLike, *, descriptor: int | None = None) -> None:
        self.path = Path(path).expanduser()
        if descriptor is None and not self.path.is_file():
            raise ModelFileError(
                f"{self.path}: no such file. `placelore embed` and `placelore fit` make models."
            )
        self._read: dict[str, Member] = {}
        self._lock = threading.Lock()
        self._map: _Map | None = None
        with self.reading():
            if descriptor is None:
                self._zip = zipfile.ZipFile(self.path)
                self._check_size(self.path.stat().st_size)
            else:
                self._map = _Map(descriptor, 0, access=mmap.ACCESS_COPY)
                self._zip = zipfile.ZipFile(cast(IO[bytes], self._map))
                self._check_size(len(self._map))

            self.manifest: dict[str, Any] = json.loads(self._zip.read(_MANIFEST))
            self.version: int = self.manifest["format_version"]
            if self.version > FORMAT_VERSION:
                raise ModelFileError(
                    f"{self.path} has format version {self.version}, and this placelore reads up "
                    f"to {FORMAT_VERSION}. Upgrade placelore."
                )
            self.kind: str = self.manifest["kind"]
            self._files = {name.rsplit(".", 1)[0]: name for name in self.manifest["members"]}
            missing = set(self._files.values()) - set(self._zip.namelist())
            if self.kind not in _KINDS or missing:
                raise ValueError("parts are missing")
        _open_archives.add(self)

    def _check_size(self, bytes_on_disk: int) -> None:
        """Refuse a file that would fill the memory as it is unpacked."""
        unpacked = sum(member.file_size for member in self._zip.infolist())
        limit = min(MAX_UNPACKED_BYTES, MAX_EXPANSION * bytes_on_disk)
        if unpacked > limit or self._zip.getinfo(_MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise ModelFileError(
                f"{self.path} would unpack to {unpacked:,} bytes, past the limit for a model file."
            )

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> Any:
        """Return the array or table of this name. Treat it as read-only."""
        with self._lock, self.reading():
            if name not in self._read:
                self._read[name] = self._member(self._zip.getinfo(self._files[name]))
            return self._read[name]

    def read_all(self) -> None:
        """Read every member, so that damage shows now, and let go of the file."""
        for name in self._files:
            self[name]
        self.close()

    def close(self) -> None:
        """Let go of the file. Members that were not read can no longer be."""
        self._zip.close()
        _open_archives.discard(self)

    def _member(self, info: zipfile.ZipInfo) -> Member:
        if not info.filename.endswith(".npy"):
            return _table(self._zip.read(info))  # Reading it whole checks its CRC.
        if self._map and info.compress_type == zipfile.ZIP_STORED:
            data = _in_place(self._map, info)
        else:
            data = self._copied(info)
        return np.require(_array(data), requirements=("ALIGNED", "C"))

    def _copied(self, info: zipfile.ZipInfo) -> memoryview:
        """Return a member's bytes in a writable buffer.

        Reading them in pieces takes half the time and memory of one read and a copy.
        """
        data = np.zeros(info.file_size, np.uint8).data
        with self._zip.open(info) as stream:
            starts = range(0, len(data), _BYTES_PER_READ)
            pieces = (data[start : start + _BYTES_PER_READ] for start in starts)
            if sum(map(stream.readinto, pieces)) < len(data):  # type: ignore[attr-defined]
                raise EOFError(f"{info.filename} is cut short")
        return data

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn the ways in which a file can be damaged into one message."""
        try:
            yield
        except _DAMAGE as error:
            raise ModelFileError(
                f"{self.path} is not a placelore model, or is damaged or truncated ({error}). "
                "Copy or build it again."
            ) from error


def write(
    path: PathLike, manifest: Mapping[str, Any], members: Mapping[str, Member], private: bool
) -> None:
    """Write the file beside its target, then rename it. One model always gives the same bytes.

    Args:
        path: The target.
        manifest: What the manifest holds, beside the format version and the list of members.
        members: The arrays and tables, by name.
        private: Whether only its owner may read the file.
    """
    files = {name: _file_name(name, member) for name, member in members.items()}
    manifest = {"format_version": FORMAT_VERSION, **manifest, "members": list(files.values())}
    _let_go_of(path)
    tables = {name: member for name, member in members.items() if isinstance(member, pd.DataFrame)}
    packed_tables = dict(zip(tables, runtime.parallel(_as_parquet, tables.values()), strict=True))
    with (
        replacing(path, private) as draft,
        draft.open("wb") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name, member in members.items():
            entry = _aligned_entry(files[name], archive.start_dir)
            with archive.open(entry, "w", force_zip64=True) as stream:
                if name in packed_tables:
                    stream.write(packed_tables[name])
                else:
                    array = np.require(member, requirements="C")
                    np.lib.format.write_array(stream, array, allow_pickle=False)


def _file_name(name: str, member: Member) -> str:
    return f"{name}.npy" if isinstance(member, np.ndarray) else f"{name}.parquet"


def _let_go_of(path: PathLike) -> None:
    """Finish reading every archive of this file, since Windows cannot replace one that is open."""
    target = Path(path).expanduser().resolve()
    for archive in list(_open_archives):
        if archive.path.resolve() == target:
            archive.read_all()


def _aligned_entry(file_name: str, header_start: int) -> zipfile.ZipInfo:
    """Make a zip entry whose header is padded, so that its contents start aligned."""
    entry = zipfile.ZipInfo(file_name)
    fields_bytes = _ZIP64_FIELD_BYTES + _PADDING_FIELD.size
    header_bytes = _LOCAL_HEADER_BYTES + len(entry.filename.encode()) + fields_bytes
    padding = -(header_start + header_bytes) % _ALIGNMENT
    contents_bytes = 2 + padding  # The alignment itself takes two bytes.
    field = _PADDING_FIELD.pack(_PADDING_FIELD_ID, contents_bytes, _ALIGNMENT)
    entry.extra = field + bytes(padding)
    return entry


def _as_parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False, compression="zstd")


def _in_place(file: mmap.mmap, info: zipfile.ZipInfo) -> memoryview:
    """Return a stored member's bytes where they lie in the mapped file."""
    header_end = info.header_offset + _LOCAL_HEADER_BYTES
    lengths = _NAME_AND_EXTRA_LENGTHS.unpack_from(file, header_end - _NAME_AND_EXTRA_LENGTHS.size)
    start = header_end + sum(lengths)
    data = memoryview(file)[start : start + info.file_size]
    if zlib.crc32(data) != info.CRC:
        raise ValueError(f"bad CRC-32 for {info.filename}")
    return data


def _array(data: memoryview) -> np.ndarray:
    """Return the array in the bytes of a .npy file, without copying it."""
    header = io.BytesIO(data[:_LONGEST_NPY_HEADER_BYTES])
    np.lib.format.read_magic(header)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(header)
    # NumPy refuses an array of objects here, and a shape that is larger than the data.
    flat = np.frombuffer(data, dtype, count=math.prod(shape), offset=header.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")


def _table(data: bytes) -> pd.DataFrame:
    """Return the table in the bytes of a Parquet file, unless it is past the limits."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    metadata = file.metadata
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    unpacked = sum(group.total_byte_size for group in groups)
    if unpacked > MAX_UNPACKED_BYTES or metadata.num_rows * metadata.num_columns > MAX_TABLE_CELLS:
        raise ValueError("a table in it is past the size limit")
    text_types = {pa.string(): TEXT, pa.large_string(): TEXT}
    return file.read(use_threads=False).to_pandas(types_mapper=text_types.get, use_threads=False)
