"""Sentence models, which turn a whole text into one vector. They run in NumPy.

A model is either a transformer of the BERT family, or static: a table with a vector for each
token, as model2vec makes. A text's vector is then the sum of those of its tokens.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from placelore import runtime
from placelore.errors import InputError, UnsupportedError
from placelore.linalg import unit
from placelore.text.pretrained.files import ModelFiles, Tensor

Network = Callable[[np.ndarray], np.ndarray]  # From texts × token ids to texts × dimensions.

_MOST_TOKENS = 64  # A longer text is cut.
_TEXTS_A_BATCH = 64
E5_PREFIX = "query: "
_E5_NAME = re.compile(r"(?i)(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)")

# The values of model_type in config.json that are run.
FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert", "mpnet")
_USUAL_PADDING_ID = 1  # Of the families that count positions on from it.

# A model whose config.json has another value for one of these is of a design that is not run.
_REQUIRED_CONFIG = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
}
_USUAL_EPSILON = 1e-12
_KNOWN_MODULES = ("Transformer", "Pooling", "Normalize")

# What BERT, MPNet and DistilBERT call each field of a _Layer.
_WEIGHT_NAMES = {
    "query": ("attention.self.query", "attention.attn.q", "attention.q_lin"),
    "key": ("attention.self.key", "attention.attn.k", "attention.k_lin"),
    "value": ("attention.self.value", "attention.attn.v", "attention.v_lin"),
    "attention_output": ("attention.output.dense", "attention.attn.o", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "attention.LayerNorm", "sa_layer_norm"),
    "intermediate": ("intermediate.dense", "ffn.lin1"),
    "output": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}
# What may stand before those names, depending on the class that saved the model.
_PREFIX = re.compile(r"^(?:(?:bert|distilbert|roberta|mpnet)\.)?(?:(?:encoder|transformer)\.)?")

# MPNet sorts the distances between tokens into buckets. Each short distance has its own, and from
# there on two buckets share each doubling.
_BUCKETS_EACH_WAY = 16
_EXACT_BUCKETS = 8
_BUCKETS_A_DOUBLING = 2


class NoEncoderError(UnsupportedError):
    """A model cannot read whole texts here. The message is the reason, as a clause."""


@dataclass(frozen=True)
class SentenceEncoder:
    """Turns texts into vectors of length one. Threads may share it.

    Attributes:
        prefix: What the model was trained to find before every text.
    """

    tokenise: Callable[[str], list[int]]
    network: Network
    prefix: str = ""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return the vectors of some texts, as texts × dimensions."""
        token_ids = [self.tokenise(self.prefix + text) for text in texts]

        # The texts of a batch are equally long, so none needs padding.
        lengths = np.array([len(ids) for ids in token_ids])
        batches = []
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            cuts = range(_TEXTS_A_BATCH, len(rows), _TEXTS_A_BATCH)
            batches += np.split(rows, cuts)

        def encode_batch(rows: np.ndarray) -> np.ndarray:
            return self.network(np.array([token_ids[row] for row in rows], np.int64))

        vectors = np.vstack(runtime.parallel(encode_batch, batches))
        given_order = np.argsort(np.concatenate(batches))
        return unit(vectors)[given_order]


def read_encoder(files: ModelFiles) -> SentenceEncoder:
    """Return a model's encoder.

    Raises:
        NoEncoderError: The model is of another design, or is not all there.
    """
    try:
        encoder = _assemble_encoder(files)
        encoder(["a"])  # Files that disagree should fail now, and not in a user's query.
    except InputError:
        raise
    except KeyError as error:
        raise NoEncoderError(f"it lacks {error.args[0]}") from error
    except (ValueError, IndexError) as error:
        raise NoEncoderError(
            f"its weights, tokenizer.json and config.json do not agree: {error}"
        ) from error
    return encoder


