"""Hugging Face models in their several layouts, all tiny and made up."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from model_families import write_transformer
from safetensors.numpy import save_file
from tiny_models import write_tokeniser

from placelore.errors import InputError
from placelore.text.pretrained.encoders import NoEncoderError, read_encoder
from placelore.text.pretrained.files import ModelFiles
from placelore.text.pretrained.word_vectors import read_word_vectors

WORDS = ["jazz", "bebop", "office", "park", "東", "京"]
TEXTS = ["jazz park office", "park", "office jazz park", "bebop 東京"]


def bert(folder, **config):
    return write_transformer(folder, "bert", **config)


def encoder(folder):
    return read_encoder(ModelFiles(str(folder), download=False))


def table(folder):
    return read_word_vectors(ModelFiles(str(folder), download=False))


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
