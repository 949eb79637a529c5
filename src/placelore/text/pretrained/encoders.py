"""Sentence models in NumPy: encoders of the BERT family, and static tables of tokens (model2vec)."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from placelore import runtime
from placelore.errors import InputError, UnsupportedError
from placelore.linalg import unit
from placelore.text.pretrained.files import ModelFiles

Network = Callable[[np.ndarray], np.ndarray]  # From texts × token ids to texts × dimensions.

_MOST_TOKENS = 64
_BATCH = 64
# The position of the first token. RoBERTa and its kin count on from that of their padding token, which is 1.
_FIRST_POSITION = {
    "bert": 0,
    "distilbert": 0,
    "roberta": 2,
    "xlm-roberta": 2,
    "camembert": 2,
    "mpnet": 2,
}
_USUAL = {"hidden_act": "gelu", "activation": "gelu", "position_embedding_type": "absolute"}
# What BERT, MPNet and DistilBERT call each part of a layer.
_PARTS = {
    "query": ("attention.self.query", "attention.attn.q", "attention.q_lin"),
    "key": ("attention.self.key", "attention.attn.k", "attention.k_lin"),
    "value": ("attention.self.value", "attention.attn.v", "attention.v_lin"),
    "mix": ("attention.output.dense", "attention.attn.o", "attention.out_lin"),
    "first norm": ("attention.output.LayerNorm", "attention.LayerNorm", "sa_layer_norm"),
    "widen": ("intermediate.dense", "ffn.lin1"),
    "narrow": ("output.dense", "ffn.lin2"),
    "second norm": ("output.LayerNorm", "output_layer_norm"),
}
_PREFIX = re.compile(r"^(?:(?:bert|distilbert|roberta|mpnet)\.)?(?:(?:encoder|transformer)\.)?")


class NoEncoderError(UnsupportedError):
    """A model cannot read whole texts here. The message is the reason, as a clause."""


@dataclass(frozen=True)
class SentenceEncoder:
    """Texts to vectors of length one. Threads may share it."""

    tokenise: Callable[[str], list[int]]
    network: Network

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        ids = [self.tokenise(text) for text in texts]
        lengths = np.array([len(one) for one in ids])
        alike = [
            np.flatnonzero(lengths == length) for length in np.unique(lengths)
        ]  # So no text needs padding.
        batches = [rows[at : at + _BATCH] for rows in alike for at in range(0, len(rows), _BATCH)]
        vectors = runtime.parallel(
            lambda rows: self.network(np.array([ids[row] for row in rows], np.int64)), batches
        )
        return unit(np.vstack(vectors))[np.argsort(np.concatenate(batches))]


def static_table(files: ModelFiles) -> Callable[[np.ndarray], np.ndarray] | None:
    """From token ids to their vectors, for a static model. Its tokens may share rows, each with a weight of its own."""
    tensors = files.tensors
    table = tensors.get("embeddings") or tensors.get("embedding.weight")
    if table is None:
        return None

    def vectors(ids: np.ndarray) -> np.ndarray:
        found = table[tensors["mapping"][ids].astype(np.int64) if "mapping" in tensors else ids]
        return found * tensors["weights"][ids][..., None] if "weights" in tensors else found

    return vectors


def read_encoder(files: ModelFiles) -> SentenceEncoder:
    """The model's encoder. It raises NoEncoderError if that is of another design, or is not all there."""
    static = static_table(files)
    try:
        network = _Transformer(files) if static is None else lambda ids: static(ids).sum(axis=1)
        tokenizers = runtime.optional("tokenizers", "hub")
        tokeniser = tokenizers.Tokenizer.from_file(files.find(files.tokeniser)).compile()
        options = {"padding": None, "truncation": tokenizers.Truncation(max_length=_MOST_TOKENS)}
        encoder = SentenceEncoder(
            lambda text: tokeniser.encode(text, add_special_tokens=not static, **options).ids,
            network,
        )
        encoder(["a"])
    except InputError:
        raise
    except KeyError as error:
        raise NoEncoderError(f"it lacks {error.args[0]}") from error
    except (ValueError, IndexError) as error:
        raise NoEncoderError(
            f"its weights, tokenizer.json and config.json do not agree: {error}"
        ) from error
    return encoder


