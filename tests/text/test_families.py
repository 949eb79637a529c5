"""Each family of transformer gives the vectors that the transformers library does."""

import json
import os
from dataclasses import replace

import model_families as families
import numpy as np
import pytest

from placelore.atlas.categories.topics import PROBE, Topics
from placelore.linalg import spread_out
from placelore.text.pretrained import encoders
from placelore.text.pretrained.files import ModelFiles

EXPECTED = json.loads(families.REFERENCE.read_text())


def test_every_supported_family_has_a_tiny_model():
    tested = {design["family"] for design in families.TINY_MODELS.values()}
    assert tested == set(encoders.FAMILIES)


@pytest.mark.parametrize("name", families.TINY_MODELS)
def test_a_tiny_model_agrees_with_the_reference(tmp_path, name):
    families.write_transformer(tmp_path, **families.TINY_MODELS[name])
    encode = encoders.read_encoder(ModelFiles(str(tmp_path), download=False))
    assert encode(families.TINY_TEXTS) == pytest.approx(np.array(EXPECTED[name]), abs=1e-5)


@pytest.mark.skipif(
    not os.environ.get("PLACELORE_INTEGRATION"),
    reason="set PLACELORE_INTEGRATION=1, which downloads 3 GB",
)
@pytest.mark.parametrize("name", families.REAL_MODELS)
def test_a_real_model_agrees_with_the_reference(name):
    encode = encoders.read_encoder(ModelFiles(name, download=True))
    vectors = encode(families.REAL_TEXTS)[:, : families.RECORDED_DIMENSIONS]
    assert vectors == pytest.approx(np.array(EXPECTED[name]), abs=1e-5)


CARD = '# Each input text should start with "query: " or "passage: ".'
PROMPTS = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}


@pytest.mark.parametrize(
    ("name", "files", "prefix"),
    [
        ("multilingual-e5-base", {}, "query: "),
        ("renamed", {"README.md": CARD}, "query: "),
        ("declared", {"config_sentence_transformers.json": json.dumps(PROMPTS)}, "query: "),
        ("multilingual-e5-large-instruct", {}, ""),
        ("plain", {"README.md": "A model."}, ""),
    ],
)
def test_a_model_gets_the_prefix_that_it_was_trained_with(tmp_path, name, files, prefix):
    folder = tmp_path / name
    families.write_transformer(folder, "bert")
    for file, text in files.items():
        (folder / file).write_text(text)
    encode = encoders.read_encoder(ModelFiles(str(folder), download=False))
    bare = replace(encode, prefix="")
    assert encode([PROBE]) == pytest.approx(bare([prefix + PROBE]))

    # An atlas goes on reading as its topics were read, with the prefix or without.
    for made_by in (encode, bare):
        topics = Topics(str(folder), made_by([PROBE])[0], [], np.zeros(0), np.zeros(0))
        assert topics.encoder.prefix == made_by.prefix


def test_crowded_cosines_are_put_on_the_usual_scale():
    usual = np.array([0.7, 0.1, 0.0, 0.0])
    assert spread_out(usual) is usual
    assert spread_out(1 - (1 - usual) / 4) == pytest.approx(usual)
