"""The folder that ``apply`` writes: whose it is, and which of its tiles are whole."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import pandas as pd

from placelore import outputs
from placelore.errors import InputError
from placelore.text import TEXT

# Readers of a folder of Parquet pass over names that start with an underscore.
_JOB = "_job.json"
_WORK = "_work"
# A file is written under a draft's name first: a dot, its own stem, and eight random hex digits.
# The stem is that of the record, or a tile's name (an H3 cell in hex) and a number.
_DRAFT = re.compile(r"\.([0-9a-f]{15}-[0-9]+|_job)\.[0-9a-f]{8}\.(parquet|json)")


class File(TypedDict):
    """One Parquet file of a tile, with its number of grid cells and its size."""

    name: str
    cells: int
    bytes: int


class Done(TypedDict):
    """What a tile gave."""

    files: list[File]
    texts: int  # How many of its own texts are in a cell.


@dataclass
class Folder:
    """The output of one job. Its record lists every file, so no other is counted or removed."""

    path: Path
    job: str  # A fingerprint of all that the cells depend on.
    tiles: dict[str, Done] = field(default_factory=dict)
    finished: bool = False

    @property
    def work(self) -> Path:
        """Where the sorted rows are kept until the job is finished."""
        return self.path / _WORK

    def has(self, tile: str) -> bool:
        """Whether the tile was described, and its files are still as they were written."""
        if tile not in self.tiles:
            return False
        sizes = {self.path / file["name"]: file["bytes"] for file in self.tiles[tile]["files"]}
        return all(file.is_file() and file.stat().st_size == size for file, size in sizes.items())

    @property
    def whole(self) -> bool:
        """Whether there is nothing left to do."""
        return self.finished and all(map(self.has, self.tiles))

    def clear_work(self) -> None:
        """Start the work folder afresh. It holds the texts as they were written."""
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir(mode=0o700)  # Only its owner may read it.

    def add(self, tile: str, done: Done) -> None:
        """Record a tile that has been written."""
        self.tiles[tile] = done
        self.save()

    def finish(self) -> None:
        """Remove what only the work needed, and the drafts of any worker that was killed."""
        missing = [tile for tile in self.tiles if not self.has(tile)]
        if missing:
            raise InputError(
                f"{self.path}: the tile {missing[0]} was written, but is not there. If Dask wrote "
                "it, use a disk that all workers share. Give the same command again to go on."
            )
        shutil.rmtree(self.work)
        for file in self.path.iterdir():
            if _DRAFT.fullmatch(file.name):
                file.unlink()
        self.finished = True
        self.save()

    def save(self) -> None:
        """Write the record."""
        record = {"job": self.job, "finished": self.finished, "tiles": self.tiles}
        outputs.write_text(json.dumps(record), self.path / _JOB)

    def files(self) -> pd.DataFrame:
        """A row for each file that was written, with the columns ``tile, cells, file``."""
        rows = [
            (tile, file["cells"], str(self.path / file["name"]))
            for tile, done in sorted(self.tiles.items())
            for file in done["files"]
        ]
        return pd.DataFrame(rows, columns=["tile", "cells", "file"]).astype({"file": TEXT})


@contextmanager
def claimed(path: Path, job: str) -> Iterator[Folder]:
    """The folder as this job's, with what an earlier run of the same job did in it."""
    if not path.parent.is_dir() or path.is_file():
        raise InputError(f"{path}: name a folder to write in, within one that exists.")
    path.mkdir(exist_ok=True)
    with _locked(path):
        yield _claim(path, job)


def _claim(path: Path, job: str) -> Folder:
    """Go on with this job's folder, or start one. Stop if it holds anything else."""
    earlier = _recorded(path)
    if earlier is not None and earlier.job == job:
        return earlier
    if (path / _JOB).exists() and any(path.glob("*.parquet")):
        raise InputError(
            f"{path} holds the tiles of another atlas, grid or input. Name a new or empty folder."
        )
    if earlier is None and any(path.iterdir()):
        raise InputError(f"{path} holds other files. Name a new or empty folder.")
    # The folder is empty, or is that of a job which has no tile, as when a bad row stopped it.
    shutil.rmtree(path / _WORK, ignore_errors=True)
    folder = Folder(path, job)
    folder.save()
    return folder


def _recorded(path: Path) -> Folder | None:
    """The folder as its record describes it, or None if it has no record that can be read."""
    try:
        return Folder(path, **json.loads((path / _JOB).read_text("utf-8")))
    except (OSError, ValueError, TypeError):
        return None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep a second run out of the folder. The lock goes with the process, however that ends."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(path, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network disks have no locks.
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another run is writing in {path}. Let it end.") from None
        yield
    finally:
        os.close(handle)
