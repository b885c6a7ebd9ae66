"""Data as real lakes hold it gives the same model as one clean table."""

import json
import math
from datetime import date
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dbn
from dbn.stats.block import Layout, concatenate
from dbn.storage import decoding, parquet, remote
from dbn.storage.dataset import open_dataset
from tests.support import write_shards

EDGES = [("x", "y"), ("site", "y")]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x, site = random.integers(-500, 500, 1_200), random.choice(["north", "a/b c", "NA"], 1_200)
    y = np.round(4 * (x / 2 + 9 * (site == "NA") + random.normal(size=1_200))) / 4
    return pd.DataFrame({"x": x.astype(float), "site": site, "y": y, "day": np.arange(1_200) % 4})


def assert_same(data, frame, edges=EDGES, **options):
    ours, expected = dbn.fit(data, edges, **options), dbn.fit(frame, edges)
    assert ours.fit["rows"] == len(frame)
    pd.testing.assert_frame_equal(ours.to_pandas(), expected.to_pandas(), rtol=1e-9)
    return ours


def read(data, layout):
    blocks = [block for chunk in open_dataset(data).chunks for block in chunk.blocks(layout)]
    return concatenate(blocks)


def test_the_numbers_of_every_parquet_sample_read_right(shared_data):
    samples = json.loads((shared_data / "parquet" / "expected.json").read_text())["files"]
    assert len(samples) == 16
    for name, sample in samples.items():
        path, columns = shared_data / "parquet" / name, sample["numeric_columns"]
        if not sample["rows"]:
            with pytest.raises(dbn.InputError, match="no rows"):
                open_dataset(path)
            continue
        block = read(path, Layout(tuple(columns)))
        for values, expected in zip(block.values, columns.values(), strict=True):
            present = values[~np.isnan(values)]
            assert len(present) == sample["rows"] - expected["nulls"] - expected["nans"]
            found = [math.fsum(present), present.min(), present.max()]
            assert found == pytest.approx([expected[k] for k in ("sum", "min", "max")], rel=1e-15)


def test_bookkeeping_and_empty_files_are_passed_over(frame, tmp_path):
    write_shards(frame, tmp_path, 3)
    write_shards(frame, tmp_path / "_temporary")
    pq.write_table(pa.table({"other": pa.array([], pa.int8())}), tmp_path / "a-empty.parquet")
    for name in ("_SUCCESS", "zero.parquet"):
        (tmp_path / name).touch()
    for name in (".part-0000.parquet.crc", "part-0000.parquet.crc", "_metadata", "README.md"):
        (tmp_path / name).write_text("not data")
    assert_same(tmp_path, frame)


def test_files_may_differ_in_column_order_and_type(frame, tmp_path):
    types = [pa.float32(), pa.int16(), pa.int64(), pa.decimal128(20, 2), pa.int32(), pa.float16()]
    texts = [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())] * 2
    for at, (number, text) in enumerate(zip(types, texts, strict=True)):
        part = frame[at::6]
        x = pa.array([Decimal(int(value)) for value in part["x"]]).cast(pa.int32()).cast(number)
        columns = {"x": x, "y": part["y"], "site": pa.array(list(part["site"]), text)}
        names = list(columns)[:: 1 if at % 2 else -1]
        pq.write_table(pa.table(columns).select(names), tmp_path / f"{at}.parquet")
    assert_same(tmp_path, frame)


@pytest.mark.parametrize("pattern", ["", "/*", "/*/*.parquet", "/**/*.parquet", "/site=*/"])
@pytest.mark.parametrize("store", ["disk", "s3"])
def test_hive_partitions_are_columns(frame, tmp_path, request, store, pattern):
    frame.to_parquet(tmp_path / "lake", partition_cols=["site"])
    root = tmp_path / "lake"
    if store == "s3":
        root = request.getfixturevalue("s3") + "/lake"
        request.getfixturevalue("s3_store").put(str(tmp_path / "lake"), root, recursive=True)
    assert_same(f"{root}{pattern}", frame)


