"""The files of a Hugging Face model, in a folder or on the hub."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from placelore import runtime
from placelore.errors import InputError

# OWNER/MODEL, unless it looks like the path of a file of word vectors.
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.txt|\.vec|\.bin)(?<!\.gz)")
_NOT_FOUND = 404
_LFS_POINTER = b"version https://git-lfs"

# A safetensors file is the length of a JSON header, the header, and then the arrays.
_LENGTH_BYTES = 8
_LONGEST_HEADER = 100_000_000  # The format's own limit.
_NUMPY_TYPES = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "BF16": "<u2",  # NumPy has no such type, so its bits are read as an integer.
    "I64": "<i8",
    "I32": "<i4",
    "I16": "<i2",
    "I8": "i1",
}


class Tensor:
    """An array in a safetensors file. It stays on disk, and indexing it gives float32.

    The safetensors library is not used, as it gives NumPy no bfloat16, and would copy a whole
    token table.

    Args:
        data: The bytes of the file after its header.
        entry: What the header says of this array.
    """

    def __init__(self, data: np.ndarray, entry: dict[str, Any]) -> None:
        start, end = entry["data_offsets"]
        if not 0 <= start <= end <= len(data):
            raise ValueError("it is cut short")
        self.data = data[start:end]
        self.type = entry["dtype"]
        self.shape = tuple(entry["shape"])

    def __getitem__(self, rows: int | slice | np.ndarray) -> np.ndarray:
        if self.type not in _NUMPY_TYPES:
            readable = ", ".join(_NUMPY_TYPES)
            raise ValueError(
                f"its weights are of the type {self.type}, and only {readable} can be read"
            )
        array = self.data.view(_NUMPY_TYPES[self.type]).reshape(self.shape)
        values = array[rows]
        if self.type == "BF16":  # It is the upper half of a float32.
            return (values.astype(np.uint32) << 16).view(np.float32)
        return np.require(values, np.float32, ["ALIGNED"])


class Module(NamedTuple):
    """A step of a sentence-transformers model."""

    kind: str  # The name of its class, such as "Transformer" or "Pooling".
    folder: str


class ModelFiles:
    """Finds and reads the files of one model.

    Args:
        source: The model's folder, or its name on the hub.
        download: Whether to fetch files from the hub. If not, only its cache is searched.
    """

    def __init__(self, source: str, download: bool) -> None:
        self.download = download
        self.source = source
        self.folder: Path | None = None
        path = Path(source).expanduser()
        if path.is_dir():
            self.folder = path.resolve()
            self.source = str(self.folder)
        elif not _HUB_NAME.fullmatch(source):
            raise InputError(
                f"{source}: no such file or folder, and not a Hugging Face name such as "
                "OWNER/MODEL."
            )

    def find(self, name: str) -> Path | None:
        """Return the path of one of the model's files, or None if it has no such file."""
        relative = Path(name)
        if relative.is_absolute() or ".." in relative.parts:
            raise InputError(f"{self.source}: it names a file outside its folder, {name}.")
        path = self.folder / name if self.folder else self._from_hub(relative.as_posix())
        if path is None or not path.is_file():
            return None
        refuse_lfs_pointer(path)
        return path

    def json(self, name: str) -> Any:
        """Return what one of the model's JSON files holds, or None if it has no such file."""
        path = self.find(name)
        if path is None:
            return None
        try:
            return json.loads(path.read_text("utf-8"))
        except ValueError as error:
            raise InputError(f"{path} is not JSON ({error}).") from error

    @cached_property
    def modules(self) -> list[Module]:
        """The steps of a sentence-transformers model. Other models have none."""
        modules = []
        for entry in self.json("modules.json") or []:
            _, _, kind = entry["type"].rpartition(".")
            modules.append(Module(kind, entry["path"] or "."))
        return modules

    @cached_property
    def main_folder(self) -> str:
        """The folder, within the model's, of the weights and the tokeniser."""
        return self.modules[0].folder if self.modules else "."

    @cached_property
    def tokeniser_file(self) -> str:
        """The name of the tokeniser's file."""
        name = f"{self.main_folder}/tokenizer.json"
        if not self.find(name):
            raise InputError(
                f"{self.source} has no tokenizer.json. Is it a Hugging Face model of text?"
            )
        return name

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """The weights, by name."""
        tensors: dict[str, Tensor] = {}
        for name in self._weight_files():
            path = self.find(name)
            if path is None:
                raise InputError(
                    f"{self.source} has no {Path(name)}. Weights are read from safetensors files "
                    "only."
                )
            tensors |= _read_tensors(path)
        return tensors

    def _weight_files(self) -> list[str]:
        """Name the one file of weights, or the shards that an index lists."""
        whole = f"{self.main_folder}/model.safetensors"
        if self.find(whole):
            return [whole]
        index = self.json(f"{whole}.index.json")
        if not index:
            return [whole]
        shards = set(index["weight_map"].values())
        return [f"{self.main_folder}/{shard}" for shard in sorted(shards)]

    def _from_hub(self, name: str) -> Path | None:
        hub = runtime.optional("huggingface_hub", "hub")
        hub_errors = runtime.optional("huggingface_hub.errors", "hub")
        cached = hub.try_to_load_from_cache(self.source, name)
        if isinstance(cached, str):
            return Path(cached)
        # Any other answer but None means that the cache knows the hub to have no such file.
        if cached is not None or not self.download:
            return None

        try:
            return Path(hub.hf_hub_download(self.source, name))
        except (OSError, ValueError, hub_errors.EntryNotFoundError) as error:
            cause = error.__cause__ or error  # A mirror's plain 404 comes wrapped.
            response = getattr(cause, "response", None)
            is_not_found = response is not None and response.status_code == _NOT_FOUND
            if is_not_found and not isinstance(error, hub_errors.RepositoryNotFoundError):
                return None
            if isinstance(error, OSError) and error.filename:
                raise InputError(
                    f"{self.source}: cannot write to the Hugging Face cache, "
                    f"{hub.constants.HF_HUB_CACHE} ({error.strerror}). Set HF_HUB_CACHE to a "
                    "folder that can be written."
                ) from error
            first_line, _, _ = str(cause).strip().partition("\n")
            raise InputError(
                f"{self.source}: cannot download it ({first_line}). Check the name and the network."
            ) from error


def refuse_lfs_pointer(path: Path) -> None:
    """Refuse the few lines that a clone without Git LFS leaves in place of a large file."""
    with path.open("rb") as stream:
        start = stream.read(len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise InputError(
            f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in that clone."
        )


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        data = np.asarray(np.memmap(path, np.uint8, "r"))
        header_size = int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")
        header_end = _LENGTH_BYTES + header_size
        if header_size > _LONGEST_HEADER or header_end > len(data):
            raise ValueError("it has no header")
        header = json.loads(data[_LENGTH_BYTES:header_end].tobytes())
        arrays = data[header_end:]
        return {
            name: Tensor(arrays, entry) for name, entry in header.items() if name != "__metadata__"
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole safetensors file ({error}). Download it again."
        ) from error
