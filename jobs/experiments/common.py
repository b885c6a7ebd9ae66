"""What the experiments share.

Each is a module with `cases(quick)`, `REPEATS` (the seeds tried for each case),
`run(**case, seed)`, which returns one trial's measurements, and `report(records, figures)`, which
draws them and returns their tables.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import dbn
from dbn.model.network import Network

Record = dict[str, Any]

# Networks from the bnlearn repository are not ours to ship. By default they are where tests look.
_BESIDE_CHECKOUT = Path(__file__).resolve().parents[3] / "shared" / "data" / "networks"
_NETWORKS = Path(os.environ.get("DBN_NETWORKS", _BESIDE_CHECKOUT))

COLOURS = {
    "ls": "#0072b2",
    "batch-avg": "#56b4e9",
    "batch-median": "#009e73",
    "cauchy-tree": "#e69f00",
    "cauchy": "#cc79a7",
    "robust": "#d55e00",
}
METHODS = tuple(COLOURS)
GREY = "#777777"


def available(file: str) -> bool:
    if not (found := (_NETWORKS / file).exists()):
        print(f"Skipping {file}: set DBN_NETWORKS to the folder that holds it.", file=sys.stderr)
    return found


@cache
def reference_network(file: str) -> Network:
    return dbn.load(_NETWORKS / file)


def fitted_kl(truth: Network, data: Any, graph: Any = None, **options: Any) -> float:
    return float(dbn.compare(truth, dbn.fit(data, graph or truth, **options)).kl)


def as_published(method: str) -> Record:
    """The published figures use sliding windows for the Cauchy methods."""
    return {"method": method, "overlap": method.startswith("cauchy")}


def select(records: Iterable[Record], **wanted: Any) -> list[Record]:
    return [record for record in records if wanted.items() <= record.items()]


def distinct(records: Iterable[Record], key: str) -> list[Any]:
    return list(dict.fromkeys(record[key] for record in records))


def median(records: Iterable[Record], key: str, **wanted: Any) -> float:
    return float(np.median([record[key] for record in select(records, **wanted)]))


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.3g}" if value < 1000 or value > 1e6 else f"{value:,.0f}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eeeeee")
        axes.set_axisbelow(True)
    figure.savefig(path, dpi=90, pil_kwargs={"optimize": True})