def test_a_null_partition_is_a_missing_value(frame, tmp_path):
    frame.loc[:199, "site"] = None
    frame.to_parquet(tmp_path, partition_cols=["site"])
    assert (tmp_path / "site=__HIVE_DEFAULT_PARTITION__").is_dir()
    assert dbn.fit(tmp_path, EDGES, missing="skip").nodes["y"].details["skipped_rows"] == 200
    assert_same(tmp_path, frame.dropna(), filter="site!=null")


def test_a_file_given_twice_counts_once(frame, tmp_path):
    write_shards(frame, tmp_path, 2)
    assert_same([tmp_path, tmp_path / "part-0001.parquet", f"{tmp_path}/./*.parquet"], frame)


def test_the_output_may_lie_within_the_input(frame, tmp_path):
    write_shards(frame, tmp_path, 2)
    for _ in range(2):
        assert_same(tmp_path, frame, out=tmp_path / "model")


@pytest.mark.parametrize("value", ["2026-01-10", "2026-1-10", "2026/01/10", "20260110"])
@pytest.mark.parametrize("partitioned", [True, False])
def test_dates_are_filtered_as_dates(frame, tmp_path, value, partitioned):
    frame["day"] = [date(2026, 1, 8 + day) for day in frame["day"]]
    if partitioned:
        frame.to_parquet(tmp_path, partition_cols=["day"])
        next((tmp_path / "day=2026-01-08").iterdir()).write_text("pruned, so never opened")
    else:
        write_shards(frame, tmp_path, 4)
    kept = frame[frame["day"] >= date(2026, 1, 10)]
    model = assert_same(tmp_path, kept, filter=f"day >= {value}")
    assert model.fit["files_read"] == (2 if partitioned else 4)


@pytest.mark.parametrize(
    "tests", [["x<0"], ["x>=-3.5", "day!=2"], ["site=='north'"], ["day==3", "y<=100"]]
)
def test_filters_on_rows_agree_with_pandas(frame, tmp_path, tests):
    assert_same(write_shards(frame, tmp_path, 3), frame.query(" and ".join(tests)), filter=tests)


@pytest.mark.parametrize("group", [7, 500, 1_200])
@pytest.mark.parametrize("store", ["disk", "s3"])
def test_row_groups_of_any_size_give_every_row_once(
    frame, tmp_path, request, monkeypatch, store, group
):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 4_000)
    monkeypatch.setattr(parquet, "_PAGE_ROWS", 1)
    monkeypatch.setattr(remote, "_WHOLE_FILE", 1_000)
    monkeypatch.setattr(remote, "_FOOTER", 1_000)
    folder = request.getfixturevalue("s3") if store == "s3" else tmp_path
    block = read(write_shards(frame, folder, row_group_size=group), Layout(("y", "x"), ("site",)))
    np.testing.assert_array_equal(block.ids, np.arange(len(frame)))
    np.testing.assert_array_equal(block.values.T, frame[["y", "x"]])
    assert [block.states[0][code] for code in block.codes[0]] == list(frame["site"])


def test_only_the_needed_columns_are_read(frame, tmp_path):
    path = write_shards(frame.assign(nested=[[1]] * len(frame)), tmp_path) / "part-0000.parquet"
    unused = pq.read_metadata(path).row_group(0).column(3)
    assert unused.path_in_schema == "day"
    with path.open("r+b") as file:
        file.seek(unused.dictionary_page_offset)
        file.write(b"\xff" * unused.total_compressed_size)
    assert_same(path, frame)


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).with_columns(pl.col("site").cast(pl.Categorical)),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"site": "category"}).sample(frac=1, random_state=0),
        lambda frame: frame.astype({"site": object}),
        lambda frame: dd.from_pandas(frame, npartitions=5),
        lambda frame: dd.from_pandas(frame.astype({"site": "category"}), npartitions=5),
    ],
)
def test_tables_in_memory_equal_files(frame, tmp_path, convert):
    expected = dbn.fit(write_shards(frame, tmp_path), EDGES).to_pandas()
    pd.testing.assert_frame_equal(dbn.fit(convert(frame), EDGES).to_pandas(), expected, rtol=1e-9)


def test_tables_in_memory_run_on_a_cluster(frame, cluster):
    for data in (frame, pa.Table.from_pandas(frame), dd.from_pandas(frame, npartitions=3)):
        assert_same(data, frame, scheduler=cluster)
