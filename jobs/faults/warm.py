"""Imported once by the fork server, so that each driver and worker starts in milliseconds."""

import tempfile
from pathlib import Path

import distributed  # noqa: F401
import s3fs  # noqa: F401

import dbn
from jobs.faults.workload import FILES, FITS, shard

with tempfile.TemporaryDirectory() as folder:
    for number in range(FILES):
        Path(folder, f"{number}.parquet").write_bytes(shard(number))
    for fit in FITS.values():
        dbn.fit(folder, fit.graph, out=Path(folder, "out"), **fit.options)
