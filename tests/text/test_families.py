"""Each family of transformer gives the vectors that the transformers library does."""

import json
import os

import model_families as families
import numpy as np
import pytest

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
