"""Small helpers. A test skips where an optional tool is absent, but fails for that in CI."""

import importlib
import importlib.util
import os
import shutil

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def need(module):
    if importlib.util.find_spec(module) is None:
        lacking(f"the package {module}")
    return importlib.import_module(module)


def need_program(name):
    return shutil.which(name) or lacking(f"the program {name}")


def write_shards(data, folder, files=1, **options):
    """Write a DataFrame or Arrow table as consecutive runs of its rows, and return the folder."""
    table = data if isinstance(data, pa.Table) else pa.Table.from_pandas(data, preserve_index=False)
    for at in range(files):
        start, stop = (len(table) * part // files for part in (at, at + 1))
        with fsspec.open(f"{folder}/part-{at:04}.parquet", "wb") as file:
            pq.write_table(table[start:stop], file, **options)
    return folder