def static_table(files: ModelFiles) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return the function from token ids to their vectors, or None if the model is not static."""
    tensors = files.tensors
    table = tensors.get("embeddings") or tensors.get("embedding.weight")
    if table is None:
        return None

    # In a quantised model, tokens share the table's rows, and each has a weight of its own.
    def look_up(ids: np.ndarray) -> np.ndarray:
        rows = ids
        if "mapping" in tensors:
            rows = tensors["mapping"][ids].astype(np.int64)
        if "weights" in tensors:
            return table[rows] * tensors["weights"][ids][..., None]
        return table[rows]

    return look_up


def _assemble_encoder(files: ModelFiles) -> SentenceEncoder:
    look_up = static_table(files)
    if look_up is None:
        transformer = _Transformer(files)
        tokenise = _read_tokeniser(files, special_tokens=True)
        return SentenceEncoder(tokenise, transformer, _read_prefix(files))

    def sum_tokens(ids: np.ndarray) -> np.ndarray:
        return look_up(ids).sum(axis=1)

    return SentenceEncoder(_read_tokeniser(files, special_tokens=False), sum_tokens)


def _read_prefix(files: ModelFiles) -> str:
    """Return the default prompt that a model declares, or the prefix of the E5 family.

    E5 declares none. Its card asks for "query: " on both sides where like texts are compared.
    """
    config: dict[str, Any] = {}
    with suppress(InputError):  # A cache may hold all else, while the hub is out of reach.
        config = files.json("config_sentence_transformers.json") or {}
    if config.get("default_prompt_name"):
        return config["prompts"][config["default_prompt_name"]]
    card = files.find("README.md") if files.folder else None
    is_asked_for = card and f'start with "{E5_PREFIX}"' in card.read_text("utf-8", "replace")
    return E5_PREFIX if is_asked_for or _E5_NAME.search(files.source) else ""


def _read_tokeniser(files: ModelFiles, special_tokens: bool) -> Callable[[str], list[int]]:
    """Return the function from a text to its token ids, with or without [CLS] and the like."""
    tokenizers = runtime.optional("tokenizers", "hub")
    path = files.find(files.tokeniser_file)
    tokeniser = tokenizers.Tokenizer.from_file(path).compile()
    truncation = tokenizers.Truncation(max_length=_MOST_TOKENS)

    def tokenise(text: str) -> list[int]:
        encoding = tokeniser.encode(
            text, add_special_tokens=special_tokens, padding=None, truncation=truncation
        )
        return encoding.ids

    return tokenise


class _Parameters(NamedTuple):
    """Those of a linear map, or of a layer normalisation."""

    weight: np.ndarray
    bias: np.ndarray


class _Layer(NamedTuple):
    query: _Parameters
    key: _Parameters
    value: _Parameters
    attention_output: _Parameters
    attention_norm: _Parameters
    intermediate: _Parameters
    output: _Parameters
    output_norm: _Parameters


class _Transformer:
    """The encoder of BERT (Devlin et al. 2019) and its kin.

    Each token has a state, which starts as the sum of the vectors of the token and its position,
    normalised. Each layer then takes two steps:

        state = norm(state + attention(state))
        state = norm(state + output(gelu(intermediate(state))))

    The last states are pooled into the text's vector.
    """

    def __init__(self, files: ModelFiles) -> None:
        config = files.json(f"{files.main_folder}/config.json") or {}
        self.pooling = _read_pooling(files)
        family = config.get("model_type")
        if family not in FAMILIES:
            raise NoEncoderError(f"its model_type is {family}, not one of {', '.join(FAMILIES)}")
        for name, required in _REQUIRED_CONFIG.items():
            if config.get(name, required) != required:
                raise NoEncoderError(f"its {name} is {config[name]}, not {required}")

        tensors = {_plain_name(name): tensor for name, tensor in files.tensors.items()}
        self.token_vectors = tensors["embeddings.word_embeddings.weight"]
        self.position_vectors = _position_vectors(tensors, _first_position(config))
        self.embedding_norm = _read_parameters(tensors, ["embeddings.LayerNorm"])
        layer_count = config.get("n_layers") or config["num_hidden_layers"]
        self.layers = [_read_layer(tensors, number) for number in range(layer_count)]
        self.head_count = config.get("n_heads") or config["num_attention_heads"]
        self.epsilon = config.get("layer_norm_eps", _USUAL_EPSILON)
        self.attention_bias = _attention_bias(tensors)

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        text_count, length = ids.shape
        states = self.token_vectors[ids] + self.position_vectors[:length]
        states = self._normalise(states, self.embedding_norm)

        # With a row for each token of every text, a linear map is one matrix product.
        states = states.reshape(text_count * length, -1)
        for layer in self.layers:
            attended = self._attend(states, layer, length)
            states = self._normalise(states + attended, layer.attention_norm)
            states = self._normalise(states + _feed_forward(states, layer), layer.output_norm)

        states = states.reshape(text_count, length, -1)
        if self.pooling == "cls":
            return states[:, 0]
        return states.mean(axis=1)

    def _attend(self, states: np.ndarray, layer: _Layer, length: int) -> np.ndarray:
        """Let each token take in the others of its text. Each head works out, for itself:

        softmax(queries × keysᵀ / √(the head's width) + bias) × values
        """
        from scipy.special import softmax

        text_count = len(states) // length

        def for_each_head(parameters: _Parameters) -> np.ndarray:
            """Map the states to texts × heads × tokens × the head's width."""
            mapped = _linear(states, parameters)
            return mapped.reshape(text_count, length, self.head_count, -1).swapaxes(1, 2)

        queries = for_each_head(layer.query)
        keys = for_each_head(layer.key)
        values = for_each_head(layer.value)
        head_width = queries.shape[-1]
        scores = queries @ keys.swapaxes(2, 3) / head_width**0.5
        scores = scores + self.attention_bias[:, :length, :length]
        mixed = softmax(scores, axis=-1) @ values
        heads_side_by_side = mixed.swapaxes(1, 2).reshape(states.shape)
        return _linear(heads_side_by_side, layer.attention_output)

    def _normalise(self, states: np.ndarray, norm: _Parameters) -> np.ndarray:
        centred = states - states.mean(axis=-1, keepdims=True)
        variance = np.square(centred).mean(axis=-1, keepdims=True)
        return centred / np.sqrt(variance + self.epsilon) * norm.weight + norm.bias


def _feed_forward(states: np.ndarray, layer: _Layer) -> np.ndarray:
    """The activation is gelu(x) = x × Φ(x), where Φ is the standard normal distribution."""
    from scipy.special import ndtr

    wide = _linear(states, layer.intermediate)
    return _linear(wide * ndtr(wide), layer.output)


def _linear(states: np.ndarray, parameters: _Parameters) -> np.ndarray:
    return states @ parameters.weight.T + parameters.bias


def _plain_name(name: str) -> str:
    """Return the name of a tensor without its prefix, and in today's spelling."""
    name = _PREFIX.sub("", name)
    # The first BERT models, and those made from them, keep TensorFlow's names in their norms.
    name = name.replace("LayerNorm.gamma", "LayerNorm.weight")
    return name.replace("LayerNorm.beta", "LayerNorm.bias")


def _read_layer(tensors: dict[str, Tensor], number: int) -> _Layer:
    fields = {}
    for field, names in _WEIGHT_NAMES.items():
        full_names = [f"layer.{number}.{name}" for name in names]
        fields[field] = _read_parameters(tensors, full_names)
    return _Layer(**fields)


def _read_parameters(tensors: dict[str, Tensor], names: list[str]) -> _Parameters:
    """Read a weight and a bias, under whichever of some names the model uses."""
    for name in names:
        if f"{name}.weight" in tensors:
            return _Parameters(tensors[f"{name}.weight"][:], tensors[f"{name}.bias"][:])
    raise KeyError(f"{names[0]}.weight")


def _first_position(config: dict[str, Any]) -> int:
    """Return the row, in the table of positions, of a text's first token."""
    if config["model_type"] in ("bert", "distilbert"):
        return 0
    # The others count on from the id of their padding token. MPNet's is fixed.
    padding_id = config.get("pad_token_id")
    if padding_id is None or config["model_type"] == "mpnet":
        padding_id = _USUAL_PADDING_ID
    return padding_id + 1


def _position_vectors(tensors: dict[str, Tensor], first_position: int) -> np.ndarray:
    """Return what is added to a text's first token, its second, and so on."""
    vectors = tensors["embeddings.position_embeddings.weight"][first_position:]
    # Some families tell the two texts of a pair apart by a type. A lone text is of type 0.
    type_vectors = tensors.get("embeddings.token_type_embeddings.weight")
    if type_vectors is None:
        return vectors
    return vectors + type_vectors[0]


def _attention_bias(tensors: dict[str, Tensor]) -> np.ndarray:
    """Return what is added to the scores of attention, as heads × tokens × tokens.

    Only MPNet (Song et al. 2020) has any. It depends on how far one token is ahead of the other.
    """
    bias_of_bucket = tensors.get("relative_attention_bias.weight")
    if bias_of_bucket is None:
        return np.zeros((1, _MOST_TOKENS, _MOST_TOKENS), np.float32)
    positions = np.arange(_MOST_TOKENS)
    ahead = positions - positions[:, None]
    distances = np.abs(ahead)
    doublings = np.log2(np.maximum(distances, _EXACT_BUCKETS) / _EXACT_BUCKETS)
    far_buckets = _EXACT_BUCKETS + (_BUCKETS_A_DOUBLING * doublings).astype(np.int64)
    buckets = np.where(distances < _EXACT_BUCKETS, distances, far_buckets)
    buckets[ahead > 0] += _BUCKETS_EACH_WAY
    return np.moveaxis(bias_of_bucket[buckets], -1, 0)


def _read_pooling(files: ModelFiles) -> str:
    """Return how the tokens' states become one vector: "mean", or "cls" for the first token's."""
    folder = "1_Pooling"
    for module in files.modules:
        if module.kind not in _KNOWN_MODULES:
            raise NoEncoderError(f"it has a {module.kind} module")
        if module.kind == "Pooling":
            folder = module.folder
    config = files.json(f"{folder}/config.json") or {}

    # A config names its mode, or has a switch for each, such as "pooling_mode_cls_token".
    switches = [name for name, is_on in config.items() if "_mode_" in name and is_on]
    modes = [re.sub(r"^pooling_mode_|_tokens?$", "", name) for name in switches]
    mode = config.get("pooling_mode") or " and ".join(modes) or "mean"
    if mode not in ("mean", "cls"):
        raise NoEncoderError(f"it pools by {mode}, not by mean or cls")
    return mode
