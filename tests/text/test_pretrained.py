"""Hugging Face models in their several layouts, all tiny and made up."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from tiny_models import write_tokeniser

from placelore.errors import InputError
from placelore.text.pretrained.encoders import NoEncoderError, read_encoder
from placelore.text.pretrained.files import ModelFiles
from placelore.text.pretrained.word_vectors import read_word_vectors

WORDS = ["jazz", "bebop", "office", "park", "東", "京"]
TEXTS = ["jazz park office", "park", "office jazz park", "bebop 東京"]
WIDTH = 8


def bert(folder, **config):
    """Two layers of random weights that bfloat16 holds exactly."""
    random, size = np.random.default_rng(0), write_tokeniser(folder, WORDS)
    shapes = {"word": size, "position": 70, "token_type": 2}
    shapes = {
        f"embeddings.{name}_embeddings.weight": (rows, WIDTH) for name, rows in shapes.items()
    }
    parts = dict.fromkeys(["self.query", "self.key", "self.value", "output.dense"], (WIDTH, WIDTH))
    parts = {f"attention.{name}": shape for name, shape in parts.items()}
    parts |= {"intermediate.dense": (12, WIDTH), "output.dense": (WIDTH, 12)}
    parts |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
    parts = {f"encoder.layer.{n}.{name}": shape for name, shape in parts.items() for n in (0, 1)}
    for name, shape in (parts | {"embeddings.LayerNorm": (WIDTH,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {
        name: (random.integers(-60, 60, shape) / 64).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "bert", "num_hidden_layers": 2, "num_attention_heads": 2} | config
    (folder / "config.json").write_text(json.dumps(config))
    return weights


def plain_bert(weights, ids):
    """One token and one head at a time."""

    def linear(name, x):
        return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"]

    def norm(name, x):
        return (x - x.mean()) / x.std() * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    word, position, kind = (
        weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
    )
    states = [
        norm("embeddings.LayerNorm", word[token] + position[at] + kind[0])
        for at, token in enumerate(ids)
    ]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        q, k, v = (
            [linear(f"{layer}.attention.self.{n}", x) for x in states]
            for n in ("query", "key", "value")
        )
        for at, x in enumerate(states):
            heads = []
            for head in (slice(0, 4), slice(4, 8)):
                attention = [math.exp(q[at][head] @ key[head] / 2) for key in k]
                heads += list(np.average([value[head] for value in v], axis=0, weights=attention))
            x = norm(
                f"{layer}.attention.output.LayerNorm",
                x + linear(f"{layer}.attention.output.dense", heads),
            )
            wide = [
                y * (1 + math.erf(y / math.sqrt(2))) / 2
                for y in linear(f"{layer}.intermediate.dense", x)
            ]
            states[at] = norm(
                f"{layer}.output.LayerNorm", x + linear(f"{layer}.output.dense", wide)
            )
    return np.array(states)


def encoder(folder):
    return read_encoder(ModelFiles(str(folder), download=False))


def table(folder):
    return read_word_vectors(ModelFiles(str(folder), download=False))


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
def test_the_encoder_agrees_with_a_plain_one(tmp_path, pooling):
    weights = bert(tmp_path)
    (tmp_path / "1_Pooling").mkdir()
    modes = {"pooling_mode_max_tokens": False, f"pooling_mode_{pooling}": True}
    (tmp_path / "1_Pooling" / "config.json").write_text(json.dumps(modes))
    encode = encoder(tmp_path)
    for text, vector in zip(TEXTS, encode(TEXTS), strict=True):
        states = plain_bert(weights, encode.tokenise(text))
        expected = states[0] if pooling == "cls_token" else states.mean(axis=0)
        assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)
    assert encode(["jazz " * 5000]).shape == (1, WIDTH)


@pytest.mark.parametrize("layout", ["bfloat16", "float16", "shards", "prefix"])
def test_weights_in_any_layout_give_the_same_vectors(tmp_path, layout):
    weights, path = bert(tmp_path), tmp_path / "model.safetensors"
    expected, words = encoder(tmp_path)(TEXTS), table(tmp_path).vectors
    path.unlink()
    if layout == "bfloat16":
        save_file(
            {name: (one.view(np.uint32) >> 16).astype(np.uint16) for name, one in weights.items()},
            path,
        )
        data = path.read_bytes()
        size = int.from_bytes(data[:8], "little")
        header = data[8 : 8 + size].replace(b'"U16"', b'"BF16"')
        path.write_bytes(len(header).to_bytes(8, "little") + header + data[8 + size :])
    elif layout == "shards":
        shards = {
            name: f"model-0000{1 + number % 2}-of-00002.safetensors"
            for number, name in enumerate(weights)
        }
        for shard in set(shards.values()):
            save_file(
                {name: weights[name] for name in weights if shards[name] == shard}, tmp_path / shard
            )
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    elif layout == "float16":
        save_file({name: one.astype(np.float16) for name, one in weights.items()}, path)
    else:
        save_file({f"bert.{name}": one for name, one in weights.items()}, path)
    assert encoder(tmp_path)(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert table(tmp_path).vectors == pytest.approx(words)


@pytest.mark.parametrize("layout", ["model2vec", "quantised", "nested"])
def test_a_static_model_averages_its_tokens(tmp_path, layout):
    folder = tmp_path / "0_StaticEmbedding" if layout == "nested" else tmp_path
    size = write_tokeniser(folder, WORDS)
    vectors = np.eye(size, dtype=np.float32) * np.arange(1, size + 1, dtype=np.float32)
    tensors = {"embedding.weight" if layout == "nested" else "embeddings": vectors}
    if layout == "quantised":
        order = np.arange(size)[::-1].copy()
        tensors = {
            "embeddings": np.eye(size, dtype=np.int8)[order],
            "mapping": order,
            "weights": vectors.sum(axis=0),
        }
    save_file(tensors, folder / "model.safetensors")
    if layout == "nested":
        module = {"path": folder.name, "type": "sentence_transformers.models.StaticEmbedding"}
        (tmp_path / "modules.json").write_text(json.dumps([module]))
    both, nothing = encoder(tmp_path)(["Jazz bebop", ""])
    assert both == pytest.approx((vectors[3] + vectors[4]) / math.hypot(4, 5)) and not nothing.any()
    assert set(table(tmp_path).words) == set(WORDS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "model.safetensors",
            b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
            "git lfs pull",
        ),
        (
            "tokenizer.json",
            b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
            "git lfs pull",
        ),
        ("model.safetensors", slice(-10), "cut short"),
        ("model.safetensors", b"<html>Not found</html>", "not a whole safetensors file"),
        ("model.safetensors", None, "safetensors files only"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("tokenizer.json", b"{", "is not JSON"),
    ],
)
def test_a_broken_model_gets_a_true_message(tmp_path, name, content, message):
    bert(tmp_path)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).unlink()
    if content:
        (tmp_path / name).write_bytes(data[content] if isinstance(content, slice) else content)
    with pytest.raises(InputError, match=message):
        table(tmp_path)


@pytest.mark.parametrize(
    "config", [{"model_type": "gpt2"}, {"hidden_act": "silu"}, {"num_hidden_layers": 3}]
)
def test_an_encoder_of_another_design_is_not_run_but_has_its_words(tmp_path, config):
    bert(tmp_path, **config)
    with pytest.raises(NoEncoderError, match=r"gpt2|silu|lacks layer\.2"):
        encoder(tmp_path)
    assert "jazz" in table(tmp_path).words


@pytest.mark.parametrize(
    "vocabulary",
    [
        ["jazz", "Café", "кафе", "東", "京", "##ing"],
        ["▁jazz", "▁Café", "▁кафе", "東京都", "ing"],
        ["Ġjazz", "ĠCafÃ©", "ĠÐºÐ°ÑĦÐµ", "æĿ±äº¬", "ing", "æĿ"],
    ],
)
def test_tokens_outside_ascii_are_kept(tmp_path, vocabulary):
    rows = {token: row for row, token in enumerate(vocabulary)}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": rows}}))
    save_file({"wte.weight": np.eye(len(rows), dtype=np.float32)}, tmp_path / "model.safetensors")
    vectors = table(tmp_path).of(pd.Index(["jazz", "cafe", "кафе", "東京", "ing"], dtype="str"))
    assert vectors[:4].argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert vectors[:4].any(axis=1).all() and not vectors[4].any()


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    import huggingface_hub

    def download(*_):
        raise PermissionError(13, "Permission denied", str(tmp_path))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(InputError, match=r"Permission denied.*Set HF_HUB_CACHE"):
        read_word_vectors(ModelFiles("made-up/model", download=True))
    assert ModelFiles("made-up/model", download=False).find("tokenizer.json") is None
