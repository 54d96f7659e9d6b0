import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import cellshap
from cellshap import InputError, store


@given(
    st.lists(st.tuples(st.text(), st.floats(), st.integers(-9, 2**40), st.booleans()))
)
def test_tables_come_back_as_they_were(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["NK/T", "x", "n", "flag"])
    table = table.astype({"NK/T": str, "x": float, "n": "int64", "flag": bool})
    path = tmp_path_factory.mktemp("store") / "saved"
    store.write(
        store.Bundle("test", {"é": [1]}, {"a/b": table}, {"m": np.eye(2)}), path
    )
    bundle = store.read(path)
    assert_frame_equal(bundle.tables["a/b"], table, check_index_type=False)
    assert (bundle.info, bundle.arrays["m"].tolist()) == ({"é": [1]}, [[1, 0], [0, 1]])


def test_levels_and_missing_values_are_kept(tmp_path):
    table = pd.DataFrame(
        {
            "label": pd.Categorical(["NA", None, "007"], ["NA", "unused", "007"]),
            "flag": pd.array([True, None, False], "boolean"),
        }
    )
    store.write(store.Bundle("test", {}, {"table": table}), tmp_path / "saved")
    assert_frame_equal(store.read(tmp_path / "saved").tables["table"], table)


def test_a_failed_write_leaves_the_earlier_file_alone(tmp_path):
    path = tmp_path / "saved"
    path.write_text("earlier")
    with pytest.raises(ValueError, match="pickle"):
        store.write(store.Bundle("test", {}, arrays={"a": np.array([{}])}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_result_saved_in_format_1_opens_whole():
    result = cellshap.load(Path(__file__).with_name("comparison-format-1.cellshap"))
    assert result.cell_types["cell_type"][0] == "Monocyte"
    saved = store.read(Path(__file__).with_name("comparison-format-1.cellshap"))
    assert saved.tables["genes"].shape == (15, 11)
    for name, table in saved.tables.items():
        pd.testing.assert_frame_equal(getattr(result, name)[table.columns], table)
    assert result.expression("ISG15")["mean"].max() > 3
    assert result.explanation().values.shape == (200, 3)
    assert "stim vs ctrl" in result.summary()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "saved", "w") as archive:
        archive.writestr(
            "manifest.json", json.dumps({"format": "cellshap", "version": 99})
        )
    with pytest.raises(InputError, match="Upgrade cellshap"):
        store.read(tmp_path / "saved")


def test_a_damaged_or_missing_file_is_named(tmp_path):
    path = tmp_path / "saved"
    with pytest.raises(InputError, match="Cannot open"):
        store.read(path)
    store.write(store.Bundle("test", {}), path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="damaged"):
        store.read(path)


def test_a_large_array_comes_back_and_damage_to_it_shows(tmp_path):
    path, array = tmp_path / "saved", np.random.default_rng(0).random((2100, 1000))
    store.write(store.Bundle("test", {}, arrays={"a": array}), path)
    with zipfile.ZipFile(path) as archive:
        assert "0.npy.zst" in archive.namelist()
    np.testing.assert_array_equal(store.read(path).arrays["a"], array)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="damaged"):
        store.read(path)


def test_very_many_names_come_back_even_if_some_repeat(tmp_path):
    names = [f"cell{n % 120_000}" for n in range(130_000)]
    table = pd.DataFrame({"cell": pd.Index(names, dtype=str)})
    store.write(store.Bundle("test", {}, {"cells": table}), tmp_path / "file")
    assert_frame_equal(store.read(tmp_path / "file").tables["cells"], table)
