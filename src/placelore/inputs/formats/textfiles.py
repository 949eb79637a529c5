"""Text files, plain or packed: their encoding and their lines."""

import bz2
import gzip
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from placelore.errors import InputError

MAX_ROW_BYTES = 16 * 2**20
_SAMPLE_BYTES = 4 * 2**20
_MESSY = 0.2
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def packing(path: Path) -> str:
    """``.gz`` or ``.bz2`` for a packed file, whatever it is called, and "" for any other."""
    with path.open("rb") as stream:
        start = stream.read(10)
    return (
        ".gz"
        if start[:2] == b"\x1f\x8b"
        else ".bz2"
        if start[:3] + start[4:] == b"BZh1AY&SY"
        else ""
    )


def opened(path: Path) -> IO[bytes]:
    """A file's bytes, unpacked."""
    unpack: Any = {".gz": gzip.open, ".bz2": bz2.open}.get(packing(path))
    return unpack(path) if unpack else path.open("rb")


def encoding_of(path: Path) -> str:
    with opened(path) as stream:
        sample = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_ROW_BYTES)
        sample += b"\0" * (stream.read(1) == b"\0")  # The rest of a line break in UTF-16.
    found = charset_normalizer.from_bytes(
        sample, threshold=99, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # However messy the text, a byte order mark is no accident. Nor is valid UTF-8, unless it has the zeros of UTF-16.
    first_line = sample[:1000].split(b"\n")[0].split(b"\r")[0]
    first_line = sample[: len(first_line) + 2]  # With its line break, which in UTF-16 has a zero.
    sure = [
        text for text in found if text.bom or (text.encoding == "utf_8" and b"\0" not in first_line)
    ]
    for text in sure or [text for text in found if text.chaos < _MESSY]:
        return text.encoding
    raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")


def text_of(path: Path, encoding: str) -> IO[str]:
    return io.TextIOWrapper(
        opened(path), "utf-8-sig" if encoding == "utf_8" else encoding, newline=""
    )


def limited(text: IO[str], path: Path) -> Iterator[str]:
    """The lines that are left of a stream."""
    for line in iter(lambda: text.readline(MAX_ROW_BYTES), ""):
        if len(line) >= MAX_ROW_BYTES:
            raise InputError(f"{path} has a line longer than the limit of 16 MiB. Is this a table?")
        yield line


def lines_of(path: Path, encoding: str) -> Iterator[str]:
    with text_of(path, encoding) as text:
        yield from limited(text, path)


def encoding_note(encoding: str) -> str:
    return (
        ""
        if encoding.startswith("utf")
        else f"read as {encoding}; if letters look wrong, save it as UTF-8"
    )


def parsed(text: str, where: str, **how: Any) -> Any:
    try:
        return json.loads(text, **how)
    except ValueError as error:
        raise InputError(
            f"{where} is not valid JSON ({error}). Mend it, or export the file again."
        ) from None
