"""A tiny made-up transformer of each supported family, and the real models that are tested.

``text/record_reference.py`` runs them with transformers, and ``text/test_families.py`` with ours.
"""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tiny_models import write_tokeniser

REFERENCE = Path(__file__).parent / "text" / "reference_vectors.json"
MOST_TOKENS = 64

WORDS = ["jazz", "bebop", "office", "park", "beer", "東", "京"]
# The last is cut, and so it has every distance between two tokens that MPNet can meet.
TINY_TEXTS = ["park", "jazz park office", "jazz bebop beer beer office park park " * 10]

REAL_MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
]
REAL_TEXTS = [
    "Somewhere to hear live jazz tonight",
    "Un café près de l'église, 東京の公園, тихий парк",
    "We walked from the old docks, past the market and the college, to the lake. " * 6,
]
RECORDED_DIMENSIONS = 8

WIDTH = 8
INNER_WIDTH = 12
POSITIONS = 70
LAYERS = 2
HEADS = 2

_BERT_CONFIG = {
    "hidden_size": WIDTH,
    "intermediate_size": INNER_WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "layer_norm_eps": 0.01,  # Large enough to show if it is ignored.
}
_DISTILBERT_CONFIG = {"dim": WIDTH, "hidden_dim": INNER_WIDTH, "n_layers": LAYERS, "n_heads": HEADS}

# A layer's four maps of attention, its two of feeding forward, and its two norms.
_BERT_LAYER = """
    attention.self.query attention.self.key attention.self.value attention.output.dense
    intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm
"""
_MPNET_LAYER = """
    attention.attn.q attention.attn.k attention.attn.v attention.attn.o
    intermediate.dense output.dense attention.LayerNorm output.LayerNorm
"""
_DISTILBERT_LAYER = """
    attention.q_lin attention.k_lin attention.v_lin attention.out_lin
    ffn.lin1 ffn.lin2 sa_layer_norm output_layer_norm
"""
_LAYER_SHAPES = [
    *[(WIDTH, WIDTH)] * 4,
    (INNER_WIDTH, WIDTH),
    (WIDTH, INNER_WIDTH),
    *[(WIDTH,)] * 2,
]

# The arguments of write_transformer for each tiny model.
TINY_MODELS = {
    "bert": {"family": "bert"},
    "bert, pooled by its first token": {"family": "bert", "pooling": "cls_token"},
    "bert, with gamma and beta": {"family": "bert", "prefix": "bert.", "old_names": True},
    "distilbert": {"family": "distilbert", "prefix": "distilbert."},
    "roberta": {"family": "roberta", "prefix": "roberta."},
    "roberta, padded with token 0": {"family": "roberta", "pad_token_id": 0},
    "xlm-roberta": {"family": "xlm-roberta", "prefix": "roberta."},
    "camembert": {"family": "camembert", "prefix": "roberta."},
    "mpnet": {"family": "mpnet", "prefix": "mpnet."},
}


def write_transformer(folder, family, prefix="", pooling="mean_tokens", old_names=False, **config):
    """Write a model whose random weights bfloat16 holds exactly, and return those."""
    # RoBERTa and MPNet treat their padding token apart, so no text may hold token 0 or 1.
    token_count = write_tokeniser(folder, WORDS, unused=["[PAD0]", "[PAD1]"])
    # Unlike that of default_rng, this stream is the same in every release of NumPy.
    random = np.random.RandomState(0)
    weights = {}
    for name, shape in _shapes(family, token_count).items():
        if old_names:
            name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        values = random.randint(-60, 60, shape) / 64
        if len(shape) == 1 and name.endswith(("weight", "gamma")):
            values = 1 + values.round() / 4  # A scale near zero would hide what came before it.
        weights[prefix + name] = values.astype(np.float32)
    save_file(weights, folder / "model.safetensors")

    sizes = _DISTILBERT_CONFIG if family == "distilbert" else _BERT_CONFIG
    usual = {"model_type": family, "vocab_size": token_count, "max_position_embeddings": POSITIONS}
    (folder / "config.json").write_text(json.dumps(usual | sizes | config))
    modes = {"pooling_mode_max_tokens": False, f"pooling_mode_{pooling}": True}
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(modes))
    return weights


def _shapes(family, token_count):
    shapes = {
        "embeddings.word_embeddings.weight": (token_count, WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
    }
    stack = "encoder"
    if family == "distilbert":
        stack = "transformer"
        names = _DISTILBERT_LAYER
    elif family == "mpnet":
        names = _MPNET_LAYER
        shapes["encoder.relative_attention_bias.weight"] = (32, HEADS)
    else:
        names = _BERT_LAYER
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)

    parts = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in range(LAYERS):
        for name, shape in zip(names.split(), _LAYER_SHAPES, strict=True):
            parts[f"{stack}.layer.{layer}.{name}"] = shape
    for name, shape in parts.items():
        shapes[f"{name}.weight"] = shape
        shapes[f"{name}.bias"] = shape[:1]
    return shapes
