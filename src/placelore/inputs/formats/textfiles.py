"""Text files, plain or packed: their encoding and their lines."""

import bz2
import gzip
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import chardet

from placelore.errors import InputError

MAX_ROW_BYTES = 16 * 2**20
_SAMPLE_BYTES = 4 * 2**20
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "cp1252"
# Windows-1252 reads nearly any bytes, so it is believed only if it fits better than all of these.
_RIVALS = (
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp932"),
    *("cp949", "gb18030", "big5hkscs", "cp850", "cp866", "koi8-r", "mac-roman"),
)
# Numbers say nothing of a language, and would drown the few words of a table.
_WITHOUT_NUMBERS = bytes.maketrans(b"0123456789.,;", b" " * 13)
# Icelandic and Faroese have ð, þ and ý where Turkish has ğ, ş and ı. Only they have á, í, ó or ú.
_ICELANDIC_OR_TURKISH = re.compile("[ðþýÐÞÝ]".encode(_WESTERN))
_NOT_TURKISH = re.compile("[áéíóúæøÁÉÍÓÚÆØ]".encode(_WESTERN))
_FEWEST_OTHERS = 0.5  # There are at least so many of those for each such letter in Icelandic.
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


def encoding_of(path: Path, named: str | None) -> str:
    """The encoding of a text file, as told by its first few megabytes."""
    with opened(path) as stream:
        while True:
            sample = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_ROW_BYTES)
            # Whether --encoding applies to this file shows only at its first special letter.
            if not (named and sample and _is_plain(sample)):
                return encoding_in(sample, named, path)


def encoding_in(sample: bytes, named: str | None, label: object) -> str:
    """Unicode if the bytes are that; else the ``named`` encoding; else plainly Windows-1252."""
    if _is_plain(sample):
        return "utf-8"
    likeliest = chardet.detect(
        sample.translate(_WITHOUT_NUMBERS),
        max_bytes=len(sample),
        compat_names=False,
        include_encodings=[*_UNICODE, _WESTERN, *_RIVALS],
        no_match_encoding=_WESTERN,
    )["encoding"]
    if likeliest is None or likeliest in _UNICODE:
        return likeliest or named or "utf-8"
    if named:
        return named
    doubtful = len(_ICELANDIC_OR_TURKISH.findall(sample))
    if likeliest == _WESTERN and len(_NOT_TURKISH.findall(sample)) < _FEWEST_OTHERS * doubtful:
        likeliest = "cp1254"
    # Encodings share many letters, so another may win that reads these bytes in the same way.
    if sample.decode(likeliest, "replace") == sample.decode(_WESTERN, "ignore"):
        return _WESTERN
    raise InputError(
        f"{label} is not in UTF-8, nor plainly in Windows-1252. Name its encoding, or save it as "
        f"UTF-8. It looks most like --encoding {likeliest}."
    )


def _is_plain(sample: bytes) -> bool:
    """Whether bytes are ASCII, without the zeros of UTF-16."""
    return sample.isascii() and b"\0" not in sample


def text_of(path: Path, encoding: str) -> IO[str]:
    """A stream of a file's text, with its line endings as they are."""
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
    return "" if encoding.startswith("utf") else f"read as {encoding}"


def parsed(text: str, where: str, **how: Any) -> Any:
    """The value of a JSON text. ``where`` names it in an error; ``how`` goes to ``json.loads``."""
    try:
        return json.loads(text, **how)
    except ValueError as error:
        raise InputError(
            f"{where} is not valid JSON ({error}). Mend it, or export the file again."
        ) from None
