"""Text files, plain or packed: their encoding and their lines."""

import bz2
import gzip
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import charset_normalizer

from placelore.errors import InputError

MAX_ROW_BYTES = 16 * 2**20
_SAMPLE_BYTES = 4 * 2**20
_FIRST_LINE_BYTES = 1000
_MAX_CHAOS = 0.2  # How much of a text may look garbled, as charset_normalizer measures it.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_GZIP_START = re.compile(rb"\x1f\x8b")
_BZIP2_START = re.compile(rb"(?s)BZh.1AY&SY")


def packing(path: Path) -> str:
    """``.gz`` or ``.bz2`` for a packed file, whatever it is called, and "" for any other."""
    with path.open("rb") as stream:
        start = stream.read(10)
    if _GZIP_START.match(start):
        return ".gz"
    if _BZIP2_START.match(start):
        return ".bz2"
    return ""


def opened(path: Path) -> IO[bytes]:
    """A stream of a file's bytes, unpacked."""
    ending = packing(path)
    if ending == ".gz":
        return cast(IO[bytes], gzip.open(path))
    if ending == ".bz2":
        return bz2.open(path)
    return path.open("rb")


def encoding_of(path: Path) -> str:
    """The encoding of a text file, as told by its first few megabytes."""
    with opened(path) as stream:
        sample = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_ROW_BYTES)
        if stream.read(1) == b"\0":
            sample += b"\0"  # The rest of a line break in UTF-16.
    readings = charset_normalizer.from_bytes(
        sample, threshold=99, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )

    # However garbled the text, a byte order mark is no accident. Nor is valid UTF-8, unless it
    # has the zeros of UTF-16.
    for reading in readings:
        if reading.bom or (reading.encoding == "utf_8" and not _has_zeros(sample)):
            return reading.encoding
    for reading in readings:
        if reading.chaos < _MAX_CHAOS:
            return reading.encoding
    raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")


def _has_zeros(sample: bytes) -> bool:
    """Whether the first line or its line break has a zero byte, as it always does in UTF-16."""
    first_line = re.split(rb"[\r\n]", sample[:_FIRST_LINE_BYTES])[0]
    return b"\0" in sample[: len(first_line) + 2]


def text_of(path: Path, encoding: str) -> IO[str]:
    """A stream of a file's text, with its line endings as they are and no byte order mark."""
    if encoding == "utf_8":
        encoding = "utf-8-sig"
    return io.TextIOWrapper(opened(path), encoding, newline="")


def limited(text: IO[str], path: Path) -> Iterator[str]:
    """The lines that are left of a stream. One that is too long is an error."""
    while line := text.readline(MAX_ROW_BYTES):
        if len(line) >= MAX_ROW_BYTES:
            raise InputError(f"{path} has a line longer than the limit of 16 MiB. Is this a table?")
        yield line


def lines_of(path: Path, encoding: str) -> Iterator[str]:
    """The lines of a file, each with its ending."""
    with text_of(path, encoding) as text:
        yield from limited(text, path)


def encoding_note(encoding: str) -> str:
    """What the account says of an encoding. Unicode needs no remark."""
    if encoding.startswith("utf"):
        return ""
    return f"read as {encoding}; if letters look wrong, save it as UTF-8"


def parsed(text: str, where: str, **how: Any) -> Any:
    """The value of a JSON text. ``where`` names it in an error; ``how`` goes to ``json.loads``."""
    try:
        return json.loads(text, **how)
    except ValueError as error:
        raise InputError(
            f"{where} is not valid JSON ({error}). Mend it, or export the file again."
        ) from None
