"""The files that trials read, and the fits that they run."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

# Together the files outnumber every method's sample, so that the later passes read them too.
FILES = 12
_ROWS = 5000

_GAUSSIAN = "[a][b|a][c|a:b]"
_MIXED = "[kind][a|kind][b|a][c|a:b]"


@dataclass(frozen=True)
class Fit:
    graph: str
    options: dict[str, Any] = field(default_factory=dict)

    def words(self) -> list[str]:
        """The same on the command line."""
        flags = {f"--{name.replace('_', '-')}": value for name, value in self.options.items()}
        options = [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]
        return ["--graph", self.graph, *options]


FITS = {
    "ls": Fit(_MIXED),
    "ls, incremental": Fit(_MIXED, {"incremental": True}),
    "ls, incremental, pruned": Fit(_GAUSSIAN, {"incremental": True, "keep_runs": 1}),
    "robust": Fit(_GAUSSIAN, {"method": "robust"}),
    "cauchy": Fit(_GAUSSIAN, {"method": "cauchy", "keep_runs": 1}),
    "em": Fit("[a][gappy|a][b|gappy]", {"incremental": True}),
}


def shard(seed: int) -> bytes:
    """Files differ a little in slope, and not at all in size, which hides a rewrite best."""
    random = np.random.default_rng(seed)
    kind, noise = np.arange(_ROWS) % 2, random.normal(size=(4, _ROWS))
    a = kind + noise[0]
    b = random.normal(2, 0.01) * a + noise[1]
    columns = {"a": a, "b": b, "c": a - b + noise[2], "gappy": a + noise[3]}
    columns["gappy"][::10] = np.nan
    frame, content = pd.DataFrame(columns | {"kind": kind == 1}), io.BytesIO()
    frame.to_parquet(content, compression=None, use_dictionary=False)
    return content.getvalue()
