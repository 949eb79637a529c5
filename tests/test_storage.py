import io
import json
import pickle
import zipfile
from dataclasses import field

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

import placelore
from placelore import storage


@storage.saved("test.box")
class Box:
    a: object = None
    t: object = None
    more: dict = field(default_factory=dict)


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.atlas"
    storage.save(Box(np.arange(300.0), pd.DataFrame({"id": ["007", "NA"]})), "atlas", path)
    return path


def rewritten(path, compression=zipfile.ZIP_STORED, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content |= {
        {"a_npy": "atlas/a.npy", "manifest_json": "manifest.json"}[name]: data
        for name, data in members.items()
    }
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return path


def opened(path, mapped):
    with path.open("rb") as file:
        return storage.Archive(path, descriptor=file.fileno() if mapped else None)


def whole(path, mapped=False):
    box = storage.load(opened(path, mapped))
    return {"a": box.a, "t": box.t}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    arrays.arrays(st.sampled_from(["f2", "f4", "i8", "u1", "?"]), arrays.array_shapes(min_side=0)),
    st.lists(st.text(st.characters(codec="utf-8"))),
)
def test_what_is_saved_comes_back(tmp_path_factory, array, ids):
    path, table = (
        tmp_path_factory.mktemp("store") / "x.guide",
        pd.DataFrame({"id": pd.Series(ids, dtype="str")}),
    )
    matrix = sparse.csr_array(np.triu(np.ones((3, 4), np.float32)))
    storage.save(
        Box(array.T, table, {"ids": ids, 7: (None, 1.5), "inner": Box(matrix, table)}),
        "guide",
        path,
    )
    for mapped in (False, True):
        box = storage.load(opened(path, mapped))
        for one in (box, pickle.loads(pickle.dumps(box))):
            np.testing.assert_array_equal(one.a, array.T, strict=True)
            assert one.t["id"].tolist() == one.more["ids"] == ids and one.more[7] == (None, 1.5)
            assert one.more["inner"].t is one.t and (one.more["inner"].a != matrix).nnz == 0


@pytest.mark.parametrize("shape", [(3, 0), (0, 2), (0, 0)])
def test_an_empty_table_keeps_its_shape(shape, tmp_path):
    table = pd.DataFrame(np.zeros(shape), columns=list("ab")[: shape[1]])
    storage.save(Box(t=table), "atlas", tmp_path / "empty.atlas")
    assert whole(tmp_path / "empty.atlas")["t"].shape == shape


def test_fields_load_when_first_used_and_mapped_arrays_stay_in_the_file(small):
    box = storage.replace(storage.load(opened(small, mapped=True)), more={"new": 1})
    assert "a" not in vars(box) and box.more == {"new": 1}
    assert not box.a.flags.owndata and box.a.ctypes.data % 64 == 0 and box.a[299] == 299


def test_a_field_that_a_file_lacks_takes_its_default_and_an_unknown_part_is_named(small):
    manifest = storage.Archive(small).manifest
    del manifest["model"]["fields"]["more"]
    assert (
        storage.load(storage.Archive(rewritten(small, manifest_json=json.dumps(manifest)))).more
        == {}
    )
    manifest["model"]["part"] = "os.system"
    with pytest.raises(placelore.ModelFileError, match="that this placelore lacks"):
        whole(rewritten(small, manifest_json=json.dumps(manifest)))


@pytest.mark.parametrize("mapped", [False, True])
def test_damage_anywhere_is_named_or_harmless(small, mapped):
    good, random, named = small.read_bytes(), np.random.default_rng(0), 0
    for at in random.integers(0, len(good), 150):
        for broken in (good[:at], good[:at] + bytes([good[at] ^ 0x55]) + good[at + 1 :]):
            small.write_bytes(broken)
            try:
                parts = whole(small, mapped)
            except placelore.ModelFileError:
                named += 1
            else:
                assert (parts["a"].tolist(), parts["t"]["id"].tolist()) == (
                    list(range(300)),
                    ["007", "NA"],
                )
    assert named > 240


def test_a_newer_format_asks_for_an_upgrade(small):
    with pytest.raises(placelore.ModelFileError, match="Upgrade placelore"):
        placelore.load(rewritten(small, manifest_json=json.dumps({"format_version": 99})))


def test_a_file_that_unpacks_to_a_huge_size_is_refused(small):
    with pytest.raises(placelore.ModelFileError, match="past the limit"):
        placelore.load(rewritten(small, zipfile.ZIP_DEFLATED, a_npy=bytes(20_000_000)))


@pytest.mark.parametrize(("kind", "shape"), [("|O", (1,)), ("<f8", (10**12,))])
def test_an_array_is_never_unpickled_or_believed(small, kind, shape):
    data = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        data, {"descr": kind, "fortran_order": False, "shape": shape}
    )
    with pytest.raises(placelore.ModelFileError, match="damaged"):
        whole(rewritten(small, a_npy=data.getvalue() + pickle.dumps([1])))


def test_a_model_can_be_saved_over_its_own_file(town_dir, tmp_path):
    copy = tmp_path / "copy.atlas"
    copy.write_bytes((town_dir / "town.atlas").read_bytes())
    atlas = placelore.load(copy)
    atlas.save(copy)
    assert copy.read_bytes() == (town_dir / "town.atlas").read_bytes()
    assert len(atlas.search("jazz")) == 10
