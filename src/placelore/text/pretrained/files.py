"""The files of a Hugging Face model, in a folder or on the hub."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from placelore import runtime
from placelore.errors import InputError

_LFS = b"version https://git-lfs"
_LONGEST_HEADER = 100_000_000  # The format's own limit.
_TYPES = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "BF16": "<u2",
    "I64": "<i8",
    "I32": "<i4",
    "I16": "<i2",
    "I8": "i1",
}


class Tensor:
    """An array in a safetensors file. It stays on disk, and indexing it gives float32.

    The safetensors library is not used, as it gives NumPy no bfloat16, and would copy a whole token table.
    """

    def __init__(self, data: np.ndarray, entry: dict[str, Any]) -> None:
        start, end = entry["data_offsets"]
        if not 0 <= start <= end <= len(data):
            raise ValueError("it is cut short")
        self.data, self.type, self.shape = data[start:end], entry["dtype"], tuple(entry["shape"])

    def __getitem__(self, rows: Any) -> np.ndarray:
        if self.type not in _TYPES:
            raise ValueError(
                f"its weights are of the type {self.type}, and only {', '.join(_TYPES)} can be read"
            )
        values = self.data.view(_TYPES[self.type]).reshape(self.shape)[rows]
        if self.type == "BF16":  # The upper half of a float32.
            return (values.astype(np.uint32) << 16).view(np.float32)
        return np.require(values, np.float32, "A")


class ModelFiles:
    """A model's folder, or its name on the hub. Unless ``download``, a name is looked for in the hub's cache alone."""

    def __init__(self, source: str, download: bool) -> None:
        folder = Path(source).expanduser()
        self.folder = folder.resolve() if folder.is_dir() else None
        self.source, self.download = str(self.folder or source), download
        if self.folder is None and not re.fullmatch(
            r"\w[\w.-]*/[\w.-]+(?<!\.txt|\.vec|\.bin)(?<!\.gz)", source
        ):
            raise InputError(
                f"{source}: no such file or folder, and not a Hugging Face name such as OWNER/MODEL."
            )

    def find(self, name: str) -> Path | None:
        """One of the model's files, if it has it."""
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{self.source}: it names a file outside its folder, {name}.")
        path = self.folder / name if self.folder else self._from_hub(Path(name).as_posix())
        if path is None or not path.is_file():
            return None
        return no_pointer(path)

    def _from_hub(self, name: str) -> Path | None:
        hub, errors = (
            runtime.optional(module, "hub")
            for module in ("huggingface_hub", "huggingface_hub.errors")
        )
        cached = hub.try_to_load_from_cache(self.source, name)
        if (
            cached is not None or not self.download
        ):  # The cache also remembers that the hub has no such file.
            return Path(cached) if isinstance(cached, str) else None
        try:
            return Path(hub.hf_hub_download(self.source, name))
        except (OSError, ValueError, errors.EntryNotFoundError) as error:
            reply = getattr(
                error.__cause__ or error, "response", None
            )  # A mirror's plain 404 comes wrapped.
            if (
                reply is not None
                and reply.status_code == 404
                and not isinstance(error, errors.RepositoryNotFoundError)
            ):
                return None
            if isinstance(error, OSError) and error.filename:
                raise InputError(
                    f"{self.source}: cannot write to the Hugging Face cache, {hub.constants.HF_HUB_CACHE} "
                    f"({error.strerror}). Set HF_HUB_CACHE to a folder that can be written."
                ) from error
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(
                f"{self.source}: cannot download it ({cause}). Check the name and the network."
            ) from error

    def json(self, name: str) -> Any:
        """What a JSON file holds; None if there is no such file."""
        path = self.find(name)
        try:
            return json.loads(path.read_text("utf-8")) if path else None
        except ValueError as error:
            raise InputError(f"{path} is not JSON ({error}).") from error

    @cached_property
    def modules(self) -> list[tuple[str, str]]:
        """The steps of a sentence-transformers model, each as its class and its folder. Other models have none."""
        return [
            (one["type"].rpartition(".")[2], one["path"] or ".")
            for one in self.json("modules.json") or []
        ]

    @cached_property
    def main(self) -> str:
        """The folder, within the model's, of the weights and the tokeniser."""
        return self.modules[0][1] if self.modules else "."

    @cached_property
    def tokeniser(self) -> str:
        """The name of the tokeniser's file."""
        if self.find(name := f"{self.main}/tokenizer.json"):
            return name
        raise InputError(
            f"{self.source} has no tokenizer.json. Is it a Hugging Face model of text?"
        )

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """The weights, from one file or from shards."""
        whole = f"{self.main}/model.safetensors"
        index = None if self.find(whole) else self.json(f"{whole}.index.json")
        tensors: dict[str, Tensor] = {}
        for name in (
            sorted({f"{self.main}/{shard}" for shard in index["weight_map"].values()})
            if index
            else [whole]
        ):
            if not (path := self.find(name)):
                raise InputError(
                    f"{self.source} has no {Path(name)}. Weights are read from safetensors files only."
                )
            tensors |= _tensors(path)
        return tensors


def no_pointer(path: Path) -> Path:
    """The path, unless a clone without Git LFS left a few lines there in place of the file."""
    with path.open("rb") as stream:
        if stream.read(len(_LFS)) == _LFS:
            raise InputError(
                f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in that clone."
            )
    return path


def _tensors(path: Path) -> dict[str, Tensor]:
    """The format is the length of a JSON header in 8 bytes, the header, and the arrays."""
    try:
        data = np.asarray(np.memmap(path, np.uint8, "r"))
        size = int.from_bytes(data[:8].tobytes(), "little")
        if size > min(_LONGEST_HEADER, len(data) - 8):
            raise ValueError("it has no header")
        header = json.loads(data[8 : 8 + size].tobytes())
        return {
            name: Tensor(data[8 + size :], entry)
            for name, entry in header.items()
            if name != "__metadata__"
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole safetensors file ({error}). Download it again."
        ) from error