class _Transformer:
    """Devlin et al. 2019: each layer attends, then feeds forward, and each step is added to its input and normed."""

    def __init__(self, files: ModelFiles) -> None:
        config = files.json(f"{files.main}/config.json") or {}
        design, self.pooling = config.get("model_type"), _pooling(files)
        if design not in _FIRST_POSITION:
            raise NoEncoderError(
                f"its model_type is {design}, not one of {', '.join(_FIRST_POSITION)}"
            )
        for name, usual in _USUAL.items():
            if config.get(name, usual) != usual:
                raise NoEncoderError(f"its {name} is {config[name]}, not {usual}")
        tensors = {_PREFIX.sub("", name): tensor for name, tensor in files.tensors.items()}

        def pair(*names: str) -> tuple[np.ndarray, np.ndarray]:
            name = next((name for name in names if f"{name}.weight" in tensors), names[0])
            return tensors[f"{name}.weight"][:], tensors[f"{name}.bias"][:]

        self.words = tensors["embeddings.word_embeddings.weight"]
        self.positions = tensors["embeddings.position_embeddings.weight"][_FIRST_POSITION[design] :]
        if types := tensors.get("embeddings.token_type_embeddings.weight"):
            self.positions = self.positions + types[0]
        self.first_norm = pair("embeddings.LayerNorm")
        self.layers = [
            {
                part: pair(*(f"layer.{number}.{name}" for name in names))
                for part, names in _PARTS.items()
            }
            for number in range(config.get("n_layers") or config["num_hidden_layers"])
        ]
        self.heads = config.get("n_heads") or config["num_attention_heads"]
        self.epsilon = config.get("layer_norm_eps", 1e-12)
        self.bias: np.ndarray = np.zeros((1, _MOST_TOKENS, _MOST_TOKENS), np.float32)
        if relative := tensors.get("relative_attention_bias.weight"):
            self.bias = relative[_distance_buckets()].transpose(2, 0, 1)

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr, softmax

        count, length = ids.shape
        x = self._normed(self.words[ids] + self.positions[:length], self.first_norm).reshape(
            count * length, -1
        )
        for layer in self.layers:
            query, key, value = (
                _linear(x, layer[part]).reshape(count, length, self.heads, -1).transpose(0, 2, 1, 3)
                for part in ("query", "key", "value")
            )
            scores = (
                query @ key.swapaxes(2, 3) / query.shape[3] ** 0.5 + self.bias[:, :length, :length]
            )
            attended = (softmax(scores, axis=3) @ value).transpose(0, 2, 1, 3).reshape(x.shape)
            x = self._normed(x + _linear(attended, layer["mix"]), layer["first norm"])
            wide = _linear(x, layer["widen"])
            x = self._normed(x + _linear(wide * ndtr(wide), layer["narrow"]), layer["second norm"])
        tokens = x.reshape(count, length, -1)
        return tokens[:, 0] if self.pooling == "cls" else tokens.mean(axis=1)

    def _normed(self, x: np.ndarray, norm: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        x = x - x.mean(axis=-1, keepdims=True)
        return (
            x / np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + self.epsilon) * norm[0]
            + norm[1]
        )


def _linear(x: np.ndarray, layer: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return x @ layer[0].T + layer[1]


def _pooling(files: ModelFiles) -> str:
    """How the tokens' vectors become one: "mean" or "cls"."""
    if other := [
        kind for kind, _ in files.modules if kind not in ("Transformer", "Pooling", "Normalize")
    ]:
        raise NoEncoderError(f"it has a {other[0]} module")
    config: dict[str, Any] = (
        files.json(f"{dict(files.modules).get('Pooling', '1_Pooling')}/config.json") or {}
    )
    modes = [
        re.sub(r"^pooling_mode_|_tokens?$", "", name)
        for name in config
        if "_mode_" in name and config[name]
    ]
    mode = config.get("pooling_mode") or " and ".join(modes) or "mean"
    if mode not in ("mean", "cls"):
        raise NoEncoderError(f"it pools by {mode}, not by mean or cls")
    return mode


def _distance_buckets() -> np.ndarray:
    """MPNet's 32 classes of the distance between two tokens: each way, exact up to 8, then logarithmic up to 128."""
    ahead = np.arange(_MOST_TOKENS) - np.arange(_MOST_TOKENS)[:, None]
    apart = np.abs(ahead)
    far = 8 + (2 * np.log2(np.maximum(apart, 8) / 8)).astype(np.int64)
    return 16 * (ahead > 0) + np.where(apart < 8, apart, far)
