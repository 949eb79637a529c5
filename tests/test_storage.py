import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import placelore
from placelore.storage import Store


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.atlas"
    Store({"kind": "atlas"}, {"a": np.arange(300.0), "t": pd.DataFrame({"id": ["007", "NA"]})}).save(path)
    return path


def rewritten(path, compression=zipfile.ZIP_STORED, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content |= {name.replace("_", "."): data for name, data in members.items()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return path


def whole(path):
    store = Store.open(path)
    return {name: store[name] for name in store.names()}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    arrays.arrays(st.sampled_from(["f2", "f4", "i8", "u1", "?"]), arrays.array_shapes(min_side=0)),
    st.lists(st.text(st.characters(codec="utf-8"))),
)
def test_what_is_saved_comes_back(tmp_path_factory, array, ids):
    path, table = tmp_path_factory.mktemp("store") / "x.guide", pd.DataFrame({"id": pd.Series(ids, dtype="str")})
    Store({"kind": "guide", "ids": ids}, {"array": array.T, "table": table}).save(path)
    store = Store.open(path)
    np.testing.assert_array_equal(store["array"], array.T, strict=True)
    assert store["table"]["id"].tolist() == store.manifest["ids"] == ids


def test_damage_anywhere_is_named_or_harmless(small):
    good, random, named = small.read_bytes(), np.random.default_rng(0), 0
    for at in random.integers(0, len(good), 150):
        for broken in (good[:at], good[:at] + bytes([good[at] ^ 0x55]) + good[at + 1 :]):
            small.write_bytes(broken)
            try:
                parts = whole(small)
            except placelore.ModelFileError:
                named += 1
            else:
                assert (parts["a"].tolist(), parts["t"]["id"].tolist()) == (list(range(300)), ["007", "NA"])
    assert named > 250


def test_a_newer_format_asks_for_an_upgrade(small):
    with pytest.raises(placelore.ModelFileError, match="Upgrade placelore"):
        placelore.load(rewritten(small, manifest_json=json.dumps({"format_version": 99})))


def test_a_file_that_unpacks_to_a_huge_size_is_refused(small):
    with pytest.raises(placelore.ModelFileError, match="past the limit"):
        placelore.load(rewritten(small, zipfile.ZIP_DEFLATED, a_npy=bytes(20_000_000)))


@pytest.mark.parametrize(("kind", "shape"), [("|O", (1,)), ("<f8", (10**12,))])
def test_an_array_is_never_unpickled_or_believed(small, kind, shape):
    data = io.BytesIO()
    np.lib.format.write_array_header_1_0(data, {"descr": kind, "fortran_order": False, "shape": shape})
    with pytest.raises(placelore.ModelFileError, match="damaged"):
        whole(rewritten(small, a_npy=data.getvalue() + pickle.dumps([1])))


def test_a_model_can_be_saved_over_its_own_file(town_dir, tmp_path):
    copy = tmp_path / "copy.atlas"
    copy.write_bytes((town_dir / "town.atlas").read_bytes())
    atlas = placelore.load(copy)
    atlas.save(copy)
    assert copy.read_bytes() == (town_dir / "town.atlas").read_bytes()
    assert len(atlas.search("jazz")) == 10
